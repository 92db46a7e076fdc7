"""Named sessions, and what each has used."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import NamedTuple

from fsguard.store.database import Store

_COUNTS = ("turns", "tokens", "dollars", "files", "bytes")


class SessionRow(NamedTuple):
    name: str
    created: float
    mode: str | None
    bypass: bool
    limits: str
    rules: str
    expires: float


def find(store: Store, name: str) -> SessionRow | None:
    rows = store.query("SELECT * FROM sessions WHERE name = ?", (name,)) if store.exists else []
    return SessionRow(*rows[0]) if rows else None


def listing(store: Store) -> list[SessionRow]:
    rows = store.query("SELECT * FROM sessions ORDER BY created") if store.exists else []
    return [SessionRow(*row) for row in rows]


def create(
    store: Store, name: str, mode: str | None, bypass: bool, limits: str, expires: float
) -> None:
    """Does nothing if another process was first."""
    expire(store)
    values = (name, time.time(), mode, bypass, limits, expires)
    store.execute("INSERT OR IGNORE INTO sessions VALUES (?, ?, ?, ?, ?, '{}', ?)", values)


def set_expiry(store: Store, name: str, expires: float) -> None:
    store.execute("UPDATE sessions SET expires = ? WHERE name = ?", (expires, name))


def expire(store: Store) -> None:
    """Drop the sessions that have gone unused for too long, with their usage."""
    if store.execute("DELETE FROM sessions WHERE expires <= ?", (time.time(),)):
        store.execute("DELETE FROM usage WHERE session NOT IN (SELECT name FROM sessions)")


def set_mode(store: Store, name: str, mode: str) -> None:
    store.execute("UPDATE sessions SET mode = ? WHERE name = ?", (mode, name), flush=True)


def set_rules(store: Store, name: str, rules: str) -> None:
    store.execute("UPDATE sessions SET rules = ? WHERE name = ?", (rules, name))


class StoredTally:
    """Usage that all the processes of a session share."""

    def __init__(self, store: Store, session: str) -> None:
        self._store, self._session = store, session

    def used(self) -> Mapping[str, float]:
        sql = f"SELECT {', '.join(_COUNTS)} FROM usage WHERE session = ?"
        rows = self._store.query(sql, (self._session,))
        return dict(zip(_COUNTS, rows[0], strict=True)) if rows else {}

    def add(self, amounts: Mapping[str, float], caps: Mapping[str, float]) -> bool:
        """Add all of `amounts`, unless that would pass one of `caps`."""
        names = [name for name in _COUNTS if name in amounts]
        capped = [name for name in names if name in caps]
        self._store.execute("INSERT OR IGNORE INTO usage (session) VALUES (?)", (self._session,))
        sql = (
            f"UPDATE usage SET {', '.join(f'{name} = round({name} + ?, 9)' for name in names)} "
            f"WHERE session = ?{''.join(f' AND {name} <= ?' for name in capped)}"
        )
        room = [caps[name] - amounts[name] for name in capped]
        return bool(self._store.execute(sql, [*map(amounts.get, names), self._session, *room]))
