"""Puts into the journal a change that somebody else has made, so that undo can take it back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from fsguard.staging.draft import Draft
from fsguard.staging.ledger import Ledger
from fsguard.staging.plans import Plan
from fsguard.staging.settling import settle
from fsguard.staging.snapshot import Snapshot
from fsguard.staging.steps import Entry, Step, is_folder, same_content
from fsguard.store import retention
from fsguard.store.packs import INLINE_BYTES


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


def record(ledger: Ledger, action: str, plan: Plan, draft: Draft, *, approved: bool) -> int:
    """Returns the change's id. The caller holds the lock."""
    settle(ledger)
    change = _settled_id(ledger)
    ledger.add(action, plan, draft.folders, approved=approved, change=change)
    ledger.flush()
    ledger.lock.set(False, change, retention.measure(ledger.store))
    return change


def _settled_id(ledger: Ledger) -> int:
    """Mark an id as settled before its row exists, or recovery might roll that change back."""
    change = ledger.next_id()
    ledger.lock.set(True, change, ledger.lock.mark.used, flush=True)
    return change
