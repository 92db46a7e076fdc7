"""Snapshots: all the content that one change needs, end to end in one pack."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from fsguard.errors import StoreError
from fsguard.fs import syscalls
from fsguard.fs.reading import CHUNK_BYTES, chunks
from fsguard.store.database import Store, make_private

# A pack up to this size lives in its change's row, where it needs no flush of its own.
INLINE_BYTES = 256 << 10

Pack = bytes | str
"""The pack itself, or the path of the file that holds it."""


def pack_path(store: Store, token: str) -> str:
    return store.file(f"packs/{token}")


def lost_snapshot(path: str) -> StoreError:
    return StoreError(
        f"The snapshot of {path} is missing, purged or corrupt.",
        code="snapshot_lost",
        path=path,
        next_step="Restore the file from version control or a backup.",
    )


class Extent(NamedTuple):
    """One file's content within a pack. Its reader checks the hash."""

    pack: Pack
    offset: int
    size: int

    def chunks(self) -> Iterator[bytes]:
        if isinstance(self.pack, bytes):
            yield self.pack[self.offset : self.offset + self.size]
            return
        with suppress(FileNotFoundError), open(self.pack, "rb", buffering=0) as file:
            yield from chunks(file.fileno(), self.offset, self.size)


class PackWriter:
    """Collects content in memory, and spills to a file once there is much of it."""

    def __init__(self, store: Store, token: str) -> None:
        self._store = store
        self._token = token
        self._parts: list[bytes] = []
        self._fd = -1
        self._written = 0
        self.size = 0

    def add(self, parts: Iterable[bytes]) -> None:
        for part in parts:
            self._parts.append(part)
            self.size += len(part)
            if self.size - self._written >= CHUNK_BYTES:
                self._spill()

    def finish(self, *, flush: bool) -> Pack:
        if self.size <= INLINE_BYTES:
            return b"".join(self._parts)
        self._spill(flush=flush)
        self._close()
        return pack_path(self._store, self._token)

    def _spill(self, *, flush: bool = False) -> None:
        folder = self._store.file("packs")
        try:
            if self._fd < 0:
                make_private(folder)
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | syscalls.SAFE_FLAGS
                self._fd = os.open(pack_path(self._store, self._token), flags, 0o600)
            syscalls.write_all(self._fd, b"".join(self._parts))
            self._parts.clear()
            self._written = self.size
            if flush:
                syscalls.flush(self._fd)
                syscalls.flush_named(folder)
                syscalls.flush_named(self._store.folder)
        except OSError as error:
            raise self._store.failure(error) from error

    def discard(self) -> None:
        self._close()
        with suppress(OSError):
            os.unlink(pack_path(self._store, self._token))

    def _close(self) -> None:
        fd, self._fd = self._fd, -1
        if fd >= 0:
            os.close(fd)
