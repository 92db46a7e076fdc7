"""Answers given ahead. Each is literal, and each expires."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from fsguard.store.database import Store


class Grant(NamedTuple):
    id: str
    kind: str
    """`path` (with all below it), `file` or `read` (one path), `shell`, `tool` or `git-data`."""

    subject: str
    session: str | None
    """The only session that it serves, if it is limited to one."""

    expires: float


def new(kind: str, subject: str, session: str | None, seconds: float) -> Grant:
    return Grant(os.urandom(4).hex(), kind, subject, session, time.time() + seconds)


def add(store: Store, grant: Grant) -> None:
    values = (grant.id, grant.kind, os.fsencode(grant.subject), grant.session, grant.expires)
    store.execute("DELETE FROM grants WHERE expires <= ?", (time.time(),))
    store.execute("INSERT INTO grants VALUES (?, ?, ?, ?, ?)", values, flush=True)


def active(store: Store) -> list[Grant]:
    sql = "SELECT * FROM grants WHERE expires > ? ORDER BY expires"
    rows = store.query(sql, (time.time(),)) if store.exists else []
    return [Grant(id, kind, os.fsdecode(subject), *rest) for id, kind, subject, *rest in rows]


def revoke(store: Store, grant: Grant) -> None:
    store.execute("DELETE FROM grants WHERE id = ?", (grant.id,), flush=True)
