"""Where small changes wait to enter the database in one batch. docs/store.md has the format.

SQLite commits such a row as five pages, in sixteen system calls. Here it takes one.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from zlib import crc32

from fsguard.fs import syscalls
from fsguard.store.database import Store
from fsguard.store.files import open_private
from fsguard.store.lock import Position, WorkspaceLock

CAPACITY = 256 << 10
START: Position = (0, 0)

_HEADER = struct.Struct("<II")
# Each record starts a page, so that a torn write cannot reach those before it.
_PAGE = 4096


class Intake:
    """A file of records, written over in place since that is the cheapest to flush.

    Each checksum goes on from the last, so that nothing left behind can pass for the next record.
    The caller holds the lock, whose mark says where the records end.
    """

    def __init__(self, store: Store, lock: WorkspaceLock) -> None:
        self._store = store
        self._lock = lock
        self._mark = lock.mark
        self._fd = -1

    def append(self, record: bytes) -> Position | None:
        """Where it went, or None if there is no room. The mark is written as the change settles."""
        offset, checksum = place = self._mark.intake
        if (end := _after(offset, len(record))) > CAPACITY:
            return None
        checksum = crc32(record, checksum)
        self._write(_HEADER.pack(len(record), checksum) + record, offset)
        self._mark.intake = end, checksum
        return place

    def read(self) -> Iterator[tuple[Position, bytes, Position]]:
        """Each whole record between its start and its end, whatever the mark says."""
        start = offset, last = START
        with self._store.failing():
            while len(header := os.pread(self._open(), _HEADER.size, offset)) == _HEADER.size:
                size, checksum = _HEADER.unpack(header)
                record = os.pread(self._fd, min(size, CAPACITY), offset + _HEADER.size)
                if not record or crc32(record, last) != checksum:
                    return
                end = offset, last = _after(offset, size), checksum
                yield start, record, end
                start = end

    def cut(self, at: Position, *, flush: bool) -> None:
        """Drop the records from `at` on."""
        mark = self._mark
        busy = mark.busy
        # If this is cut short, the next holder must look for the end, and not trust the mark.
        self._lock.set(True, mark.settled, mark.used)
        self._write(bytes(_HEADER.size), at[0])
        mark.intake = at
        if flush:
            self.flush()
        self._lock.set(busy, mark.settled, mark.used)

    def flush(self, *, wait: bool = True) -> None:
        try:
            (syscalls.flush_data if wait else syscalls.start_flush)(self._fd)
        except OSError as error:
            raise self._store.failure(error) from error

    def scrub(self) -> None:
        """Leave no trace of the records that were dropped. There must be no others."""
        with self._store.failing():
            os.ftruncate(self._open(), 0)
            syscalls.flush(self._fd)

    def close(self) -> None:
        fd, self._fd = self._fd, -1
        if fd >= 0:
            os.close(fd)

    def _write(self, data: bytes, offset: int) -> None:
        try:
            while (written := os.pwrite(self._open(), data, offset)) < len(data):
                data, offset = data[written:], offset + written
        except OSError as error:
            raise self._store.failure(error) from error

    def _open(self) -> int:
        """A new store's is made before its first mark, whose flush takes the folder's names."""
        if self._fd < 0:
            self._fd = open_private(self._store.file("intake"), os.O_RDWR)
        return self._fd


def _after(offset: int, size: int) -> int:
    return (offset + _HEADER.size + size + _PAGE - 1) // _PAGE * _PAGE
