import random
import subprocess

import pytest

from fsguard import ConfigError, Gate, Guard
from fsguard.policy.patterns import Places
from fsguard.policy.protect import ProtectedPatterns
from fsguard.policy.targets import Target
from tests.gates import edit, read


@pytest.mark.parametrize(
    ("pattern", "path", "denies", "allows"),
    [
        ("key", "a/b/key", True, True),
        ("./key", "a/key", True, False),
        ("./key", "key", True, True),
        ("src/**", "src/a/b", True, True),
        ("src/**", "lib/src/a", True, False),
        ("/src/**", "lib/src/a", False, False),
        ("src/ui/**", "lib/src/ui/a", False, False),
        ("src/*", "srcs/a", False, False),
        ("src/**", "SRC/a", True, False),
        ("src/**", "src./a", True, False),
        ("Key.PEM", "key.pem", True, False),
        ("*.pem", "a:b.PEM", True, False),
        ("caf\u00e9/**", "cafe\u0301/a", True, False),
        ("*.pem", "new\nline/a\n.pem", True, True),
        ("key", "key\n", False, False),
        ("#notes", "#notes", True, True),
        ("f(1)", "f(1)", True, True),
        (r"\[id\].ts", "[id].ts", True, True),
        ("sec*", "a/secret", True, True),
    ],
)
def test_a_deny_takes_the_wider_reading_and_an_allow_the_narrower(
    root, pattern, path, denies, allows
):
    with Gate(root, deny=[f"Edit({pattern})"]) as gate:
        assert (edit(gate, path).behavior == "deny") == denies
    with Gate(root, mode="default", allow=[f"Write({pattern})"]) as gate:
        assert (edit(gate, path).behavior == "allow") == allows


def test_anchors_outside_the_workspace(root, home, tmp_path):
    (tmp_path / "alias").symlink_to(root)
    rules = [f"Edit(/{tmp_path}/alias/a/**)", "Edit(~/b)", "Edit(*.key)"]
    with Gate(root, extra_roots=[home], deny=rules) as gate:
        paths = ["a/x", home / "b", home / "x.key", "b", home / "a/x"]
        assert [edit(gate, path).behavior for path in paths] == ["deny"] * 3 + ["allow"] * 2
    with pytest.raises(ConfigError, match=f"Did you mean Edit\\(/{root}/a"):
        Gate(root, deny=[f"Edit({root}/a)"])


def test_a_deny_needs_either_end_of_a_link_and_an_allow_both(root):
    (root / "ok").mkdir()
    (root / "ok/out").symlink_to("../other")
    (root / "secret").symlink_to("ok/a")
    with Gate(root, mode="default", allow=["Edit(ok/**)"], deny=["Edit(secret)"]) as gate:
        assert [edit(gate, p).behavior for p in ("ok/a", "ok/out", "secret")] == [
            "allow",
            "ask",
            "deny",
        ]


def test_a_read_deny_stops_edits_but_not_the_reverse(root):
    with Gate(root, deny=["Read(a)", "Edit(b)"], ask=["Read(c)"]) as gate:
        assert [read(gate, path).behavior for path in "abc"] == ["deny", "allow", "ask"]
        assert [edit(gate, path).behavior for path in "abc"] == ["deny", "deny", "allow"]


def test_an_exception_acts_on_its_own_source_alone(root):
    rules = ["Edit(*.key)", "Edit(!public.key)", "Edit(s/**)", "Edit(!s/open/**)"]
    with Gate(root, deny=rules) as gate:
        paths = ("a.key", "public.key", "s/open/a")
        assert [edit(gate, path).behavior for path in paths] == ["deny", "allow", "deny"]
    with Gate(root, deny=rules, flags={"deny": ["Edit(*.key)"]}) as gate:
        assert edit(gate, "public.key").source == "flag"


def test_an_allow_rule_covers_the_folders_made_for_it(root):
    with Guard(root, mode="default", allow=["Edit(a/b/*.txt)"]) as guard:
        guard.write("a/b/c.txt", "x")
    assert (root / "a/b/c.txt").exists()


def test_patterns_agree_with_git(root):
    subprocess.run(["git", "init", "-q", root], check=True)
    rng = random.Random(7)
    names = ["a", "b", "a.x", "b.y", "ab"]
    pieces = [*names, "*", "*.x", "a*", "?", "[ab]", "**"]
    paths = sorted({"/".join(rng.choices(names, k=rng.randint(1, 4))) for _ in range(150)})
    for _ in range(60):
        patterns = []
        while len(patterns) < 4:
            body = "/".join(rng.choices(pieces, k=rng.randint(1, 3)))
            # One folder and `**` is read more widely than git does, by design.
            if "**/**" not in body and not (body.endswith("/**") and body.count("/") == 1):
                patterns.append(rng.choice(["", "", "!"]) + body + rng.choice(["", "", "/"]))
        (root / ".gitignore").write_text("\n".join(patterns))
        command = ["git", "check-ignore", "--stdin"]
        done = subprocess.run(
            command, cwd=root, input="\n".join(paths), capture_output=True, text=True
        )
        ours = ProtectedPatterns([patterns], Places("/"))
        matched = {path for path in paths if ours.match(Target(f"/{path}"))}
        assert matched == set(done.stdout.split()), patterns
