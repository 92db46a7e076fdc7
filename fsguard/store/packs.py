"""Snapshots: all the content that one change needs, end to end in one pack."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from fsguard.errors import StoreError
from fsguard.fs import syscalls
from fsguard.fs.reading import CHUNK_BYTES, chunks
from fsguard.store.database import Store
from fsguard.store.files import make_private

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


def make_pack(store: Store, token: str, parts: Iterable[bytes], size: int, *, flush: bool) -> Pack:
    """Join `size` bytes of content."""
    if size <= INLINE_BYTES:
        return b"".join(parts)
    path = pack_path(store, token)
    write_file(store, path, parts, flush=flush)
    return path


def write_file(store: Store, path: str, parts: Iterable[bytes], *, flush: bool = False) -> int:
    """Make a file in one of the store's folders, whole or not at all. Returns its size.

    An error in reading `parts` passes through as it is.
    """
    size = 0
    with store.failing():
        make_private(os.path.dirname(path))
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | syscalls.SAFE_FLAGS, 0o600)
    try:
        for chunk in _gathered(parts):
            with store.failing():
                syscalls.write_all(fd, chunk)
            size += len(chunk)
        if flush:
            with store.failing():
                syscalls.flush(fd)
                syscalls.flush_named(os.path.dirname(path))
                syscalls.flush_named(store.folder)
    except BaseException:
        with suppress(OSError):
            os.unlink(path)
        raise
    finally:
        os.close(fd)
    return size


def _gathered(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Many small files make one write."""
    waiting, size = [], 0
    for part in parts:
        waiting.append(part)
        if (size := size + len(part)) >= CHUNK_BYTES:
            yield b"".join(waiting)
            waiting, size = [], 0
    yield b"".join(waiting)
