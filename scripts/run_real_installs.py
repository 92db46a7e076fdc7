"""Installs real packages under `fsguard run`, uses them, and undoes each install to the byte.

It needs the package registries, so it is no part of the tests:
    python -m scripts.run_real_installs
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fsguard
from tests.trees import picture

# Each install, and a command that works only if it has landed whole.
WORK = {
    f"{sys.executable} -m venv .venv && .venv/bin/pip install -q django setuptools pytest": (
        ".venv/bin/django-admin --version"
    ),
    "echo {} > package.json && npm install --silent next react react-dom eslint": (
        "node_modules/.bin/next --version"
    ),
}


def try_install(root, install, use):
    asks = []

    def approve(request):
        asks.append(request.decision.reason.message)
        return True

    # A private registry is named in these, which a command is otherwise not shown.
    env = {k: v for k, v in os.environ.items() if k.lower().startswith(("pip_", "npm_config_"))}
    with fsguard.Guard(root, approver=approve, state_dir=root.parent / "state") as guard:
        start = time.monotonic()
        result = guard.run(["sh", "-c", install], network=True, readable=["~/.npmrc"], env=env)
        assert result.returncode == 0, result.stderr
        took = time.monotonic() - start
        print(f"{install}\n  {len(result.receipt.paths):,} paths, {took:.0f} s, asks: {asks}")
        assert len(asks) <= 1
        landed = picture(root)
        subprocess.run(use, shell=True, cwd=root, check=True)
        assert picture(root) == landed, "using it changed it"
        guard.undo()
    assert picture(root) == {}
    print("  undone")


if __name__ == "__main__":
    for install, use in WORK.items():
        with tempfile.TemporaryDirectory() as scratch:
            (root := Path(scratch, "app")).mkdir()
            try_install(root, install, use)
