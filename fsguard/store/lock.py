"""The lock that lets one change at a time into a workspace."""

from __future__ import annotations

import fcntl
import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fsguard.errors import StoreError
from fsguard.fs import syscalls
from fsguard.store.database import Store, closed_error
from fsguard.store.files import open_private
from fsguard.store.forks import prepare_for_forks

_FORMAT = struct.Struct("<?qqII")

Position = tuple[int, int]
"""An offset in the intake, and the checksum of the records before it."""


class Mark:
    """The lock file's content. Keeping it there saves each change a second database write."""

    busy: bool
    """A change was begun and not settled."""
    settled: int
    """No change up to this id needs recovery. Negative while the file has no mark."""
    used: int
    """An upper estimate of the bytes that the database and the packs take."""
    intake: Position
    """Where the intake's records end."""

    def __init__(self) -> None:
        self.load(b"")

    def load(self, data: bytes) -> None:
        fields = _FORMAT.unpack(data) if len(data) == _FORMAT.size else (True, -1, 0, 0, 0)
        self.busy, self.settled, self.used, offset, checksum = fields
        self.intake = offset, checksum


class WorkspaceLock:
    """Excludes threads and processes. The kernel frees it when its holder dies."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._mutex = threading.Lock()
        self._fd = -1
        self._holder = 0
        self._closed = False
        self.mark = Mark()
        prepare_for_forks(self)

    def __enter__(self) -> None:
        self._store.connect()
        self._mutex.acquire()
        try:
            self._holder = threading.get_ident()
            if self._fd < 0:
                if self._closed:
                    raise closed_error()
                self._fd = open_private(self._store.file("lock"), os.O_RDWR)
            fcntl.flock(self._fd, fcntl.LOCK_EX)
            if not os.fstat(self._fd).st_nlink:
                raise StoreError(
                    f"The store {self._store.folder} was deleted, so nothing can be snapshotted.",
                    code="store_deleted",
                    path=self._store.folder,
                    next_step="Open a new guard.",
                )
            self.mark.load(os.pread(self._fd, _FORMAT.size, 0))
        except BaseException as error:
            self.__exit__()
            if isinstance(error, OSError):
                raise self._store.failure(error) from error
            raise

    def __exit__(self, *_: object) -> None:
        try:
            if self._fd >= 0:
                fcntl.flock(self._fd, fcntl.LOCK_UN)
        except OSError:
            self._close()  # Closing unlocks too.
        finally:
            self._holder = 0
            self._mutex.release()

    def is_mine(self) -> bool:
        return self._holder == threading.get_ident()

    def may_be_busy(self) -> bool:
        """For one who does not hold the lock."""
        try:
            return self._fd < 0 or os.pread(self._fd, 1, 0) != b"\0"
        except OSError as error:
            raise self._store.failure(error) from error

    def set(self, busy: bool, settled: int, used: int, *, flush: bool = False) -> None:
        try:
            os.pwrite(self._fd, _FORMAT.pack(busy, settled, used, *self.mark.intake), 0)
            if flush:
                syscalls.flush(self._fd)
                if self.mark.settled < 0:
                    syscalls.flush_named(self._store.folder)
        except OSError as error:
            raise self._store.failure(error) from error
        mark = self.mark
        mark.busy, mark.settled, mark.used = busy, settled, used

    @contextmanager
    def forking(self) -> Iterator[None]:
        """A child's copy of the descriptor would keep the lock held after its holder has died."""
        parent = os.getpid()
        yield
        if os.getpid() != parent:
            self._close()

    def close(self) -> None:
        """Waits for its holder, and admits no other, so that what it guards can be closed too."""
        with self._mutex:
            self._closed = True
            self._close()

    def _close(self) -> None:
        fd, self._fd = self._fd, -1
        if fd >= 0:
            os.close(fd)
