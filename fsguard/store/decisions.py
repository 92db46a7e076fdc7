"""The decision log. The schema's trigger keeps it bounded."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from fsguard.store.database import Store
from fsguard.text import printable

if TYPE_CHECKING:
    from fsguard.policy.calls import Decision

MAX_TEXT = 300

_INSERT = "INSERT INTO decisions (time, session, tool, subject, behavior, reason_kind, capability"
_ROUTINE = _INSERT + ") VALUES (?, ?, ?, ?, 'allow', 'mode', ?)"
_FULL = _INSERT + ", reason, immune, source, answered_by, saved) VALUES (?,?,?,?,?,?,?,?,?,?,?,?)"
_COLUMNS = (
    *("id", "time", "session", "tool", "subject", "behavior", "reason_kind", "capability"),
    *("reason", "immune", "source", "answered_by", "saved"),
)


def record(store: Store, session: str | None, tool: str, subject: str, decision: Decision) -> None:
    start = (time.time(), session, printable(tool[:MAX_TEXT]), printable(subject[:MAX_TEXT]))
    reason, source, answerer = decision.reason, decision.source, decision.answered_by
    # sqlite3 binds an exact str several times faster than a member of a StrEnum.
    if reason.kind == "mode":
        store.execute(_ROUTINE, (*start, str(decision.capability)))
        return
    outcome = (str(decision.behavior), reason.kind, str(decision.capability))
    why = (
        printable(_own_words(decision)[:MAX_TEXT]),
        decision.immune,
        source,
        answerer,
        decision.saved,
    )
    store.execute(_FULL, (*start, *outcome, *why))


def _own_words(decision: Decision) -> str:
    """The reason, without what a check, a hook or a person said: that can quote the content."""
    reason = decision.reason
    first = reason.inner or reason
    if first.kind == "tool_check":
        return "The tool's own check objected." if reason.inner else "The tool's own check decided."
    return first.message if reason.kind == "answer" else reason.message


def search(
    store: Store,
    *,
    limit: int = -1,
    since: float = 0,
    subject: str = "",
    **equal: str | None,
) -> list[dict[str, Any]]:
    """The latest decisions that fit, newest first. `equal` maps columns to wanted values."""
    if not store.exists:
        return []
    wanted = {name: printable(value) for name in _COLUMNS if (value := equal.get(name))}
    rows = store.query(
        f"SELECT {', '.join(_COLUMNS)} FROM decisions WHERE time >= ? AND instr(subject, ?)"
        + "".join(f" AND {name} = ?" for name in wanted)
        + " ORDER BY id DESC LIMIT ?",
        (since, printable(subject), *wanted.values(), limit),
    )
    found = [dict(zip(_COLUMNS, row, strict=True)) for row in rows]
    for entry in found:
        entry["reason"] = entry["reason"] or "The mode allows it."
        entry["immune"] = bool(entry["immune"])
        entry["saved"] = None if entry["saved"] is None else bool(entry["saved"])
    return found
