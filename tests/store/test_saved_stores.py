"""A store of every released format opens whole. scripts/store_fixture.py makes them."""

from pathlib import Path

import pytest

from fsguard.store.database import SCHEMA_VERSION
from tests.mounts import run_with_mounts

SCRIPT = """
    import shutil, time, xattr
    from fsguard.cli.main import main
    from fsguard.store import decisions, requests

    mount("-t", "tmpfs", "none", "/media")
    subprocess.run(["tar", "-xf", ARCHIVE, "-C", "/media"], check=True)
    saved_at = os.stat("/media/store/store.db").st_mtime
    time.time = lambda: saved_at + 60
    os.chdir("/media/app")
    with fsguard.Gate(".") as gate:
        folder = gate.store.folder
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree("/media/store", folder)

    assert main(["audit"]) == 0
    pathlib.Path("CLAUDE.md").write_text("drift")
    assert main(["audit"]) == 1
    pathlib.Path("CLAUDE.md").write_text("second\\n")

    with fsguard.Guard(".") as guard:
        actions = [change.action for change in guard.history()]
        assert actions == ["write", "undo", "write", "write", "transaction", "write", "edit"]
        assert "-echo one\\n+echo two\\n" in guard.diff(1)
        assert len(decisions.search(guard.gate.store)) >= 8
        assert guard.gate.authorize("Bash", {"command": "make test"}).source == "project"
        assert "+still in the intake\\n" in guard.diff()
        guard.redo()
        guard.undo(7)
        assert guard.read_text("é/undone") == "again\\n"
        guard.write("AGENTS.md", "asked\\n")
        guard.write(".claude/skills/x.md", "granted")
        (waiting,) = requests.listing(guard.gate.store)
        assert "+asked" in requests.read_diff(guard.gate.store, waiting.id)

    with fsguard.Guard(".", session="s", approver=lambda _: True) as guard:
        assert guard.explain("secrets/k").behavior == "deny"
        guard.undo(session="s")
    assert open("old/run.sh").read() == "echo one\\n"
    assert (os.stat("old/run.sh").st_mode, os.readlink("link")) == (0o100750, "large")
    assert xattr.getxattr("old/run.sh", "user.note") == b"kept"
    assert (open("large").read(), open("CLAUDE.md").read()) == ("large\\n" * 100_000, "first\\n")
"""


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_it_opens_whole(version, root):
    archive = Path(__file__).with_name(f"format-{version}.tar.xz")
    run_with_mounts(SCRIPT.replace("ARCHIVE", repr(str(archive))), root)
