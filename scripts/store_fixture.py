"""Saves a store of today's format, with its workspace, for later versions to open.

    unshare --map-root-user --mount python scripts/store_fixture.py

Run it once for each new format. A saved one is never made again.
"""

import os
import subprocess
import sys
import tarfile
from contextlib import suppress
from pathlib import Path

import xattr

import fsguard
from fsguard.store import grants, requests, trust
from fsguard.store.database import SCHEMA_VERSION

ARCHIVE = Path(__file__).parents[1] / f"tests/store/format-{SCHEMA_VERSION}.tar.xz"
SETTINGS = b'[permissions]\nallow = ["Bash(make test)"]\n'

# A store holds absolute paths, so its workspace is at one that any Linux has.
subprocess.run(["mount", "-t", "tmpfs", "none", "/media"], check=True)
os.environ.update(XDG_STATE_HOME="/media/state", XDG_CONFIG_HOME="/media/none")
app = Path("/media/app")
(app / "old").mkdir(parents=True)
(app / "old/run.sh").write_text("echo one\n")
(app / "old/run.sh").chmod(0o750)
xattr.setxattr(app / "old/run.sh", "user.note", b"kept")
(app / "large").write_bytes(b"large\n" * 100_000)
(app / "link").symlink_to("large")
(app / "CLAUDE.md").write_text("first\n")
(app / ".fsguard.toml").write_bytes(SETTINGS)

with fsguard.Guard(app, session="s", approver=lambda _: True) as guard:
    trust.trust(guard.gate.store, str(app / ".fsguard.toml"), SETTINGS)
    guard.gate.remember("Edit(secrets/**)", behavior="deny")
    guard.edit("old/run.sh", "one", "two")
    guard.write("large", "small\n")
    with guard.transaction() as tx:
        tx.move("old", "new")
        tx.remove("new", recursive=True)
        tx.remove("link")
    guard.write("CLAUDE.md", "second\n")
    guard.undo(guard.write("é/undone", "again\n").id)
subprocess.run([sys.executable, "-m", "fsguard", "-C", app, "baseline"], check=True)
with fsguard.Guard(app) as guard:
    store = guard.gate.store
    grants.add(store, grants.new("path", str(app / ".claude/skills"), None, 3600))
    for name in ("AGENTS.md", "GEMINI.md"):
        with suppress(fsguard.ApprovalRequiredError):
            guard.write(name, "asked\n")
    requests.answer(store, requests.listing(store)[0].id, "approved")
    guard.write("waiting-é", "still in the intake\n")

with tarfile.open(ARCHIVE, "x:xz") as archive:
    archive.add(app, "app")
    archive.add(store.folder, "store")
