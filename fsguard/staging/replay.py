"""Drafts steps that were recorded earlier: an undo, or a change that waited for approval."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from fsguard.errors import ConflictError, GuardError
from fsguard.fs.metadata import Metadata
from fsguard.fs.paths import ancestors
from fsguard.staging.draft import Draft
from fsguard.staging.ledger import Ledger
from fsguard.staging.steps import Entry, Step, same_content, with_mode
from fsguard.store.packs import lost_snapshot
from fsguard.store.rows import Row
from fsguard.text import listed


def undo(draft: Draft, ledger: Ledger, rows: Sequence[Row], *, skip_conflicts: bool) -> None:
    """Take back changes, given newest first. Of one undone before, whatever was skipped then."""
    plans = [ledger.load(row).plan for row in rows]
    steps = [step.inverse() for plan in plans for step in reversed(plan.steps)]
    replay(draft, steps, skip_conflicts=skip_conflicts)
    if rows[0].undone and not draft.steps:
        raise GuardError(
            f"Change {rows[0].id} is undone already.",
            code="already_undone",
            next_step="`fsguard redo` takes the latest undo back.",
        )
    draft.flips += (row.id for row in rows if not row.undone)
    for flip in (flip for plan in plans for flip in plan.flips):
        if (row := ledger.journal.get(abs(flip))) and row.undone == (flip > 0):
            draft.flips.append(-flip)


def replay(draft: Draft, steps: Iterable[Step], *, skip_conflicts: bool = False) -> None:
    """Draft each step whose path still holds what the step starts from."""
    draft.is_replay = True
    conflicts: dict[str, None] = {}
    for step in steps:
        for end in step.ends:
            draft.just_named[end] = draft.named[end] = ()
        after = step.after
        lost = (
            not step.origin and after is not None and after.kind == "file" and after.content is None
        )
        if lost and not skip_conflicts:
            raise lost_snapshot(draft.roots.display(step.path))
        if lost or any(end in conflicts for end in step.ends) or not _replay_step(draft, step):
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
        fits = after is not None and _still_holds(draft, origin, after) and _has_room(draft, path)
        if fits:
            draft.move(origin, path)
        return fits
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


def _still_holds(draft: Draft, path: str, moved: Entry) -> bool:
    return (
        same_content(draft.entry(path), moved) if moved.digest else draft.kind(path) == moved.kind
    )


def _has_room(draft: Draft, path: str) -> bool:
    """Whether `path` is free, with nothing but folders above it."""
    if not draft.is_free(path):
        return False
    return next(filter(None, map(draft.kind, ancestors(path)))) == "folder"


def _merge(found: Entry, before: Entry, after: Entry) -> Metadata | None:
    """Change only the metadata that the step changes. None if somebody has changed that too."""
    merged = []
    if found.kind == "folder" and after.metadata.mode is None and found.metadata.mode is not None:
        # The change made this folder, so next it has to be emptied.
        after = with_mode(after, found.metadata.mode | 0o700)
    for now, old, new in zip(found.metadata, before.metadata, after.metadata, strict=True):
        if old == new or new is None:
            merged.append(now)
        elif now is None or old is None or now in (old, new):
            merged.append(new)
        else:
            return None
    return Metadata._make(merged)
