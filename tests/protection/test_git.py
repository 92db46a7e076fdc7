import subprocess

import pytest

from fsguard.protection.git_config import read_config
from fsguard.protection.git_layout import is_git_data


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True).stdout


@pytest.mark.parametrize(
    "text",
    [
        "[Core]\n\tHooksPath = a b  # note\n\tbare\n\tempty =\n",
        '[core] hooksPath = " a;#" b\\\n c\r\n[a.B]x=1',
        '[includeIf "gitdir:a\\"]\\\\b"]\npath="x\\ty\\"z"; no\n',
        '# [a]\\\n[b][c]\nd = e \\\\\n;f=g\nh = "i\\\nj" ""\nk = "" l\n',
    ],
)
def test_config_reads_as_git_reads_it(root, text):
    (root / "config").write_bytes(text.encode())
    listed = git(root, "config", "-f", "config", "--list", "-z").decode().split("\0")[:-1]
    ours = [key if value is None else f"{key}\n{value}" for key, value in read_config(text)]
    assert ours == listed


def test_everyday_git_writes_only_data(root):
    def files():
        return {path: path.read_bytes() for path in (root / ".git").rglob("*") if path.is_file()}

    git(root, "init", "-b", "main")
    before = files()
    for branch, start in (("topic", ()), ("one", ("topic",)), ("two", ("topic",))):
        git(root, "switch", "-c", branch, *start)
        (root / branch).write_text(branch)
        git(root, "add", ".")
        git(root, "commit", "-m", branch)
    git(root, "rebase", "one")
    git(root, "fetch", ".", "one")
    git(root, "pack-refs", "--all")
    written = [str(path) for path, content in files().items() if before.get(path) != content]
    assert len(written) > 15
    assert [path for path in written if not is_git_data(path)] == []
    assert is_git_data(".git/worktrees/w/index.lock")
    assert is_git_data(".git/modules/libs/a/refs/heads/main")


def test_what_runs_or_redirects_is_not_data():
    inner = """
        config config.lock hooks/pre-commit hooks/x_HEAD commondir info/attributes refs/replace/a
        objects/info/alternates objects/info/Alternates. rebase-merge/git-rebase-todo refs/../config
        worktrees/w/gitdir modules/a/config modules/a/refs/config modules/a/refs/hooks/pre-push
        modules/a/objects/info/alternates refs\\..\\config objects/info/ALTERN~1
    """
    paths = [f".git/{path}" for path in inner.split()] + [".git", "refs/a", "a.git/logs/CLAUDE.md"]
    assert [path for path in paths if is_git_data(path)] == []
