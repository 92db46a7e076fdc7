"""Files and folders for this user alone, whatever the umask."""

from __future__ import annotations

import os
from contextlib import suppress

from fsguard.fs import syscalls


def make_private(folder: str) -> None:
    """Make a folder and any missing above it."""
    if not os.path.isdir(folder):
        make_private(os.path.dirname(folder))
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
            os.chmod(folder, 0o700)


def open_private(path: str, flags: int) -> int:
    """Open a file, which is made if it is missing."""
    fd = os.open(path, flags | os.O_CREAT | syscalls.NO_ATIME | syscalls.SAFE_FLAGS, 0o600)
    try:
        os.fchmod(fd, 0o600)
    except BaseException:
        os.close(fd)
        raise
    return fd
