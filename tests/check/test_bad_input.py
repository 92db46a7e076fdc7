"""No clean verdict without an answer from git, and nothing run from the repository."""

import os
import subprocess
import sys

import pytest

from tests.repositories import Repository

LIKE_WINDOWS = """
import os, sys
for name in ("fcntl", "resource", "termios", "pwd", "grp", "xattr"):
    sys.modules[name] = None
for name in dir(os):
    if "xattr" in name or name in (
        "O_NOFOLLOW", "O_DIRECTORY", "O_NONBLOCK", "O_CLOEXEC", "O_NOCTTY", "geteuid", "getuid",
        "fchmod", "fchown", "fork",
    ):
        delattr(os, name)
def without_dir_fd(call):
    def checked(*arguments, **options):
        assert not any("dir_fd" in option for option in options)
        return call(*arguments, **options)
    return checked
for call in os.supports_dir_fd:
    setattr(os, call.__name__, without_dir_fd(call))
os.supports_dir_fd = set()
sys.stdout.reconfigure(encoding="cp1252")
from fsguard.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


def refusal(repo, *words):
    report = repo.report(*words)
    assert "findings" not in report and report["next_step"]
    return report["exit"], report["code"]


def test_it_works_without_what_windows_lacks(repo):
    def run(*words):
        command = [sys.executable, "-P", "-c", LIKE_WINDOWS, *words]
        done = subprocess.run(command, cwd=repo.path, capture_output=True, encoding="cp1252")
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, done.stdout + done.stderr

    settings = 'protect = ["ключ"]\ncheck.warn = true\npermissions.deny = ["Bash(rm *)"]'
    repo.commit({".fsguard.toml": settings, "AGENTS.md": "@src/a.py"})
    repo.stage({"ключ": "", "src/a.py": "b"})
    code, output = run("check")
    assert code == 1 and "2 unapproved" in output and "--no-verify" in output
    assert run("check", "--sarif", "--warn")[0] == 0
    assert "Linux or macOS" in run("approve", "--staged")[1]


def test_no_repository_and_no_git(repo, tmp_path, monkeypatch):
    (tmp_path / "plain").mkdir()
    assert refusal(Repository(tmp_path / "plain")) == (2, "not_a_repository")
    assert refusal(Repository(tmp_path / "absent")) == (2, "not_a_repository")
    assert refusal(Repository(repo.path / ".git")) == (2, "no_work_tree")
    (repo.path / "src/.git").mkdir()
    assert refusal(Repository(repo.path / "src")) == (6, "git_failed")
    (repo.path / "git").symlink_to("/bin/true")
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("PATH", f".{os.pathsep}{tmp_path}")
    assert refusal(repo, "--warn") == (6, "no_git")


@pytest.mark.parametrize(
    "text", ["nope...HEAD", "", "HEAD..HEAD:src", "--output=x", "^HEAD", "a..b..c"]
)
def test_a_bad_range(repo, text):
    assert refusal(repo, f"--range={text}")[0] == 2


def test_a_shallow_clone_that_lacks_the_base(repo, tmp_path):
    first = repo.git("rev-parse", "HEAD")
    repo.git("branch", "topic")
    repo.commit({"b": ""})
    repo.git("switch", "-q", "topic")
    repo.commit({"c": ""})
    shallow = repo.clone(tmp_path / "shallow", "--depth=1", "--no-single-branch")
    for text in (f"{first}...HEAD", "origin/main...HEAD"):
        assert refusal(shallow, "--range", text) == (6, "shallow_clone")


@pytest.mark.parametrize("name", ["HEAD", "HEAD:CLAUDE.md", "HEAD:.github"])
def test_an_object_that_cannot_be_read(repo, name):
    found = repo.git("rev-parse", name)
    repo.stage({"b": "", ".github/b": ""})
    (repo.path / ".git/objects" / found[:2] / found[2:]).unlink()
    assert refusal(repo)[0] == 6


def test_a_corrupt_index_and_a_conflict(repo):
    blob = repo.git("rev-parse", "HEAD:CLAUDE.md")
    repo.git("update-index", "--index-info", stdin=f"100644 {blob} 2\tAGENTS.md\n")
    assert refusal(repo) == (6, "unmerged")
    (repo.path / ".git/index").write_bytes(b"rubbish" * 20)
    assert refusal(repo) == (6, "git_failed")


def test_nothing_in_the_repositorys_config_runs_or_hides_a_change(repo, tmp_path):
    repo.commit({".gitattributes": "* diff=x filter=x"})
    changed = repo.commit({"CLAUDE.md": "two"})
    repo.git("replace", changed, "HEAD~")
    repo.stage({"AGENTS.md": ""})
    trace, script = tmp_path / "ran", tmp_path / "script"
    script.write_text(f"#!/bin/sh\ntouch {trace}\n")
    script.chmod(0o755)
    keys = "core.fsmonitor core.pager diff.external diff.x.command diff.x.textconv filter.x.clean"
    for key in (*keys.split(), "remote.origin.uploadpack"):
        repo.git("config", key, script)
    assert repo.flagged() == {"AGENTS.md"}
    assert repo.flagged("--range", f"{changed}~..{changed}") == {"CLAUDE.md"}

    repo.git("config", "remote.origin.url", repo.path)
    repo.git("config", "remote.origin.promisor", "true")
    assert refusal(repo, "--range", "1" * 40)[0] != 0
    assert not trace.exists()
    for control in (["status"], ["cat-file", "-e", "1" * 40]):
        repo.attempt(*control)
        trace.unlink()


def test_a_config_that_never_ends_gives_no_verdict(repo, monkeypatch):
    monkeypatch.setattr("fsguard.git._OPENING_SECONDS", 0.2)
    repo.git("config", "include.path", "pipe")
    os.mkfifo(repo.path / ".git/pipe")
    report = repo.report()
    assert report["exit"] == 6 and "regular files" in report["next_step"]
