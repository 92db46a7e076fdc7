"""Finishes or takes back the change that a dead process left."""

from __future__ import annotations

from contextlib import ExitStack, closing, suppress

from fsguard.errors import ConfigError, GuardError
from fsguard.fs.folders import Folders
from fsguard.fs.roots import Roots
from fsguard.staging.ledger import Ledger, Record
from fsguard.staging.rollback import Rollback, Stage, has_landed
from fsguard.staging.site import Site
from fsguard.store import retention
from fsguard.text import listed, printable


def recover(ledger: Ledger) -> str:
    """The slow part of `settle`. Returns what a person should know, if anything."""
    journal, mark = ledger.journal, ledger.lock.mark
    # The first mark is flushed before any change, so one that is missing hides no crash.
    unmarked = mark.settled < 0
    stored = None if unmarked else journal.unsettled(mark.settled)
    report = "" if stored is None else _recover_change(ledger, ledger.decode(*stored))
    journal.drop_unused_packs()
    used = retention.measure(ledger.store)
    ledger.lock.set(False, max(ledger.last_id, mark.settled), used, flush=unmarked)
    return report


def _recover_change(ledger: Ledger, record: Record) -> str:
    with ExitStack() as stack:
        roots = stack.enter_context(closing(Roots(ledger.roots.primary)))
        for path in record.plan.roots:
            with suppress(ConfigError):
                roots.add(path, writable=True)
        site = Site(ledger, record, stack.enter_context(Folders(roots)))
        site.reach, site.rewriting = ledger.journal.progress(record.row.id) or (site.reach, None)
        try:
            return _finish_or_take_back(site)
        except OSError as error:
            names = listed(record.row.paths, 5)
            raise GuardError(
                f"Change {record.row.id} ({names}) was interrupted, and cannot be recovered yet: "
                f"{error.strerror}.",
                code="recovery_failed",
                next_step="Remove that cause; every call tries again.",
            ) from error


def _finish_or_take_back(site: Site) -> str:
    record, folders = site.record, site.folders
    begun = [i for i in range(site.reach) if all(map(folders.roots.contains, site.steps[i].ends))]
    rollback = Rollback(site, dict.fromkeys(begun, Stage.UNSURE))
    for index in begun:
        folders.trim()
        rollback.finish_exchanges(index)
    name = f"Change {record.row.id} ({printable(record.row.action)}) was interrupted"
    if len(begun) < len(site.steps) or not has_landed(site):
        return f"{name}, and has been taken back. {rollback.run()}".rstrip()
    for index in begun:
        rollback.discard_spares(index)
        site.touched(site.steps[index].path)
    note = rollback.finish()
    site.ledger.settle(record)
    return f"{name} after it had landed. {note}" if note else ""
