"""Real commits, merges and pushes, under fsguard's own hooks, pre-commit and prek."""

import os
import re
import shutil
import site
import subprocess
import sys
import tomllib
from argparse import Namespace
from pathlib import Path

import pytest

from fsguard.cli.git_hooks import install_git_hooks, uninstall_git_hooks
from fsguard.errors import GuardError
from tests.commands import fsguard
from tests.gates import confirm
from tests.repositories import Repository

PROJECT = Path(__file__).parents[2]
CONFIG = """
default_install_hook_types: [pre-commit, pre-merge-commit, pre-push]
repos:
  - repo: {}
    rev: {}
    hooks: [{{id: fsguard}}]
"""


def options(repo):
    return Namespace(root=str(repo.path), json=False)


def stay_offline(tmp_path, monkeypatch):
    """The hook's environment gets fsguard from git, and its dependencies from this one."""
    shared = tmp_path / "dependencies"
    shared.mkdir()
    for entry in Path(site.getsitepackages()[0]).iterdir():
        if not entry.name.startswith(("fsguard", "pip")):
            (shared / entry.name).symlink_to(entry)
    needed = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = [re.match(r"[\w-]+", requirement)[0] for requirement in needed]
    (tmp_path / "overrides").write_text("".join(f"{n}; sys_platform == 'none'\n" for n in names))
    (Path.home() / ".gitconfig").write_text("[safe]\ndirectory = *\n")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for name, value in {
        "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
        "PYTHONPATH": shared,
        "PIP_NO_INDEX": 1,
        "PIP_NO_DEPS": 1,
        "PIP_NO_BUILD_ISOLATION": 0,  # pip reads this one inside out.
        "VIRTUALENV_NO_PERIODIC_UPDATE": 1,
        "UV_OFFLINE": 1,
        "UV_NO_BUILD_ISOLATION": 1,
        "UV_OVERRIDE": tmp_path / "overrides",
    }.items():
        monkeypatch.setenv(name, str(value))


def blocked_then_passes(repo, *words):
    done = repo.attempt(*words)
    advice = re.search(r"run `fsguard approve --(?:staged|range (\S+))`", done.stdout)
    assert done.returncode != 0 and advice, done.stdout
    if "`git add`" in done.stdout:
        repo.git("add", "-u")
    repo.approve(advice[1])
    repo.git(*(("commit", "--no-edit") if words[0] == "merge" else words))


@pytest.mark.parametrize("manager", ["fsguard", "pre-commit", "prek"])
def test_it_blocks_and_then_passes(manager, root, tmp_path, monkeypatch):
    stay_offline(tmp_path, monkeypatch)
    if manager == "prek" and not shutil.which("uv"):
        pytest.skip("prek would download uv")
    config = CONFIG.format(PROJECT.as_uri(), Repository(PROJECT).git("rev-parse", "HEAD"))

    def install(repo):
        if manager == "fsguard":
            install_git_hooks(options(repo))
        else:
            subprocess.run([manager, "install"], cwd=repo.path, check=True)

    remote = Repository.make(tmp_path / "remote", None, "--bare")
    first = Repository.make(root)
    first.stage({".pre-commit-config.yaml": config, "CLAUDE.md": "one", "AGENTS.md": "one"})
    install(first)
    blocked_then_passes(first, "commit", "-m", "first")
    first.commit({"CLAUDE.md": "past the hook"})
    first.git("remote", "add", "origin", remote.path)
    blocked_then_passes(first, "push", "origin", "main")

    clone = remote.clone(tmp_path / "clone")
    install(clone)
    (clone.path / "CLAUDE.md").unlink()
    blocked_then_passes(clone, "commit", "-am", "deleted")

    clone.git("worktree", "add", "-b", "topic", tmp_path / "linked", "origin/main")
    linked = Repository(tmp_path / "linked")
    linked.stage({"AGENTS.md": "two"})
    blocked_then_passes(linked, "commit", "-m", "edited")
    linked.commit({".envrc": ""})
    blocked_then_passes(linked, "push", "origin", "topic")

    linked.commit({".npmrc": ""})
    blocked_then_passes(clone, "merge", "--no-edit", "topic")
    first.commit({".mcp.json": "{}"})
    first.git("push", "--no-verify", "origin", "main")
    clone.git("pull", "--no-rebase", "--no-edit")
    clone.commit({".yarnrc": ""})
    blocked_then_passes(clone, "push")


def test_a_person_sees_the_diff_and_must_say_yes(repo):
    repo.stage({"CLAUDE.md": "two\x1b[2J\n"})
    assert fsguard("approve", "--staged", cwd=repo.path, stdin="y\n").returncode == 4
    assert confirm("approve", "--staged", cwd=repo.path, reply="n")[0] == 4
    assert repo.flagged() == {"CLAUDE.md"}
    code, screen = confirm("approve", "--staged", cwd=repo.path)
    assert code == 0 and r"+two\x1b[2J" in screen
    assert repo.flagged() == set()
    repo.commit({"AGENTS.md": ""})
    assert confirm("approve", "--range", "HEAD~..", cwd=repo.path)[0] == 0
    assert repo.flagged("--range", "HEAD~..") == set()


def test_earlier_hooks_keep_running_and_come_back(repo, tmp_path):
    hooks = repo.path / ".git/hooks"
    hooks.mkdir()
    scripts = {
        "pre-commit": "#!/bin/sh\ntest ! -e veto\n",
        "pre-push": f'#!/bin/sh\necho "$1 $(cat)" > {tmp_path}/seen\n',
    }
    for name, script in scripts.items():
        (hooks / name).write_text(script)
        (hooks / name).chmod(0o755)
    for _ in range(2):
        install_git_hooks(options(repo))
    repo.stage({"veto": ""})
    assert repo.attempt("commit", "-m", "vetoed").returncode == 1
    repo.git("remote", "add", "origin", Repository.make(tmp_path / "remote", None, "--bare").path)
    assert "CLAUDE.md" in repo.attempt("push", "origin", "main").stdout
    assert (tmp_path / "seen").read_text().startswith("origin refs/heads/main ")
    uninstall_git_hooks(options(repo))
    assert {hook.name: hook.read_text() for hook in hooks.iterdir()} == scripts


def test_hooks_that_cannot_be_kept_are_left_alone(repo):
    hooks = repo.path / ".git/hooks"
    hooks.mkdir()
    (hooks / "pre-push").write_text('#!/bin/sh\nrun-all "$(basename "$0")"\n')
    with pytest.raises(GuardError, match="its own name"):
        install_git_hooks(options(repo))
    repo.git("config", "core.hooksPath", "src")
    with pytest.raises(GuardError, match="tracked or shared"):
        install_git_hooks(options(repo))
    assert os.listdir(hooks) == ["pre-push"] and os.listdir(repo.path / "src") == ["a.py"]
