"""Holds a stream's content, under no name, until its change is committed."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress

from fsguard.fs import syscalls
from fsguard.fs.reading import chunks

# Starting writeback this often keeps the disk busy while the next part is hashed.
_WRITEBACK_BYTES = 8 << 20


class Spool:
    """Made in `near` where Linux allows, so that committing it is a link and not a copy."""

    def __init__(self, near: int, elsewhere: str, *, durable: bool) -> None:
        self.fd = _anonymous_file(near, elsewhere)
        self.close = weakref.finalize(self, os.close, self.fd)
        self._durable = durable
        self._unsent = 0

    def write(self, data: bytes | memoryview) -> None:
        syscalls.write_all(self.fd, data)
        self._unsent += len(data)
        if self._durable and self._unsent >= _WRITEBACK_BYTES:
            syscalls.start_flush(self.fd)
            self._unsent = 0

    def chunks(self) -> Iterator[bytes]:
        return chunks(self.fd)

    def link(self, folder: int, name: str, *, private: bool) -> bool:
        """Give it its one name. False if it has to be copied instead."""
        with suppress(OSError):
            if not os.fstat(self.fd).st_nlink:
                if private:
                    os.fchmod(self.fd, 0o600)
                os.link(f"/proc/self/fd/{self.fd}", name, dst_dir_fd=folder)
                return True
        return False


def _anonymous_file(near: int, elsewhere: str) -> int:
    if sys.platform == "linux":
        with suppress(OSError):
            return syscalls.open_at(near, ".", os.O_TMPFILE | os.O_RDWR, 0o666)
    import tempfile

    fd, path = tempfile.mkstemp(dir=elsewhere)
    os.unlink(path)
    return fd
