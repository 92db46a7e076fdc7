"""Starts a confined command by this platform's means."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.sandbox.confinement import Confinement, SandboxError
from fsguard.sandbox.process import Attendance, Ended
from fsguard.sandbox.runs import RunFolder


def launch(
    argv: Sequence[str],
    wanted: Confinement,
    folder: RunFolder,
    folders: Folders,
    attendance: Attendance,
) -> Ended:
    """There is no separate probe: the command starts only inside a sandbox that stands."""
    try:
        if sys.platform == "darwin":
            from fsguard.sandbox import seatbelt

            return seatbelt.run(argv, wanted, folder, attendance)
        from fsguard.sandbox import bubblewrap

        if not wanted.live:
            for root in wanted.roots:
                folder.add_layer(root, folders.open(root))
            _require_attributes(folder)
        return bubblewrap.run(argv, wanted, folder, folders, attendance)
    except OSError as error:
        where = f" at {error.filename}" if error.filename else ""
        raise SandboxError(
            f"The sandbox could not be started{where}: {error.strerror}.",
            next_step="Run `fsguard doctor`.",
        ) from error


def _require_attributes(folder: RunFolder) -> None:
    """Without them an overlay still mounts, but cannot record that a folder was replaced."""
    try:
        os.setxattr(folder.path, "user.fsguard", b"")
    except OSError as error:
        if error.errno not in syscalls.UNSUPPORTED:
            raise
        raise SandboxError(
            f"The filesystem of {folder.path} has no extended attributes, which an overlay needs.",
            code="no_overlay",
            next_step="Point XDG_STATE_HOME at a local disk. Or use --live, which has no undo.",
        ) from error
