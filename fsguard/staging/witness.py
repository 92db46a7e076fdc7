"""Puts into the journal a change that somebody else has made, so that undo can take it back."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator

from fsguard.fs import syscalls
from fsguard.staging.draft import Draft
from fsguard.staging.ledger import Ledger
from fsguard.staging.plans import Plan
from fsguard.staging.snapshot import Snapshot
from fsguard.staging.steps import Entry, Step, is_folder, same_content
from fsguard.store import retention
from fsguard.store.journal import Journal, Row
from fsguard.store.lock import WorkspaceLock
from fsguard.store.packs import INLINE_BYTES, Pack


def steps_since(snapshot: Snapshot, trees: Iterable[str], draft: Draft) -> list[Step]:
    """From the snapshot to what is on the disk. Whatever is below `trees` counts as new."""
    before = dict(snapshot)
    for tree in trees:
        for path, _ in draft.below(tree):
            before.setdefault(path, None)
    steps = [step for path in sorted(before) for step in _steps(path, before[path], draft)]
    removals = [step for step in reversed(steps) if step.after is None]
    return removals + [step for step in steps if step.after is not None]


def _steps(path: str, old: Entry | None, draft: Draft) -> Iterator[Step]:
    # No FIFO or device can be put back, and none is ever removed.
    old, new = (e if e and e.kind != "special" else None for e in (old, draft.on_disk(path)))
    if new and new.size > INLINE_BYTES:
        new = new._replace(content=None)
    if old and new and is_folder(old) != is_folder(new):
        yield from (Step(path, old, None), Step(path, None, new))
    elif not same_content(old, new) or (old and new and old.metadata != new.metadata):
        yield Step(path, old, new)


def settle(ledger: Ledger) -> None:
    """Run recovery if a change was interrupted. The caller holds the lock."""
    if ledger.lock.mark.busy or ledger.lock.mark.settled < ledger.journal.last_id():
        from fsguard.staging.recovery import recover

        if report := recover(ledger):
            print(f"fsguard: {report}", file=sys.stderr)


def record(ledger: Ledger, action: str, plan: Plan, draft: Draft, *, approved: bool) -> int:
    """Returns the change's id. The caller holds the lock."""
    settle(ledger)
    ledger.journal = _SettledJournal(ledger.journal, ledger.lock)
    change = ledger.add(action, plan, draft.folders, approved=approved).row.id
    ledger.lock.set(False, change, retention.measure(ledger.store))
    return change


class _SettledJournal(Journal):
    """Marks each change as settled, on the disk, before its row exists.

    Recovery would otherwise take the row for an unfinished commit, and might roll it back.
    """

    def __init__(self, journal: Journal, lock: WorkspaceLock) -> None:
        super().__init__(journal.store)
        self._lock = lock

    def add(self, row: Row, pack: Pack, *, flush: bool) -> None:
        _, settled, used = self._lock.mark
        self._lock.set(False, row.id, used + row.size, flush=True)
        if not settled:
            syscalls.flush_named(self.store.folder)  # The lock file's own name may be new.
        super().add(row, pack, flush=flush)
