"""The deep files and links that hold pointers, as the latest audit found them.

They are in a plain file, so that a guard can ask after them without opening the database.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from fsguard.fs import syscalls
from fsguard.store.database import Store

_NAME = "holders"


class KnownHolders:
    """Calling it gives their absolute paths, for the price of one system call while they stay."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._file = os.fsencode(store.file(_NAME))
        self._read: tuple[object, tuple[str, ...]] = (None, ())

    def __call__(self) -> tuple[str, ...]:
        stamp, paths = self._read
        if stamp is None and not os.access(self._file, os.F_OK):
            return ()
        try:
            status = os.stat(self._file)
            if stamp != (now := (status.st_ino, status.st_ctime_ns, status.st_size)):
                with open(self._file, "rb") as file:
                    paths = tuple(os.fsdecode(file.read()).split("\0")[:-1])
                self._read = (now, paths)
        except FileNotFoundError:
            self._read = (None, ())
        except OSError as error:
            raise self._store.failure(error) from error
        return self._read[1]

    def replace(self, paths: Iterable[str]) -> None:
        wanted = tuple(sorted(paths))
        if wanted == self():
            return
        self._store.connect()
        spare = b"%s.%d" % (self._file, os.getpid())
        try:
            with open(os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.writelines(os.fsencode(path) + b"\0" for path in wanted)
                file.flush()
                syscalls.flush(file.fileno())
            os.replace(spare, self._file)
        except OSError as error:
            raise self._store.failure(error) from error
