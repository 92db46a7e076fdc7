import os

import pytest

from tests.repositories import Repository


@pytest.fixture(autouse=True)
def outside_any_hook(monkeypatch):
    """The suite may itself run in a hook or on GitHub."""
    for name in list(os.environ):
        if name.startswith(("PRE_COMMIT", "GITHUB_")) or name in ("GIT_DIR", "GIT_INDEX_FILE"):
            monkeypatch.delenv(name)


@pytest.fixture
def repo(root):
    files = {"CLAUDE.md": "one\n", ".github/workflows/ci.yml": "on: push\n", "src/a.py": "a\n"}
    return Repository.make(root, files)
