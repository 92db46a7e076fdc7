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

    # A mark that is busy, or older than the last batch, can also point past the intake's end.
    lost = mark.intake[0] < marked_end[0] and not mark.busy and mark.settled > ledger.last_id
    if report := f"{_LOST * lost} {recover(ledger)}".strip():
        print(f"fsguard: {report}", file=sys.stderr)
    return report
