"""Holds a stream's content, under no name, until its change is committed."""

from __future__ import annotations

import os
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING

from fsguard.fs import syscalls
from fsguard.fs.reading import chunks
from fsguard.staging.steps import Entry

if TYPE_CHECKING:
    from concurrent.futures import Future

# How far writing may run ahead of hashing, so that a pause in one does not stop the other.
_AHEAD_BYTES = 16 << 20

# Starting writeback this often keeps the disk busy while the next part is hashed.
_WRITEBACK_BYTES = 8 << 20
# A longer stream reuses the cache that its start took, and so pushes nothing else out.
_CACHED_BYTES = 128 << 20


class Spool:
    """Made in `near` where Linux allows, so that committing it is a link and not a copy."""

    def __init__(self, near: int, elsewhere: str, *, durable: bool) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self.fd = _anonymous_file(near, elsewhere)
        self.close = weakref.finalize(self, os.close, self.fd)
        self._durable = durable
        self._size = self._sent = 0
        self._digest = sha256()
        # Hashing takes as long as writing, and lets go of the interpreter lock meanwhile.
        self._hasher = ThreadPoolExecutor(1, "fsguard-hash")
        # Each part is kept until the next takes its place. Freed sooner, its memory would go back
        # to the kernel, only to be faulted in again.
        self._hashing: deque[tuple[Future[None], bytes]] = deque()
        self._kept = 0

    def write(self, data: bytes) -> None:
        self._hashing.append((self._hasher.submit(self._digest.update, data), data))
        syscalls.write_all(self.fd, data)
        self._size += len(data)
        if self._durable and self._size - self._sent >= _WRITEBACK_BYTES:
            syscalls.start_flush(self.fd)
            syscalls.uncache(self.fd, self._size - _CACHED_BYTES)
            self._sent = self._size
        self._kept += len(data)
        while self._kept > _AHEAD_BYTES:
            hashed, part = self._hashing.popleft()
            hashed.result()
            self._kept -= len(part)

    def finish(self) -> str:
        """The SHA-256 of all that was written."""
        self._hasher.shutdown()
        self._hashing.clear()
        return self._digest.hexdigest()

    def chunks(self) -> Iterator[bytes]:
        return chunks(self.fd)

    def adopt(self, entry: Entry, folder: int, name: str) -> int | None:
        with suppress(OSError):
            # A second name would make a copy of it a hard link.
            if not os.fstat(self.fd).st_nlink:
                if entry.metadata.mode is not None:
                    os.fchmod(self.fd, 0o600)
                if syscalls.give_name(self.fd, folder, name):
                    return os.dup(self.fd)
        return None


def _anonymous_file(near: int, elsewhere: str) -> int:
    if (unnamed := syscalls.open_unnamed(near, 0o666)) is not None:
        return unnamed
    import tempfile

    fd, path = tempfile.mkstemp(dir=elsewhere)
    os.unlink(path)
    return fd
