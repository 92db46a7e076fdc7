"""Drafts steps that were recorded earlier: an undo, or a change that waited for approval."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from fsguard.errors import ConflictError
from fsguard.fs.metadata import Metadata
from fsguard.fs.paths import ancestors
from fsguard.staging.draft import Draft
from fsguard.staging.ledger import Record
from fsguard.staging.steps import Entry, Step, same_content
from fsguard.store.packs import lost_snapshot
from fsguard.text import listed


def undo(draft: Draft, records: Sequence[Record], *, skip_conflicts: bool) -> None:
    """Take back changes, given newest first."""
    steps = [step.inverse() for record in records for step in reversed(record.plan.steps)]
    replay(draft, steps, skip_conflicts=skip_conflicts)
    for record in records:
        draft.flips += (record.row.id, *record.plan.flips)


def replay(draft: Draft, steps: Iterable[Step], *, skip_conflicts: bool = False) -> None:
    """Draft each step whose path still holds what the step starts from."""
    conflicts: dict[str, None] = {}
    for step in steps:
        draft.named.update(dict.fromkeys(step.ends, ()))
        if any(end in conflicts for end in step.ends) or not _replay_step(draft, step):
            conflicts.update(dict.fromkeys(step.ends))
    shown = list(map(draft.roots.display, conflicts))
    if shown and not skip_conflicts:
        raise ConflictError(
            f"Somebody has changed {listed(shown)} since, and that work would be lost.",
            path=shown[0],
            next_step="Undo the later change first, or skip conflicts to leave these alone.",
        )
    draft.skipped += conflicts


def _replay_step(draft: Draft, step: Step) -> bool:
    path, before, after, origin = step
    if origin is not None:
        fits = after is not None and draft.kind(origin) == after.kind and _has_room(draft, path)
        if fits:
            draft.move(origin, path)
        return fits
    if after is not None and after.kind == "file" and after.content is None:
        raise lost_snapshot(draft.roots.display(path))
    found = draft.entry(path)
    if not same_content(found, before):
        return same_content(found, after)
    if found is None:
        if fits := _has_room(draft, path):
            draft.put(path, after)
        return fits
    if after is None and found.kind == "folder" and draft.listing(path):
        draft.skipped.append(path)  # It holds somebody's later files, and may stay with them.
    elif before is None or after is None or after.kind != found.kind:
        draft.put(path, after)
    elif (metadata := _merge(found, before, after)) is None:
        return False
    else:
        draft.put(path, after._replace(metadata=metadata))
    return True


def _has_room(draft: Draft, path: str) -> bool:
    """Whether `path` is free, with nothing but folders above it."""
    if not draft.is_free(path):
        return False
    return next(filter(None, map(draft.kind, ancestors(path)))) == "folder"


def _merge(found: Entry, before: Entry, after: Entry) -> Metadata | None:
    """Change only the metadata that the step changes. None if somebody has changed that too."""
    merged = []
    for now, old, new in zip(found.metadata, before.metadata, after.metadata, strict=True):
        if old == new or new is None:
            merged.append(now)
        elif now is None or old is None or now in (old, new):
            merged.append(new)
        else:
            return None
    return Metadata._make(merged)
