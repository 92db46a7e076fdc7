"""Calls that an agent's own tools carry out. Whoever writes here holds the workspace lock."""

# Annotations are not postponed here: NamedTuple would compile each one at start-up.

import json
import os
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any, NamedTuple

from fsguard.fs.paths import is_within
from fsguard.fs.roots import Roots
from fsguard.store.database import Store
from fsguard.store.packs import write_file

# A host says nothing of a call that a person declines, so the open ones must be bounded.
_OPEN_SECONDS = 24 * 3600
_MAX_OPEN = 100

_FOLDER = "held"
_NO_RESULT = "the agent reported no result"


class OpenCall(NamedTuple):
    key: str
    session: str
    programs: str
    """Of a shell call that may write. Never its arguments, which can be a file's content."""

    gap: str
    """Why undo cannot cover all that it does. Empty if it can."""

    plan: str
    details: str


def pack_path(store: Store, key: str) -> str:
    return store.file(f"{_FOLDER}/{key}")


def begin(store: Store, call: OpenCall, content: Iterable[bytes], room: int) -> None:
    """Keep a call with its snapshot. Nothing is flushed: after a power cut no result can come."""
    expire(store, room, replaced=call.key)
    size = write_file(store, pack_path(store, call.key), content)
    store.execute(
        "INSERT INTO host_calls (key, session, programs, gap, plan, details, time, bytes)"
        " VALUES (?,?,?,?,?,?,?,?)",
        (*call, time.time(), size),
    )


def find(store: Store, key: str) -> OpenCall | None:
    return next(iter(_select(store, "key = ?", key)), None)


def purge(store: Store, roots: Roots, paths: set[str]) -> None:
    """End each call whose snapshot has one of these real paths, or anything below one."""
    for call in _select(store, "key > ?", ""):
        held = (roots.absolute(step[0]) for step in json.loads(call.plan)[0])
        if any(is_within(path, purged) for path in held for purged in paths):
            end(store, call.key, "its snapshot was purged")


def _select(store: Store, test: str, value: str) -> list[OpenCall]:
    sql = f"SELECT key, session, programs, gap, plan, details FROM host_calls WHERE {test}"
    return list(map(OpenCall._make, store.query(sql, (value,)))) if store.exists else []


def end(store: Store, key: str, gap: str = _NO_RESULT) -> None:
    """Drop a call's snapshot. With a `gap`, a shell call stays on the list of uncovered ones."""
    with suppress(FileNotFoundError):
        os.unlink(pack_path(store, key))
    if not store.execute(
        "DELETE FROM host_calls WHERE key = ? AND '' IN (programs, ?)", (key, gap)
    ):
        sql = "UPDATE host_calls SET key = NULL, gap = ?, plan = '', details = '' WHERE key = ?"
        store.execute(sql, (gap, key))


def uncovered(store: Store, session: str | None) -> list[dict[str, Any]]:
    """The shell calls whose changes undo may not have, oldest first.

    Those of a session, or else those since the latest change that is still in effect.
    """
    from fsguard.store.journal import Journal

    if not store.exists:
        return []
    with closing(Journal(store)) as journal:
        latest = [] if session else journal.undoable(None, 1)
    sql = """SELECT time, session, programs, CASE WHEN key IS NULL THEN gap ELSE ? END
             FROM host_calls WHERE programs != '' AND session = coalesce(?, session) AND time > ?
             ORDER BY id"""
    rows = store.query(sql, (_NO_RESULT, session, latest[0].time if latest else 0))
    return [dict(zip(("time", "session", "programs", "reason"), row, strict=True)) for row in rows]


def expire(store: Store, room: int, *, replaced: str = "") -> None:
    """End the calls that no result came for, and the oldest of those past `room` bytes."""
    cutoff, kept = time.time() - _OPEN_SECONDS, set[str]()
    sql = "SELECT key, time, bytes FROM host_calls WHERE key > ''"
    for key, began, size in sorted(store.query(sql), key=lambda row: -row[1]):
        if key == replaced or began < cutoff or size > room or len(kept) == _MAX_OPEN:
            end(store, key)
        else:
            kept.add(key)
            room -= size
    # A hook that was killed can leave a pack with no row.
    with suppress(FileNotFoundError):
        for key in set(os.listdir(store.file(_FOLDER))) - kept:
            os.unlink(pack_path(store, key))
