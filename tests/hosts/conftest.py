import pytest

from tests.hosts.agents import Claude


@pytest.fixture(autouse=True)
def outside_any_agent(monkeypatch):
    """These tests may themselves be run by one."""
    projects = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GEMINI_PROJECT_DIR")
    for name in (*projects, "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def claude(root):
    (root / ".git").mkdir()
    return Claude(root)
