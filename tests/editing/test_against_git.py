"""Patches that the real `git` and `diff` make, and diffs that the real `git apply` reads."""

import base64
import os
import random
import subprocess
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsguard.editing.diff import unified_diff
from fsguard.editing.patch import parse_patch
from fsguard.errors import EditError

LINES = ["a\n", "b\n", "c\n", "\n", "a\r\n", "é\n", "-- x\n", "++ y\n", "- \n", "@@\n", "\\ z\n"]
texts = st.builds(
    lambda lines, last: "".join([*lines, last]).encode(),
    st.lists(st.sampled_from(LINES), max_size=25),
    st.sampled_from(["", "", "a", "a\r"]),
)
pairs = st.lists(
    st.builds(lambda a, b, c, d, e: (a + b + c + d, a + e + c + b), *[texts] * 5)
    | st.tuples(texts, texts),
    min_size=10,
    max_size=10,
)
NAMES = ["a b", "a/b c/d", 'q"\\', "é", "new\nline", "tab\t", " edge ", "b/x b/y"]


def git(folder, *arguments, **options):
    return subprocess.check_output(["git", "-C", folder, *arguments], **options)


def commit(repo, tree):
    """Commit a tree of name: (mode, content)."""
    stream = b"commit refs/heads/main\ncommitter t <t@example.invalid> 0 +0000\n"
    stream += b"data <<E\nSubject\n\n- a point\nE\n"
    if (repo / ".git/refs/heads/main").exists():
        stream += b"from refs/heads/main^0\n"
    stream += b"deleteall\n"
    for name, (mode, data) in tree.items():
        quoted = b"".join(b"\\%03o" % byte for byte in name.encode())
        stream += b'M %d inline "%s"\ndata %d\n%s\n' % (mode, quoted, len(data), data)
    git(repo, "fast-import", "--quiet", input=stream)


def patched(before, patch):
    tree = dict(before)
    for file in parse_patch(patch):
        before = dict(tree) if file.next_commit else before
        mode, data = (before if file.simultaneous else tree).get(file.source, (100644, b""))
        if file.source and not file.copy:
            del tree[file.source]
        data = file.apply(data)
        mode = 120000 if file.link else {None: mode, True: 100755, False: 100644}[file.executable]
        if file.path:
            tree[file.path] = mode, data
    return tree


def plain(files):
    return {name: (100644, data) for name, data in files.items()}


def numbered(word):
    return b"".join(b"%s %d\n" % (word, number) for number in range(30))


@pytest.fixture
def repo(root):
    git(root, "init", "-qb", "main")
    return root


@settings(max_examples=25)
@given(pairs=pairs, context=st.sampled_from(["-U3", "-U1", "-U0"]))
def test_text_changes(tmp_path_factory, pairs, context):
    folder = tmp_path_factory.mktemp("pair")
    old, new = ({str(n): pair[side] for n, pair in enumerate(pairs)} for side in (0, 1))
    old["always"], new["always"] = b"1\n", b"2\n"
    for side, files in (("a", old), ("b", new)):
        (folder / side).mkdir()
        for name, data in files.items():
            (folder / side / name).write_bytes(data)
    for tool in (["diff", "-r"], ["git", "diff", "--no-index", "--no-prefix"]):
        patch = subprocess.run([*tool, context, "a", "b"], cwd=folder, capture_output=True).stdout
        # With no context, nothing shows that an LF among CRLFs is meant.
        same = (lambda data: data.replace(b"\r", b"")) if context == "-U0" else bytes
        result = patched(plain(old), patch)
        assert [same(result[name][1]) for name in new] == list(map(same, new.values()))
    ours = "".join(unified_diff(old[name], new[name], name) for name in old)
    git(folder / "a", "apply", "--whitespace=nowarn", input=ours.encode())
    assert {name: (folder / "a" / name).read_bytes() for name in new} == new


@pytest.mark.parametrize(
    "command",
    [
        "diff --binary -C -C main~ main",
        "diff --binary --no-renames --no-prefix main~ main",
        "diff --binary -M --src-prefix=old/ --dst-prefix=newer/ main~ main",
        "-c core.quotePath=false show --binary --stat -p main",
        "format-patch -1 --stdout main",
    ],
)
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_every_kind_of_change(repo, command, ending):
    noise = b"\0" + random.Random(1).randbytes(70_000)
    both = {"kept": numbered(b"kept")}
    before = plain(
        both
        | dict.fromkeys(NAMES, b"1\n")
        | {"gone": b"bye", "gone empty": b"", "from é": numbered(b"moved"), "run me": b"#!\n"}
        | {"edited": numbered(b"edit"), "delta": noise, "gone.bin": b"\0gone", "kind": b"file\n"}
        | {"bom": b"\xef\xbb\xbfa\n", "latin": b"caf\xe9\n", "converted": b"caf\xe9\n"}
    ) | {"link": (120000, b"here"), "tool": (100755, b"x\n")}
    after = plain(
        both
        | dict.fromkeys(NAMES, b"2\n")
        | {"new e": b"", "to x": numbered(b"moved"), "copy": both["kept"], "tool": b"y\n"}
        | {"edited2": numbered(b"edit") + b"more", "delta": noise + b"!", "new.bin": b"\0\1"}
        | {"bom": b"\xef\xbb\xbfb\na\n", "latin": b"caf\xe8\n", "converted": "café\n".encode()}
    ) | {"link": (120000, b"there"), "kind": (120000, b"kept"), "run me": (100755, b"#!\n")}
    commit(repo, before)
    commit(repo, after)
    assert patched(before, git(repo, *command.split()).replace(b"\n", ending)) == after


def test_a_series_renames_what_an_earlier_commit_changed(repo):
    trees = [{"a": numbered(b"x")}, {"a": numbered(b"x") + b"!\n"}, {"b": numbered(b"x") + b"!\n"}]
    for tree in trees:
        commit(repo, plain(tree))
    series = git(repo, "format-patch", "-2", "--stdout")
    assert patched(plain(trees[0]), series) == plain(trees[2])
    (rename,) = parse_patch(git(repo, "show"))
    assert (rename.simultaneous, rename.changes_content) == (True, False)


@pytest.mark.parametrize("zone", ["UTC", "XXX+3:30", "XXX-9"])
def test_epoch_dates_stand_for_absent_files(tmp_path, zone):
    for name in ("old/gone", "new/born"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(b"x\n")
    command, env = ["diff", "-ruN", "old", "new"], os.environ | {"TZ": zone}
    patch = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True).stdout
    assert patched(plain({"gone": b"x\n"}), patch) == plain({"born": b"x\n"})


def test_a_binary_patch_checks_both_contents(repo):
    commit(repo, plain({"f": b"\0old"}))
    commit(repo, plain({"f": b"\0new"}))
    patch = git(repo, "show", "--binary")
    with pytest.raises(EditError, match="not the one"):
        parse_patch(patch)[0].apply(b"\0other")

    def forged(head, content):
        deflated = zlib.compress(content)
        pieces = (deflated[at : at + 52].ljust(52, b"\0") for at in range(0, len(deflated), 52))
        lines = b"".join(b"z" + base64.b85encode(piece) + b"\n" for piece in pieces)
        return parse_patch(patch.partition(b"literal")[0] + head + b"\n" + lines)[0]

    assert forged(b"literal 4", b"\0new").apply(b"\0old") == b"\0new"
    for head, content, code in [
        (b"literal 4", b"\0bad", "bad_patch"),
        (b"literal 4", bytes(1 << 20), "bad_patch"),
        (b"literal 999999999999", b"", "too_large"),
        (b"delta 7", b"\4\xff\xff\xff\xff\xff\1", "too_large"),
        (b"delta 3", b"\4\4\x91", "bad_patch"),
    ]:
        with pytest.raises(EditError) as caught:
            forged(head, content).apply(b"\0old")
        assert caught.value.code == code
