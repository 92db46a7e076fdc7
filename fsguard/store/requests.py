"""Asks that wait for a person. Content stays out of the database, so that it can be erased."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from fsguard.fs import syscalls
from fsguard.fs.paths import is_within
from fsguard.store import sessions
from fsguard.store.database import Store
from fsguard.store.files import make_private
from fsguard.store.mailbox import Mailbox
from fsguard.text import printable

MAX_REQUESTS = 200
PENDING_SECONDS = 7 * 24 * 3600
ANSWERED_SECONDS = 24 * 3600
LISTED_PATHS = 100

_FOLDER = "requests"
_PARTS = ("paths", "diff", "change")

# Files this old that have no row were left by a process that was killed.
_ORPHAN_SECONDS = 3600


class Content(NamedTuple):
    paths: Sequence[str]
    """Absolute."""

    diff: Callable[[], str]
    save: Callable[[int], None] | None


class Pending(NamedTuple):
    id: str
    state: str
    """`pending`, `approved` or `rejected`."""

    created: float
    expires: float
    session: str | None
    details: dict[str, Any]


def leave(
    store: Store,
    fingerprint: str,
    session: str | None,
    details: Mapping[str, object],
    content: Content,
    quota: int,
) -> str:
    """The id of the request with this fingerprint, which is stored now if it is new."""
    _trim(store, MAX_REQUESTS, float("inf"))
    find = "SELECT id FROM requests WHERE fingerprint = ?"
    while not (rows := store.query(find, (fingerprint,))):
        id, now = os.urandom(4).hex(), time.time()
        stored = False
        try:
            size = _write_content(store, id, content)
            values = (id, fingerprint, now, now + PENDING_SECONDS, session, size)
            sql = "INSERT OR IGNORE INTO requests VALUES (?, ?, 'pending', ?, ?, ?, ?, '', ?)"
            _trim(store, MAX_REQUESTS - 1, quota - size)
            stored = bool(store.execute(sql, (*values, json.dumps(details))))
        finally:
            if not stored:
                _erase_files(store, id)
    return str(rows[0][0])


def listing(store: Store) -> list[Pending]:
    sql = "SELECT id, state, created, expires, session, details FROM requests WHERE expires > ?"
    rows = store.query(f"{sql} ORDER BY created", (time.time(),)) if store.exists else []
    return [Pending._make((*row[:-1], json.loads(row[-1]))) for row in rows]


def read_diff(store: Store, id: str) -> str:
    return _read(store, id, "diff").decode(errors="replace")


def has_change(store: Store, id: str) -> bool:
    return os.path.exists(_file(store, id, "change"))


@contextmanager
def lent_change(store: Store, id: str) -> Iterator[str]:
    """The file for `Guard.land`, under a name that outlasts the approval's use."""
    loan = os.urandom(4).hex()
    try:
        with store.failing():
            for part in ("paths", "change"):
                os.link(_file(store, id, part), _file(store, loan, part))
        yield _file(store, loan, "change")
    finally:
        _erase_files(store, loan)


def answer(store: Store, id: str, state: str, message: str = "") -> bool:
    """False if the request is gone."""
    sql = "UPDATE requests SET state = ?, message = ?, expires = ? WHERE id = ? AND expires > ?"
    now = time.time()
    return bool(
        store.execute(sql, (state, printable(message), now + ANSWERED_SECONDS, id, now), flush=True)
    )


def any_answered(store: Store) -> bool:
    return bool(store.query("SELECT 1 FROM requests WHERE state != 'pending' LIMIT 1"))


def take(store: Store, fingerprint: str, state: str) -> str | None:
    """Use up an answer, and return its message. Of many processes, one gets it."""
    where = "FROM requests WHERE fingerprint = ? AND state = ? AND expires > ?"
    values = (fingerprint, state, time.time())
    for id, message in store.query(f"SELECT id, message {where}", values):
        if store.execute(f"DELETE {where}", values, flush=True):
            _erase_files(store, id)
            return str(message)
    return None


def purge_requests(store: Store, path: str) -> int:
    """Erase each request that touches this real path or anything below it."""
    if not store.exists:
        return 0
    Mailbox(store).sweep()
    ids = {name.partition(".")[0] for name in _stored_names(store)}
    touching = [
        id
        for id in ids
        if any(is_within(held, path) for held in os.fsdecode(_read(store, id, "paths")).split("\0"))
    ]
    for id in touching:
        erase(store, id)
    return len(touching)


def expire(store: Store) -> None:
    """Drop the requests, grants, sessions and mail that have run out."""
    if not store.exists:
        return
    _trim(store, MAX_REQUESTS, float("inf"))
    store.execute("DELETE FROM grants WHERE expires <= ?", (time.time(),))
    sessions.expire(store)
    Mailbox(store).sweep()
    known = {id for (id,) in store.query("SELECT id FROM requests")}
    for name in _stored_names(store):
        id = name.partition(".")[0]
        with suppress(FileNotFoundError):
            age = time.time() - os.lstat(store.file(f"{_FOLDER}/{name}")).st_mtime
            if id not in known and age > _ORPHAN_SECONDS:
                _erase_files(store, id)


def _trim(store: Store, count: int, size: float) -> None:
    """The oldest go first, and those that a person has answered last."""
    sql = "SELECT id, bytes, expires FROM requests ORDER BY state = 'pending', created DESC"
    for id, held, expires in store.query(sql):
        if expires <= time.time() or count <= 0 or held > size:
            erase(store, id)
        else:
            count, size = count - 1, size - held


def _write_content(store: Store, id: str, content: Content) -> int:
    writers: dict[str, Callable[[int], None] | None] = {
        "paths": lambda fd: syscalls.write_all(fd, os.fsencode("\0".join(content.paths))),
        "diff": lambda fd: syscalls.write_all(fd, content.diff().encode(errors="backslashreplace")),
        "change": content.save,
    }
    size = 0
    with store.failing():
        make_private(store.file(_FOLDER))
        for part, write in writers.items():
            if write:
                fd = os.open(_file(store, id, part), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
                try:
                    write(fd)
                    size += os.fstat(fd).st_size
                finally:
                    os.close(fd)
    return size


def _file(store: Store, id: str, part: str) -> str:
    return store.file(f"{_FOLDER}/{id}.{part}")


def _read(store: Store, id: str, part: str) -> bytes:
    with store.failing(), suppress(FileNotFoundError), open(_file(store, id, part), "rb") as file:
        return file.read()
    return b""


def _stored_names(store: Store) -> list[str]:
    try:
        return os.listdir(store.file(_FOLDER))
    except FileNotFoundError:
        return []


def erase(store: Store, id: str) -> None:
    store.execute("DELETE FROM requests WHERE id = ?", (id,))
    _erase_files(store, id)


def _erase_files(store: Store, id: str) -> None:
    # The list of paths goes last, since it is how a purge finds the others.
    for part in reversed(_PARTS):
        with suppress(FileNotFoundError):
            os.unlink(_file(store, id, part))
