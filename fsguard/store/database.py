"""One workspace's SQLite database and log file, shared by threads and by processes."""

from __future__ import annotations

import errno
import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fsguard.errors import StoreError, os_failure
from fsguard.fs import syscalls
from fsguard.fs.paths import StrPath
from fsguard.fs.roots import Roots
from fsguard.store.files import make_private
from fsguard.store.forks import prepare_for_forks
from fsguard.store.location import state_home, store_name
from fsguard.store.logfile import LogFile

SCHEMA_VERSION = 1
DATABASE_NAME = "store.db"

_SCHEMA_FOLDER = os.path.join(os.path.dirname(__file__), "schema")
_BUSY_SECONDS = 60
_WAL_FLAGS = os.O_RDWR | syscalls.SAFE_FLAGS
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def closed_error() -> StoreError:
    return StoreError("This guard is closed.", code="closed", next_step="Open a new one.")


class Store:
    """Opens on first use. Every failure is a `StoreError`.

    Text columns take valid Unicode only: store a path as `os.fsencode(path)`, or inside JSON.
    """

    def __init__(self, roots: Roots, state_dir: StrPath | None = None) -> None:
        self.home = state_home(state_dir)
        self._workspace = roots.primary
        name = store_name(roots.primary, syscalls.birthmark(roots.all[0].fd))
        self.folder = os.path.join(self.home, name)
        self.is_new = False
        self.log_file = LogFile(self.file("decisions"))
        self._mutex = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._pid = os.getpid()
        self._wal = -1
        self._closed = False
        prepare_for_forks(self)

    @property
    def exists(self) -> bool:
        """Lets a caller who only reads avoid making a store."""
        return self._connection is not None or os.access(self.file(DATABASE_NAME), os.F_OK)

    @staticmethod
    def belongs(folder: str, workspace: str) -> bool:
        """Whether the workspace for which the store in `folder` was made still exists."""
        try:
            fd = os.open(workspace, os.O_RDONLY | os.O_DIRECTORY | syscalls.SAFE_FLAGS)
        except (FileNotFoundError, NotADirectoryError):
            return False
        try:
            return os.path.basename(folder) == store_name(workspace, syscalls.birthmark(fd))
        finally:
            os.close(fd)

    def file(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def query(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with self._mutex:
            try:
                return self.connect().execute(sql, values).fetchall()
            except sqlite3.Error as error:
                raise self.failure(error) from error

    def execute(self, sql: str, values: Sequence[object] = (), *, flush: bool = False) -> int:
        """Run one statement, and return how many rows it changed.

        With `flush` it is on the disk on return. Inside `transaction`, that one's choice holds.
        """
        with self._mutex:
            try:
                connection = self.connect()
                changed = connection.execute(sql, values).rowcount
            except sqlite3.Error as error:
                raise self.failure(error) from error
            if flush and not connection.in_transaction:
                self.flush()
            return changed

    def flush(self, *, wait: bool = True) -> None:
        """Get all that is committed onto the disk, or only set the disk to work on it.

        Flushing the write-ahead log is all that SQLite's `synchronous = FULL` adds to a commit.
        Done here, it can overlap other work.
        """
        with self._mutex:
            try:
                if self._wal < 0:
                    self.connect()
                    self._wal = os.open(self.file(f"{DATABASE_NAME}-wal"), _WAL_FLAGS)
                (syscalls.flush_data if wait else syscalls.start_flush)(self._wal)
            except OSError as error:
                raise self.failure(error) from error

    def log(self, line: str, *, flush: bool = False) -> None:
        with self._mutex:
            self.connect()
            try:
                self.log_file.append(line, flush=flush)
            except OSError as error:
                raise self.failure(error) from error

    @contextmanager
    def transaction(self, *, flush: bool = False) -> Iterator[None]:
        """Make the queries and statements inside one atomic step, for all processes."""
        with self._mutex:
            self.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.execute("COMMIT", flush=flush)
            finally:
                if self.connect().in_transaction:
                    self.execute("ROLLBACK")

    def shrink(self) -> None:
        """Give free pages back to the filesystem."""
        with self._mutex, self.failing():
            self.connect().executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint;")

    def scrub(self) -> None:
        """Leave no trace of deleted data, in free pages or in the write-ahead log."""
        self.execute("VACUUM")
        if self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise StoreError(
                f"Another process is reading {self.folder}, so its log cannot be erased.",
                code="store_busy",
                next_step="Close that process, then purge again.",
            )

    def connect(self) -> sqlite3.Connection:
        if self._pid != os.getpid():
            raise StoreError(
                "This guard was opened in another process, and SQLite cannot cross a fork.",
                code="forked",
                next_step="Open a new one in this process.",
            )
        return self._connection or self._connect_once()

    def _connect_once(self) -> sqlite3.Connection:
        with self._mutex:
            if self._connection is None:
                if self._closed:
                    raise closed_error()
                with self.failing():
                    self._connection = self._open()
            return self._connection

    def _open(self) -> sqlite3.Connection:
        make_private(self.folder)
        folder = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY | syscalls.SAFE_FLAGS)
        try:
            status = os.fstat(folder)
            if status.st_uid != os.geteuid():
                raise PermissionError(0, "it belongs to another user")
            if status.st_mode & 0o077:
                os.fchmod(folder, status.st_mode & 0o700)
            # SQLite's busy handler does not cover two processes that switch to WAL at once.
            fcntl.flock(folder, fcntl.LOCK_EX)
            connection = sqlite3.connect(
                self.file(DATABASE_NAME),
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
            return connection
        finally:
            os.close(folder)

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise StoreError(
                f"The store {self.folder} has format {version}; this fsguard knows "
                f"{SCHEMA_VERSION}.",
                code="store_too_new",
                path=self.folder,
                next_step="Upgrade fsguard.",
            )
        connection.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA secure_delete = OFF;"
            "PRAGMA wal_autocheckpoint = 240; PRAGMA journal_size_limit = 1048576;"
        )
        if version == 0:
            self._create(connection)

    def _create(self, connection: sqlite3.Connection) -> None:
        os.chmod(self.file(DATABASE_NAME), 0o600)
        script = ["PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN;"]
        for name in sorted(os.listdir(_SCHEMA_FOLDER)):
            with open(os.path.join(_SCHEMA_FOLDER, name), encoding="utf-8") as file:
                script.append(file.read())
        connection.executescript("\n".join(script))
        connection.execute("INSERT INTO workspace VALUES (?)", (os.fsencode(self._workspace),))
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        connection.execute("COMMIT")
        # SQLite flushes the store's own folder, but not the names that lead to it.
        for above in (self.home, os.path.dirname(self.home)):
            syscalls.flush_named(above)
        self.is_new = True

    @contextmanager
    def failing(self) -> Iterator[None]:
        """Around a use of any file of the store."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self.failure(error) from error

    def failure(self, error: Exception) -> StoreError:
        """The error for a failure to use any file of the store."""
        cause = getattr(error, "strerror", None) or str(error)
        result = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if result in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            code, next_step = "store_corrupt", "Move that folder aside to start an empty history."
        elif result == sqlite3.SQLITE_FULL or getattr(error, "errno", 0) in _NO_SPACE:
            code, next_step = "no_space", "Free a little disk space; `fsguard gc` can free more."
        elif getattr(error, "errno", 0) == errno.EMFILE:
            code, next_step = "too_many_files", os_failure(errno.EMFILE, self.folder).next_step
        else:
            code = "store_failed"
            next_step = "Make it writable, or choose a place with XDG_STATE_HOME or state_dir."
        return StoreError(
            f"The store {self.folder} cannot be used: {cause}.",
            code=code,
            path=self.folder,
            next_step=next_step,
        )

    @contextmanager
    def forking(self) -> Iterator[None]:
        """Disconnect until the next use, since SQLite's locks do not pass to a child.

        SQLite would think that they had, and take none for a connection of the child's own. The
        parent would then delete the write-ahead log under it, with the child's changes.
        """
        with self._mutex:
            if self._connection and not self._connection.in_transaction:
                self._disconnect()
            yield

    def close(self) -> None:
        with self._mutex:
            self._closed = True
            self.log_file.close()
            self._disconnect()

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        wal, self._wal = self._wal, -1
        if wal >= 0:
            os.close(wal)
        if connection is not None and self._pid == os.getpid():
            connection.close()
