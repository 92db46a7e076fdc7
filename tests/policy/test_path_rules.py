import random
import re
import subprocess

import pytest
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from fsguard import ApprovalRequiredError, ConfigError, DeniedError, Gate, Guard
from fsguard.policy.globs import Glob
from fsguard.policy.patterns import Places
from fsguard.policy.protect import ProtectedPatterns
from fsguard.policy.targets import Target
from tests.gates import edit, read, shell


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
    (root / "secret").symlink_to("ok/b")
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


@pytest.mark.parametrize("pattern", ["secrets/**", "/secrets/*.txt", "secrets", "**/secrets/k*"])
def test_a_pattern_through_a_link_covers_where_it_leads_at_present(root, pattern):
    (root / "vault").mkdir()
    (root / "hop").symlink_to("vault")
    with (
        Gate(root, deny=[f"Read({pattern})"]) as denying,
        Gate(root, protect=[pattern]) as protecting,
        Gate(root, mode="default", allow=[f"Edit({pattern})"]) as allowing,
    ):

        def answers(path):
            asked = (read(denying, path), edit(denying, path), edit(protecting, path))
            return [decision.behavior for decision in asked]

        assert answers("vault/key.txt") == ["allow"] * 3
        (root / "secrets").symlink_to("hop")
        assert answers("vault/key.txt") == ["deny", "deny", "ask"]
        assert answers("vaults/key.txt") == ["allow"] * 3
        assert edit(allowing, "vault/key.txt").behavior == "ask"
        (root / "hop").unlink()
        (root / "hop").symlink_to("vaults")
        assert answers("vault/key.txt") == ["allow"] * 3
        assert answers("vaults/key.txt") == ["deny", "deny", "ask"]


def test_a_link_on_a_patterns_way_is_neither_made_nor_removed(root):
    (root / "hop").symlink_to("vault")
    (root / "secrets").symlink_to("hop")
    with Guard(root, deny=["Edit(secrets/**)"], protect=["ops/deploy/*.yml"]) as guard:
        for link in ("secrets", "hop"):
            with pytest.raises(DeniedError, match="deny rule"):
                guard.remove(link)
        for link in ("ops", "ops/deploy"):
            with pytest.raises(ApprovalRequiredError):
                guard.symlink(path=link, target="mine")
        with pytest.raises(DeniedError, match="deny rule"):
            guard.symlink(path="a/secrets", target="mine")
        guard.symlink(path="ops/other", target="mine")


def test_a_read_rule_stops_a_search_of_its_folder_and_commands_that_print(root, home):
    (root / "secrets").mkdir()
    with Gate(root, mode="yolo", deny=["Read(secrets/**)", "Read(~/.ssh/**)"]) as gate:
        searches = [gate.tool_call("Grep", {"path": path}) for path in ("secrets", ".")]
        assert [gate.decide(call).behavior for call in searches] == ["deny", "allow"]
        for command in ("cat secrets/a", "cd secrets && head -n 5 a", "wc < ~/.ssh/id"):
            assert shell(gate, command).behavior == "deny", command
        for command in ("cat notes", "tail -n 5 ~/notes", "wc < ../notes"):
            assert shell(gate, command).behavior == "allow", command


def test_atomic_groups_change_no_match():
    rng = random.Random(3)
    pieces = ["a", "*", "**", "*a*", "a*b*", "*a*b", "?*a", "*[ab]*b", "*[!a]", r"\**", "*(?:*"]
    names = ["a", "b", "ab", "ba", "aab", "abab", "*a", "(a:"]
    paths = ["/".join(rng.choices(names, k=rng.randint(1, 7))) for _ in range(60)]
    for _ in range(400):
        text = rng.choice(["", "/"]) + "/".join(rng.choices(pieces, k=rng.randint(1, 6)))
        # pathspec lets a negated class match a slash, as git does not.
        text = text.replace("[!a]", "[b:]") + rng.choice(["", "", "a/"])
        ours, plain = Glob(text).expression, re.compile(GitIgnoreSpecPattern(text).regex)
        assert [*filter(ours.search, paths)] == [*filter(plain.search, paths)], text


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("*a" * 100 + "[b]", ["a" * 250]),
        ("*a*a*a*/" * 10 + "[b]", ["a" * 250] * 12),
        ("**/a*/" * 30 + "[b]", ["a"] * 1500),
        ("*[!b]a/" * 100 + "[b]", ["aa", "a"] * 300),
    ],
    ids=["stars", "names", "double stars", "classes"],
)
def test_patterns_that_backtrack_for_ever_in_pathspec(pattern, names):
    ours = ProtectedPatterns([[pattern]], Places("/"))
    assert not ours.match(Target("/" + "/".join(names)))


def test_matching_that_would_take_too_long_is_refused(root):
    with Gate(root, protect=[f"{'?/' * 200}[b]{n}" for n in range(300)]) as gate:
        assert edit(gate, "a/b").behavior == "allow"
        with pytest.raises(ConfigError, match="past the limit"):
            edit(gate, "a/" * 1000 + "a")
