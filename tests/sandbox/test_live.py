import os

import pytest

import fsguard
from tests.shells import direct, meanwhile, sh
from tests.trees import Link, build, contents, picture

TREE = {
    ".git/config": "",
    "sub/.github/workflows/ci.yml": "",
    "AGENTS.md": "rules",
    "CLAUDE.md": Link("AGENTS.md"),
    "deploy/prod": "",
    "secrets/a": "",
    "src/app.py": "",
}


def test_writes_show_at_once(guard, root, home):
    seen = []
    with meanwhile(home / "post", lambda: seen.extend(os.listdir(root))) as pause:
        result = sh(guard, f"touch a; {pause}", live=True, writable=[home / "post"])
    assert (seen, result.receipt, guard.history()) == (["a"], None, [])


@pytest.mark.parametrize(
    "script",
    [
        "echo x > .git/config",
        "rm AGENTS.md",
        "mv sub other",
        "mv sub/.github sub/other",
        "ln AGENTS.md alias",
        "echo x > deploy/prod",
        "echo x > secrets/a",
    ],
)
def test_what_needs_a_person_is_read_only(root, bubblewrap, script):
    build(root, TREE)
    before = picture(root)
    with fsguard.Guard(root, protect=["deploy/**"], deny=["Edit(secrets/**)"]) as guard:
        assert guard.run(["sh", "-c", script], live=True).returncode
    assert picture(root) == before
    direct(root, script)


@pytest.mark.parametrize(
    "script",
    [
        "mkdir -p src/.claude; echo {} > src/.claude/settings.json",
        "mkdir .claude; mkfifo .claude/pipe; touch .claude/a; chmod 0 .claude/a .claude",
        "touch src/AGENTS.md; chmod 100 src",
        "touch src/AGENTS.md; chmod 555 src",
        "echo '[[' > .fsguard.toml; touch src/late.key",
        "echo @src/app.py > GEMINI.md",
        "mkdir objects refs; echo ref: refs/heads/x > HEAD",
        "rm CLAUDE.md; echo other > CLAUDE.md",
    ],
)
def test_new_protected_paths_are_moved_into_the_store(root, bubblewrap, script):
    build(root, TREE)
    before = contents(root)
    with (
        fsguard.Guard(root, protect=["*.key"]) as guard,
        pytest.raises(fsguard.GuardError, match="moved into the store"),
    ):
        sh(guard, script, live=True)
    assert contents(root) == before


def test_a_person_gets_them_back(approving, root, asks):
    sh(approving, "echo x > AGENTS.md; echo y > a", live=True)
    assert asks == [["AGENTS.md"]]
    assert contents(root) == {"AGENTS.md": "x\n", "a": "y\n"}


def test_it_is_no_way_around_a_mode_that_asks_before_edits(root, bubblewrap):
    with fsguard.Guard(root, mode="default") as guard:
        for live in (False, True):
            with pytest.raises(fsguard.ApprovalRequiredError):
                guard.run(["touch", "a"], live=live)
    assert contents(root) == {}
