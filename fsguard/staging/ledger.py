"""Writes changes into the journal, with their snapshots, and settles them there."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fsguard.fs.folders import Folders
from fsguard.fs.roots import Roots
from fsguard.staging import plans
from fsguard.staging.looking import LiveFile
from fsguard.staging.plans import Plan
from fsguard.staging.steps import Entry, Step, main_paths, rounds
from fsguard.store.database import Store
from fsguard.store.journal import RESCUE, Journal
from fsguard.store.packs import INLINE_BYTES, Extent, Pack, make_pack
from fsguard.store.rows import Row
from fsguard.text import printable

# New content is for `diff` alone, so one change keeps only this much, and this part of the quota.
_NEW_CONTENT_BYTES = 8 << 20
_NEW_CONTENT_SHARE = 16
# And none for a change of more steps, such as an install, whose diff reads the workspace instead.
_NEW_CONTENT_STEPS = 5000
# The most that a row wastes of its pages.
_ROW_SLACK = 4096


class Record(NamedTuple):
    """A change that is in the journal. Its content no longer depends on the workspace."""

    row: Row
    plan: Plan
    rounds: list[range]


class Ledger:
    """Its caller holds `lock`."""

    def __init__(self, store: Store, roots: Roots, session: str | None, *, durable: bool) -> None:
        self.store = store
        self.roots = roots
        self.session = session
        self.durable = durable
        self.journal = Journal(store)
        self.lock = self.journal.lock
        self.quota = float("inf")
        self.last_id = 0
        """The highest id in use, if the mark does not show it yet."""

    def begin(self, action: str, plan: Plan, folders: Folders, *, approved: bool = False) -> Record:
        """Record a change and its old content. After this, recovery answers for it.

        Touch the workspace only after `flush`.
        """
        mark = self.lock.mark
        self.lock.set(True, mark.settled, mark.used)
        record = self.add(action, plan, folders, approved=approved)
        if self.durable:
            self.journal.flush(wait=False)
        return record

    def flush(self) -> None:
        """Wait until what has been added is on the disk."""
        if self.durable:
            self.journal.flush()

    def add(
        self,
        action: str,
        plan: Plan,
        folders: Folders,
        *,
        approved: bool = False,
        note: str = "",
        change: int = 0,
    ) -> Record:
        token = os.urandom(8).hex()
        layout = plans.Layout(_files_to_keep(plan.steps, self.quota))
        content = layout.content(self.roots, None if action == RESCUE else folders)
        pack = make_pack(self.store, token, content, layout.size, flush=self.durable)
        text = plans.encode(plan, layout.offsets, self.roots)
        self.last_id = change = change or self.next_id()
        paths = tuple(map(self.roots.display, main_paths(plan.steps)))
        size = sum(map(len, paths)) + len(text) + layout.size
        spilled = layout.size if isinstance(pack, str) else 0
        row = Row(
            change,
            time.time(),
            self.session,
            action,
            token,
            approved,
            False,
            size,
            spilled,
            note,
            paths,
        )
        record = Record(row, _from_pack(plan, pack, layout.offsets), rounds(plan.steps))
        if plan.flips or len(record.rounds) > 1:
            self.journal.empty_intake()  # The rows to flip may wait there.
            with self.store.transaction():
                self.journal.insert(row, text, pack)
                self.journal.flip_undone(plan.flips)
                self.set_progress(record, record.rounds[0].stop)
        else:
            self.journal.add(row, text, pack, durable=self.durable)
        return record

    def next_id(self) -> int:
        return max(self.last_id, self.lock.mark.settled) + 1

    def load(self, row: Row) -> Record:
        return self.decode(row, self.journal.plan(row), self.journal.pack(row))

    def decode(self, row: Row, text: str, pack: Pack) -> Record:
        plan = plans.decode(text, pack, self.roots)
        return Record(row, plan, rounds(plan.steps))

    def set_progress(self, record: Record, reach: int, rewriting: int | None = None) -> None:
        """Steps from `reach` on have not begun. Step `rewriting` may be half written."""
        self.journal.set_progress(record.row.id, reach, rewriting, flush=self.durable)

    def rescue(self, step: Step, folders: Folders) -> int:
        """Keep somebody's file that a race displaced, as a change that `undo` takes back."""
        note = f"A save of {printable(self.roots.display(step.path))} raced with another change."
        record = self.add(RESCUE, Plan([step]), folders, note=note)
        self.flush()
        return record.row.id

    def withdraw(self, record: Record, note: str) -> None:
        """Strike out a change that was taken back. With a note, its snapshots stay."""
        if note:
            self.journal.empty_intake()
        else:
            self.journal.retract(record.row, flush=self.durable)
        with self.store.transaction(flush=self.durable):
            self.journal.flip_undone(-flip for flip in record.plan.flips)
            if note:
                self.journal.mark_interrupted(record.row, note)
            else:
                self.journal.remove(record.row)
        if record.row.spilled:
            self.journal.drop_unused_packs()

    def settle(self, record: Record) -> None:
        mark = self.lock.mark
        # Recovery can tell by looking whether one step has happened. After several, a lost mark
        # and a person's edit would make a finished change look half done.
        flush = self.durable and len(record.plan.steps) > 1
        used = mark.used + record.row.size + _ROW_SLACK
        self.lock.set(False, max(self.last_id, mark.settled), used, flush=flush)


def _files_to_keep(steps: Sequence[Step], quota: float) -> Iterator[tuple[str, Entry]]:
    allowance = min(_NEW_CONTENT_BYTES, quota / _NEW_CONTENT_SHARE)
    allowance = allowance if len(steps) <= _NEW_CONTENT_STEPS else 0
    for path, before, after, origin in steps:
        if before is not None and before.kind == "file":
            yield path, before
        if after is None or after.kind != "file" or origin is not None:
            continue
        # Content that comes from the workspace may be gone by the time it is staged.
        if isinstance(after.content, LiveFile) or after.size <= min(allowance, INLINE_BYTES):
            allowance -= after.size
            yield path, after


def _from_pack(plan: Plan, pack: Pack, offsets: plans.Offsets) -> Plan:
    """Point content that was read from the workspace at its snapshot."""

    def moved(entry: Entry | None) -> Entry | None:
        if entry is None or not isinstance(entry.content, LiveFile):
            return entry
        return entry._replace(content=Extent(pack, offsets[entry.digest], entry.size))

    for _, old, new, _ in plan.steps:
        if (old and isinstance(old.content, LiveFile)) or (
            new and isinstance(new.content, LiveFile)
        ):
            steps = [s._replace(before=moved(s.before), after=moved(s.after)) for s in plan.steps]
            return plan._replace(steps=steps)
    return plan
