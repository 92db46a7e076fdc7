from pathlib import Path

import pytest

from fsguard.race.worker import can_step


@pytest.fixture(scope="session")
def stepping():
    if not can_step():
        pytest.skip("needs seccomp user notification")


@pytest.fixture
def scratch(tmp_path):
    """Where the fuzzer makes its folder. It must leave nothing there."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    yield str(folder)
    assert list(Path(folder).iterdir()) == []
