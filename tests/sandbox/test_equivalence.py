"""A random script leaves the same tree staged as it does run directly."""

from hypothesis import given, settings
from hypothesis import strategies as st

import fsguard
from tests.shells import direct
from tests.trees import Link, build, picture

TREE = {"a": "1\n", "b/a": "2\n", "b/b/a": "3\n", "b/c": Link("../a"), "c/b": None}

paths = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("/".join)
# No link leads out, and `mv` gets -T: onto a folder, its fallback copy is not quite a rename.
templates = st.sampled_from(
    [
        "echo {0} > {1}",
        "echo {0} >> {1}",
        ": > {0}",
        "sed -i s/./x/ {0}",
        "rm -f {0}",
        "rm -rf {0}",
        "rmdir {0}",
        "mkdir -p {0}",
        "rm -rf {0}; mkdir -p {0}/{1}",
        "rm -rf {0}; echo {1} > {0}",
        "[ -e {1} ] || case {1} in {0}/*) ;; *) rm -f {1}; mv -T {0} {1};; esac",
        "[ -f {0} ] && mv -fT {0} {1}",
        "[ -f {0} ] && cp -T {0} {1}",
        "rm -rf {0}; ln -sT nowhere {0}",
        "chmod 700 {0}",
        "chmod -R o-r {0}",
    ]
)
scripts = st.lists(st.builds(str.format, templates, paths, paths), min_size=3, max_size=14)


@settings(max_examples=40)
@given(scripts)
def test_staged_equals_direct(bubblewrap, tmp_path_factory, lines):
    staged, plain = (tmp_path_factory.mktemp(name) for name in ("staged", "plain"))
    for folder in (staged, plain):
        build(folder, TREE)
    before = picture(staged)
    script = "\n".join(f"( {line} ) || true" for line in lines)
    direct(plain, script)
    with fsguard.Guard(staged, durable=False) as guard:
        result = guard.run(["sh", "-c", script])
        assert picture(staged) == picture(plain)
        if result.receipt:
            guard.undo()
    assert picture(staged) == before
