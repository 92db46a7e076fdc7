"""A bounded file of lines, which many processes append to without waiting for each other."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress

from fsguard.fs import syscalls
from fsguard.store.files import open_private

# A file of this size is set aside, in place of the one that was set aside before.
FULL_BYTES = 2 << 20


class LogFile:
    """Raises OSError. Not for sharing between threads."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._older = f"{path}.old"
        self._fd = -1

    def append(self, line: str, *, flush: bool) -> None:
        while self._fd < 0 or os.lseek(self._fd, 0, os.SEEK_END) >= FULL_BYTES:
            self._open_next()
        # The line break comes first, so that a line cut short cannot spoil the next.
        syscalls.write_all(self._fd, f"\n{line}".encode())
        if flush:
            syscalls.flush(self._fd)

    def _open_next(self) -> None:
        if self._fd >= 0:
            # Of those who find it full, the first sets it aside.
            try:
                fcntl.flock(self._fd, fcntl.LOCK_EX)
                with suppress(FileNotFoundError):
                    if os.path.samestat(os.stat(self._path), os.fstat(self._fd)):
                        os.rename(self._path, self._older)
                fcntl.flock(self._fd, fcntl.LOCK_UN)
            finally:
                self.close()
        self._fd = open_private(self._path, os.O_WRONLY | os.O_APPEND)

    def lines(self) -> list[str]:
        """Newest first. A full disk or a power cut may have cut one short."""
        by_file = {}
        # In this order, a file that is set aside meanwhile is met twice, and not missed.
        for path in (self._path, self._older):
            with suppress(FileNotFoundError), open(path, "rb") as file:
                by_file[os.fstat(file.fileno()).st_ino] = file.read().decode(errors="replace")
        return [line for text in by_file.values() for line in text.split("\n")[:0:-1]]

    def close(self) -> None:
        fd, self._fd = self._fd, -1
        if fd >= 0:
            os.close(fd)
