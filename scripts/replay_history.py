"""Replay a repository's commits as patches through a guard, then undo them all.

    python scripts/replay_history.py REPOSITORY [COMMITS]

Each step, forward and back, must give the tree that git has for it.
"""

import os
import subprocess
import sys
import tempfile

import fsguard


def replay(repository, workspace, count):
    """Replay the first `count` commits into an empty workspace. Returns how many there were."""
    with tempfile.TemporaryDirectory() as scratch:

        def git(*words, at=repository):
            return subprocess.run(["git", "-C", at, *words], check=True, capture_output=True).stdout

        def require(tree):
            mirror = ("--git-dir", f"{scratch}/mirror", "--work-tree", ".")
            git(*mirror, "read-tree", "--empty", at=workspace)
            git(*mirror, "add", "--all", "--force", at=workspace)
            if (found := git(*mirror, "write-tree", at=workspace).decode().strip()) != tree:
                raise SystemExit(f"The workspace is tree {found}, where git has {tree}.")

        git("init", "--bare", f"{scratch}/mirror")
        trees = git("log", "--first-parent", "--reverse", "--format=%T").decode().split()[:count]
        empty = git("hash-object", "-t", "tree", os.devnull).decode().strip()
        steps = list(zip([empty, *trees], trees, strict=False))
        options = {"approver": lambda request: True, "state_dir": f"{scratch}/state"}
        with fsguard.Guard(workspace, durable=False, **options) as guard:
            for old, new in steps:
                if old != new:
                    guard.apply_patch(git("diff-tree", "-p", "--binary", "-M", "-C", old, new))
                require(new)
            for old, new in reversed(steps):
                if old != new:
                    guard.undo()
                require(old)
    return len(steps)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        done = replay(sys.argv[1], folder, int(sys.argv[2]) if len(sys.argv) > 2 else 200)
    print(f"{done} commits replayed and undone, with git's tree at every step.")
