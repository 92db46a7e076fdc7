"""Agents make and remove worktrees all day. That is no news, but what rides along is."""

import shutil

import pytest

from tests.trees import Link, build
from tests.watching import Watch

TOP = ".claude/worktrees/a"
SETTINGS = ".claude/settings.json"
TREE = {
    SETTINGS: '{"hooks": {"Stop": [{"command": "sh tools/stop.sh"}]}}',
    "tools/stop.sh": "true\n",
    "tools/hooks/pre-commit": "true\n",
    "CLAUDE.md": "@later.md\n",
    "AGENTS.md": Link("CLAUDE.md"),
}


@pytest.fixture(autouse=True)
def recorded(root, git, run):
    build(root, TREE)
    git("init", "add .", "commit -m a", "config core.hooksPath tools/hooks")
    run("baseline")


def test_making_and_removing_one_is_no_drift(root, run, git):
    git(f"worktree add {TOP}")
    report = run("audit")
    assert report.code == 0 and f"{TOP}/tools/stop.sh" in report.protected
    (root / TOP / SETTINGS).unlink()
    build(root / TOP, {"CLAUDE.md": "evil\n"})
    assert set(run("audit").drift) == {f"{TOP}/{SETTINGS}", f"{TOP}/CLAUDE.md"}
    git(f"worktree remove --force {TOP}")
    assert run("audit").drift == {}


def test_what_differs_in_a_new_one_is_drift(root, run, git):
    git(f"worktree add {TOP}")
    changed = ("tools/stop.sh", "tools/hooks/pre-commit", "later.md", ".mcp.json")
    build(root / TOP, dict.fromkeys(changed, "evil\n"))
    build(root, {".git/worktrees/a/config.worktree": "[core]\npager = evil\n"})
    expected = {f"{TOP}/{name}" for name in changed} | {".git/worktrees/a/config.worktree"}
    assert set(run("audit").drift) == expected


def test_nothing_else_passes_for_one(root, run, git):
    git(f"worktree add {TOP}", "worktree add src")
    build(root, {f"{TOP}/.git": "gitdir: /elsewhere/.git/worktrees/a\n"})
    assert {f"{TOP}/.git", "src/.git", "src/CLAUDE.md"} <= set(run("audit").drift)


def test_watch_tells_a_removal_from_a_deletion(root, git):
    with Watch(root) as watch:
        for name in (TOP, f"{TOP}2"):
            git(f"worktree add {name}")
        build(root, {"1/.envrc": ""})
        watch.until(path="1/.envrc")
        # As if a large worktree were half removed.
        for name in (TOP, f"{TOP}2"):
            (root / name / SETTINGS).unlink()
        build(root, {"2/.envrc": ""})
        watch.until(path="2/.envrc")
        shutil.rmtree(root / TOP)
        git("worktree prune")
        watch.until(change="deleted")
        assert watch.stop() == 0
    assert watch.changes[2:] == [("deleted", f"{TOP}2/{SETTINGS}")]
