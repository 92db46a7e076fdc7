"""Runs recovery where it is needed, which is seldom enough to leave its import until then."""

from __future__ import annotations

import sys

from fsguard.staging.ledger import Ledger

_LOST = "A power cut or damage to the store has lost the latest changes from the history."


def settle(ledger: Ledger) -> str:
    """Deal with what a dead process left, and say so. The caller holds the lock."""
    mark = ledger.lock.mark
    marked_end = mark.intake
    ledger.last_id = ledger.journal.last_id()
    if not mark.busy and mark.settled >= ledger.last_id and mark.intake == marked_end:
        return ""
    from fsguard.staging.recovery import recover

    # A busy mark may be ahead of the intake because its holder died while emptying it.
    lost = _LOST if mark.intake[0] < marked_end[0] and not mark.busy else ""
    if report := f"{lost} {recover(ledger)}".strip():
        print(f"fsguard: {report}", file=sys.stderr)
    return report
