"""Keeps stores within their quota and their age limit, oldest changes out first."""

from __future__ import annotations

import os
import sqlite3
import time
from contextlib import closing, suppress
from functools import cache

from fsguard.errors import StoreError
from fsguard.store import intake
from fsguard.store.database import DATABASE_NAME, Store
from fsguard.store.journal import Journal

DAY_SECONDS = 86_400
DEFAULT_DAYS = 30

# Room for the intake, and for SQLite's write-ahead log and its index, which come and go.
_LOG_RESERVE = intake.CAPACITY + (1536 << 10)


@cache
def usable(quota: int) -> int:
    return max(quota - _LOG_RESERVE, quota // 2)


def measure(store: Store) -> int:
    """The bytes that the database and the packs take."""
    sql = """SELECT (page_count - freelist_count) * page_size
                    + (SELECT total(spilled) FROM changes WHERE spilled > 0)
             FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return int(store.query(sql)[0][0])


def has_expired(journal: Journal, days: float) -> bool:
    return journal.has_older_than(time.time() - days * DAY_SECONDS)


def trim(journal: Journal, quota: int, days: float, *, keep: int | None = None) -> int:
    """Drop changes, never `keep`, until both limits hold. Returns how many."""
    store = journal.store
    # On a full disk, dropping older changes is what makes room for this. It is tried again below.
    with suppress(StoreError):
        journal.empty_intake()
    cutoff = time.time() - days * DAY_SECONDS
    # A tenth to spare, so that a full store is not trimmed again at every write.
    target = usable(quota) * 9 // 10
    dropped = 0
    sql = "SELECT id, time, size FROM changes WHERE id IS NOT ? ORDER BY id LIMIT 4096"
    while True:
        excess, last = measure(store) - target, None
        for change, made, size in store.query(sql, (keep,)):
            if excess <= 0 and made >= cutoff:
                break
            excess, last = excess - size, change
        if last is None:
            break
        dropped += store.execute("DELETE FROM changes WHERE id <= ? AND id IS NOT ?", (last, keep))
    # The packs go first: on a full disk, the rest needs the room.
    journal.drop_unused_packs()
    if dropped:
        store.execute("DELETE FROM reads WHERE time < ?", (cutoff,))
        store.execute("DELETE FROM progress WHERE change NOT IN (SELECT id FROM changes)")
        store.shrink()
    journal.empty_intake()
    return dropped


def expire_abandoned(store: Store, days: float) -> int:
    """Delete the stores that deleted workspaces left, once unused for `days`. Returns how many."""
    cutoff = time.time() - days * DAY_SECONDS
    expired = 0
    for name in os.listdir(store.home):
        folder = os.path.join(store.home, name)
        # What cannot be read, or is not a store at all, is not ours to delete.
        with suppress(OSError, sqlite3.Error):
            if folder != store.folder and _is_abandoned(folder, cutoff):
                import shutil

                shutil.rmtree(folder)
                expired += 1
    return expired


def _is_abandoned(folder: str, cutoff: float) -> bool:
    database = os.path.join(folder, DATABASE_NAME)
    with os.scandir(folder) as entries:
        times = {entry.name: entry.stat().st_mtime for entry in entries}
    if DATABASE_NAME not in times or max(times.values()) >= cutoff:
        return False
    with closing(sqlite3.connect(database)) as connection:
        rows = connection.execute("SELECT path FROM workspace").fetchall()
    return any(not Store.belongs(folder, os.fsdecode(path)) for (path,) in rows)
