"""What a command leaves is removed whole, and nothing that it links to."""

import os

import pytest

from fsguard.sandbox.clearing import remove_tree
from tests.trees import build, contents


@pytest.mark.parametrize("width", [2, 100], ids=["in one thread", "shared out"])
def test_locked_folders_go_and_what_links_lead_to_stays(tmp_path, width):
    build(tmp_path, {"outside/f": "kept", **{f"top/in/{n}/locked/f": "" for n in range(width)}})
    for n in range(width):
        (tmp_path / f"top/in/{n}/link").symlink_to(tmp_path / "outside")
        (tmp_path / f"top/in/{n}/locked").chmod(0)
        (tmp_path / f"top/in/{n}").chmod(0o500)
    held = len(os.listdir("/dev/fd"))
    remove_tree(str(tmp_path / "top"))
    assert contents(tmp_path) == {"outside": None, "outside/f": "kept"}
    assert len(os.listdir("/dev/fd")) == held
