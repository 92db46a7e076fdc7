"""The history of changes: a table, and before it the intake. Whoever writes holds the lock."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

from fsguard.errors import StoreError
from fsguard.store.database import Store
from fsguard.store.intake import CAPACITY, START, Intake
from fsguard.store.lock import Position, WorkspaceLock
from fsguard.store.packs import Pack, pack_path
from fsguard.store.rows import (
    SHORT_COLUMNS,
    Row,
    Waiting,
    from_columns,
    from_record,
    to_columns,
    to_record,
)

# Actions that are not a caller's own work, so that a bare `undo` passes over them.
UNDO, REDO, RESCUE, INTERRUPTED = "undo", "redo", "rescue", "interrupted"
OWN_ACTIONS = (UNDO, REDO, RESCUE, INTERRUPTED)
_IS_WORK = f"action NOT IN {OWN_ACTIONS}"
# The progress of a change that was taken back must not pass for a later one's.
_LAST_IDS = "SELECT (SELECT max(id) FROM changes), (SELECT max(change) FROM progress)"
_OLDEST = "SELECT time FROM changes ORDER BY id LIMIT 1"
_UNSETTLED = f"""SELECT {SHORT_COLUMNS}, plan, CAST(pack AS BLOB) FROM changes
                 WHERE id > ? AND action != '{RESCUE}' ORDER BY id DESC LIMIT 1"""
_INTO_CHANGES = "INTO changes VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)"

# A larger row would gain too little from a batch to be worth writing twice.
_SMALL_BYTES = CAPACITY // 8


class Journal:
    """Small changes wait in the intake until it is full, or until somebody looks for a row.

    A look takes the lock for that, unless this thread holds it through this journal. What changes
    a row reaches only the table. Approved changes never wait, so SQL alone finds all of those.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.lock = WorkspaceLock(store)
        self._intake = Intake(store, self.lock)
        self._last_waiting: tuple[int, Position] | None = None
        """The id and place of the last record in the intake, as of this holding of the lock."""
        self._written: Store | Intake = store

    def close(self) -> None:
        self.lock.close()
        self._intake.close()

    def add(self, row: Row, plan: str, pack: Pack, *, durable: bool) -> None:
        """The mark must be busy."""
        if row.size <= _SMALL_BYTES and isinstance(pack, bytes) and not (row.approved or row.note):
            record = to_record(row, plan, pack, durable)
            if (place := self._intake.append(record)) is None:
                self.empty_intake()
                place = self._intake.append(record)
            if place is not None:
                self._last_waiting, self._written = (row.id, place), self._intake
                return
        self.insert(row, plan, pack)

    def insert(self, row: Row, plan: str, pack: Pack) -> None:
        """Add straight to the table, as a change must that is part of a transaction."""
        columns = to_columns(row, plan, pack if isinstance(pack, bytes) else b"")
        self.store.execute(f"INSERT {_INTO_CHANGES}", columns)
        self._written = self.store

    def flush(self, *, wait: bool = True) -> None:
        """Get the latest change onto the disk, or only set the disk to work on it."""
        self._written.flush(wait=wait)

    def retract(self, row: Row, *, flush: bool) -> None:
        """Drop the change in hand from the intake, if it is there. That takes no disk space."""
        if self._last_waiting and self._last_waiting[0] == row.id:
            self._intake.cut(self._last_waiting[1], flush=flush)

    def empty_intake(self) -> None:
        """Move the intake into the table. If this is cut short, the next call does it again."""
        if not self.lock.is_mine():
            with self.lock:
                self.empty_intake()
        elif self.lock.mark.intake != START:
            waiting = [from_record(record) for _, record, _ in self._intake.read()]
            durable = any(change.durable for change in waiting)
            with self.store.transaction(flush=durable):
                for row, plan, pack, _ in waiting:
                    columns = to_columns(row, plan, pack)
                    self.store.execute(f"INSERT OR IGNORE {_INTO_CHANGES}", columns)
            self._last_waiting = None
            self._intake.cut(START, flush=durable)

    def scrub(self) -> None:
        """Leave no trace of erased content."""
        self.empty_intake()
        self._intake.scrub()
        self.store.scrub()

    def flip_undone(self, flips: Iterable[int]) -> None:
        """Mark each positive id as undone, and each negated one as in effect."""
        for flip in flips:
            self.store.execute("UPDATE changes SET undone = ? WHERE id = ?", (flip > 0, abs(flip)))

    def remove(self, row: Row) -> None:
        self.store.execute("DELETE FROM changes WHERE id = ?", (row.id,))

    def rewrite(self, row: Row, plan: str, pack: bytes) -> None:
        self.store.execute(
            "UPDATE changes SET plan = ?, pack = ? WHERE id = ?", (plan, pack, row.id)
        )

    def mark_interrupted(self, row: Row, note: str) -> None:
        self.store.execute(
            "UPDATE changes SET action = ?, note = ? WHERE id = ?", (INTERRUPTED, note, row.id)
        )

    def set_progress(self, change: int, reach: int, rewriting: int | None, *, flush: bool) -> None:
        self.store.execute(
            "INSERT OR REPLACE INTO progress VALUES (?,?,?)",
            (change, reach, rewriting),
            flush=flush,
        )

    def progress(self, change: int) -> tuple[int, int | None] | None:
        rows = self.store.query("SELECT reach, rewriting FROM progress WHERE change = ?", (change,))
        return rows[0] if rows else None

    def plan(self, row: Row) -> str:
        for (plan,) in self._query("SELECT plan FROM changes WHERE id = ?", (row.id,)):
            return str(plan)
        raise StoreError(
            f"Change {row.id} has just expired.",
            code="snapshot_lost",
            next_step="`fsguard log` lists the changes that are kept.",
        )

    def pack(self, row: Row) -> Pack:
        if row.spilled:
            return pack_path(self.store, row.token)
        rows = self._query("SELECT CAST(pack AS BLOB) FROM changes WHERE id = ?", (row.id,))
        return bytes(rows[0][0]) if rows else b""

    def last_id(self) -> int:
        """Also points the mark at the intake's true end, which a kill or a power cut can move."""
        ids = [change or 0 for change in self.store.query(_LAST_IDS)[0]]
        waiting = self._find_last_waiting()
        return max(*ids, waiting.row.id if waiting else 0)

    def _find_last_waiting(self) -> Waiting | None:
        start, record, self.lock.mark.intake = [(START, b"", START), *self._intake.read()][-1]
        waiting = from_record(record) if record else None
        self._last_waiting = waiting and (waiting.row.id, start)
        return waiting

    def has_older_than(self, moment: float) -> bool:
        times = [made for (made,) in self.store.query(_OLDEST)]
        times += (from_record(record).row.time for _, record, _ in islice(self._intake.read(), 1))
        return min(times, default=moment) < moment

    def get(self, change: int) -> Row | None:
        return next(iter(self._select("id = ?", (change,), None, 1)), None)

    def unsettled(self, settled: int) -> tuple[Row, str, Pack] | None:
        """Changes go in one at a time, so only the latest can be unfinished.

        It is read where it is, since recovery must work on a full disk.
        """
        waiting = self._find_last_waiting()
        found = self.store.query(_UNSETTLED, (settled,))
        if waiting and waiting.row.id > (found[0][0] if found else settled):
            return waiting[:3]
        for *short, plan, inline in found:
            if (row := from_columns(short)).action != INTERRUPTED:
                return row, plan, pack_path(self.store, row.token) if row.spilled else inline
        return None

    def newest(
        self, session: str | None = None, limit: int | None = None, before: int | None = None
    ) -> list[Row]:
        if before is None:
            return self._select("1", (), session, limit)
        return self._select("id < ?", (before,), session, limit)

    def undoable(self, session: str | None, limit: int | None) -> list[Row]:
        return self._select(f"NOT undone AND {_IS_WORK}", (), session, limit)

    def redoable(self, session: str | None) -> list[Row]:
        return self._select(f"action = '{UNDO}' AND NOT undone", (), session, 1)

    def _select(
        self, test: str, values: tuple[object, ...], session: str | None, limit: int | None
    ) -> list[Row]:
        if session is not None:
            test, values = f"{test} AND session = ?", (*values, session)
        sql = f"SELECT {SHORT_COLUMNS} FROM changes WHERE {test} ORDER BY id DESC LIMIT ?"
        return list(map(from_columns, self._query(sql, (*values, -1 if limit is None else limit))))

    def _query(self, sql: str, values: tuple[object, ...]) -> list[Any]:
        self.empty_intake()
        return self.store.query(sql, values)

    def size_of_last_day(self) -> int:
        sql = "SELECT total(size) FROM changes WHERE time > ?"
        return int(self._query(sql, (time.time() - 86_400,))[0][0])

    def drop_unused_packs(self) -> None:
        """Delete the pack files that no change refers to."""
        used = {
            token for (token,) in self.store.query("SELECT token FROM changes WHERE spilled > 0")
        }
        with self.store.failing(), suppress(FileNotFoundError):
            for token in set(os.listdir(self.store.file("packs"))) - used:
                os.unlink(pack_path(self.store, token))
