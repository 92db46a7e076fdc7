"""What a session last saw in each file, by which a stale overwrite is caught."""

from __future__ import annotations

import os
import time

from fsguard.store.database import Store


class Reads:
    """An unnamed session's reads, which end with it."""

    def __init__(self) -> None:
        self._digests: dict[str, str] = {}

    def get(self, path: str) -> str | None:
        return self._digests.get(path)

    def set(self, path: str, digest: str | None) -> None:
        if digest is None:
            self._digests.pop(path, None)
        else:
            self._digests[path] = digest


class StoredReads(Reads):
    """A named session's reads, which hold when it is resumed."""

    def __init__(self, store: Store, session: str) -> None:
        self._store = store
        self._session = session

    def get(self, path: str) -> str | None:
        sql = "SELECT digest FROM reads WHERE session = ? AND path = ?"
        rows = self._store.query(sql, (self._session, os.fsencode(path)))
        return rows[0][0] if rows else None

    def set(self, path: str, digest: str | None) -> None:
        key = (self._session, os.fsencode(path))
        if digest is None:
            self._store.execute("DELETE FROM reads WHERE session = ? AND path = ?", key)
        else:
            self._store.execute("REPLACE INTO reads VALUES (?,?,?,?)", (*key, digest, time.time()))
