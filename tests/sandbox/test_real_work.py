"""Real tools run staged, ask once at most, and are undone to the byte."""

import sys

import pytest

import fsguard
from fsguard.store import grants
from tests.shells import direct, sh
from tests.trees import build, picture

HISTORY = "git init -qb main; echo 1 > a; git add a; git commit -qm one"


def test_pytest(approving, root, asks):
    build(root, {"test_it.py": "def test_it(tmp_path): (tmp_path / 'a').touch()"})
    before = picture(root)
    command = f"{sys.executable} -m pytest -q"
    result = sh(approving, command, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert "1 passed" in result.stdout
    approving.undo()
    assert (picture(root), asks) == (before, [])


def test_make(approving, root, asks):
    rules = "app: z.o\n\tcc -o app z.o\n"
    build(root, {"Makefile": rules, "z.c": "int main(void) { return 0; }\n"})
    before = picture(root)
    sh(approving, "make")
    direct(root, "./app; make -q")
    approving.undo()
    assert (picture(root), asks) == (before, [])


@pytest.mark.parametrize("setup", ["", "--index-version 4", "--object-format=sha256"])
def test_looking_at_a_repository_changes_nothing(guard, root, setup):
    direct(root, f"git init -q {setup if 'sha' in setup else ''}; {HISTORY}")
    direct(root, "mkdir d; echo 2 > d/b; echo 3 > d/c; git add d/b; git add -N d/c")
    direct(root, f"git update-index {setup if 'index' in setup else ''}; touch -d @1000 a")
    before = picture(root.parent)
    script = "git diff; git status; git log; git update-index --refresh || true"
    result = sh(guard, f"cp .git/index /tmp; {script}; ! cmp -s .git/index /tmp/index")
    assert result.receipt is None
    assert "ntracked" not in result.stdout
    assert picture(root.parent) == before
    for change in ("git add d/c", "git update-index --assume-unchanged a"):
        with pytest.raises(fsguard.ApprovalRequiredError):
            sh(guard, change)


@pytest.fixture(params=["clone", "worktree"])
def checkout(request, root, bubblewrap):
    direct(root, f"{HISTORY}; git branch topic; echo 2 > b; git add b; git commit -qm two")
    if request.param == "clone":
        direct(root, "git switch -q topic")
        return root
    direct(root, "git worktree add -q ../linked topic")
    return root.parent / "linked"


COMMIT = "echo 3 > c; git add c; git commit -qm three"


@pytest.mark.parametrize(("script", "commits"), [(COMMIT, 2), (f"{COMMIT}; git rebase main", 3)])
def test_commit_and_rebase(checkout, script, commits):
    before, asks = picture(checkout.parent), []
    with fsguard.Guard(checkout, approver=lambda request: not asks.append(request)) as guard:
        sh(guard, script)
    assert len(asks) == 1
    assert direct(checkout, "git rev-list --count HEAD").stdout == f"{commits}\n"
    assert not direct(checkout, "git fsck --strict; git --no-optional-locks status -s").stdout
    with fsguard.Guard(checkout, approver=lambda _: True) as guard:
        guard.undo()
    assert picture(checkout.parent) == before


def test_a_grant_covers_commits_and_not_hooks_or_config(checkout):
    with fsguard.Guard(checkout) as guard:
        grants.add(guard.gate.store, grants.new("git-data", "", None, 60))
        assert sh(guard, f"{COMMIT}; git rebase main").receipt
        for script in ("git config a.b c", "echo > $(git rev-parse --git-path hooks)/pre-commit"):
            with pytest.raises(fsguard.ApprovalRequiredError):
                sh(guard, script)
