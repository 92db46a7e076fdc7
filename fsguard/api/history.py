"""Looking at past changes, and choosing which to take back."""

from __future__ import annotations

from fsguard.errors import GuardError
from fsguard.receipts import Change
from fsguard.settings.session import checked_name as checked_name
from fsguard.staging.draft import Draft
from fsguard.staging.ledger import Ledger
from fsguard.staging.looking import look
from fsguard.staging.steps import Step, same_content
from fsguard.store.rows import Row

_LARGEST_ID = (1 << 63) - 1


def describe(row: Row) -> Change:
    flags = bool(row.undone), bool(row.approved)
    return Change(row.id, row.time, row.session, row.action, row.paths, *flags, row.note)


def find(ledger: Ledger, change: int | str) -> Row:
    text = str(change)
    valid = text.isdecimal() and len(text) < 20 and int(text) <= _LARGEST_ID
    row = ledger.journal.get(int(text)) if valid else None
    if row is None:
        raise GuardError(
            f"There is no change {text!r}; it may have expired.",
            code="no_such_change",
            next_step="`fsguard log` lists those that are kept.",
        )
    return row


def to_undo(ledger: Ledger, change: int | str | None, session: str | None) -> list[Row]:
    """One change, all of a session's, or else the latest that is still in effect."""
    if change is None:
        limit = 1 if session is None else None
        return some(ledger.journal.undoable(session or ledger.session, limit), "undo")
    return [find(ledger, change)]


def some(rows: list[Row], verb: str) -> list[Row]:
    if not rows:
        raise nothing_to(verb)
    return rows


def nothing_to(verb: str) -> GuardError:
    return GuardError(
        f"There is nothing to {verb}.",
        code=f"nothing_to_{verb}",
        next_step="`fsguard log` lists the changes that are kept.",
    )


def diff(ledger: Ledger, row: Row, draft: Draft) -> str:
    from fsguard.staging.showing import show_steps

    steps = ledger.load(row).plan.steps
    return show_steps((_with_new_content(step, draft) for step in steps), ledger.roots)


def _with_new_content(step: Step, draft: Draft) -> Step:
    """Large new content is not stored, but the file may still hold it."""
    after = step.after
    if step.origin or after is None or after.kind != "file" or after.content is not None:
        return step
    draft.folders.trim()
    found = look(draft.folders, step.path) if draft.roots.contains(step.path) else None
    if found is None or not same_content(found, after):
        return step
    return step._replace(after=after._replace(content=found.content))
