"""Puts drifted files back as the baseline has them, through a guard."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fsguard.audit.checkout import Checkout
from fsguard.audit.tracking import Drift
from fsguard.audit.versions import content
from fsguard.errors import GuardError, os_failure
from fsguard.fs.paths import ancestors, is_within
from fsguard.fs.walker import checked_text, resolve
from fsguard.receipts import Receipt
from fsguard.store.packs import lost_snapshot

if TYPE_CHECKING:
    from fsguard.api.transaction import Transaction
    from fsguard.guard import Guard


def select(checkout: Checkout, drifts: Sequence[Drift], typed: Sequence[str]) -> list[Drift]:
    """The drift at or under each of these paths."""
    chosen: dict[str, Drift] = {}
    for text in typed:
        path = checkout.roots.absolute(checked_text(text).removeprefix("./").rstrip("/") or ".")
        found = [drift for drift in drifts if is_within(drift.path, path)]
        if not found:
            path = resolve(checkout.roots, text, checkout.folders.probe, follow=False).path
            found = [drift for drift in drifts if is_within(drift.path, path)]
        if not found:
            raise GuardError(
                f"{text} has not drifted from the baseline.",
                code="no_drift",
                path=text,
                next_step="`fsguard audit` lists what has.",
            )
        chosen |= {drift.path: drift for drift in found}
    return list(chosen.values())


def restore(
    checkout: Checkout, guard: Guard, chosen: Sequence[Drift], drifts: Sequence[Drift]
) -> Receipt:
    """One transaction, which asks like any other change to a protected path."""
    above = {folder for drift in chosen for folder in ancestors(drift.path)}
    # A link that has taken a folder's place would send the file elsewhere.
    in_the_way = [drift for drift in drifts if drift.path in above and drift.after]
    todo = sorted({drift.path: drift for drift in (*in_the_way, *chosen)}.items())
    with guard.transaction("restore") as tx:
        removed = set()
        for path, (_, before, after, _) in todo:
            if after and not (before and before.kind == after.kind == "file"):
                tx.remove(path, expect=after.digest if after.kind == "file" else None)
                removed.add(path)
        for _, drift in todo:
            if drift.before:
                _clear_way(checkout, tx, drift, removed)
                _put_back(tx, drift, checkout.show(drift.path))
    return tx.receipt


def _clear_way(checkout: Checkout, tx: Transaction, drift: Drift, removed: set[str]) -> None:
    path = drift.path
    if removed.intersection((path, *ancestors(path))):
        return
    if resolve(checkout.roots, path, checkout.folders.probe, follow=False).path != path:
        raise GuardError(
            f"A folder above {checkout.show(path)} has become a link.",
            code="link_in_the_way",
            path=checkout.show(path),
            next_step="Remove that link, then restore again.",
        )
    try:
        if drift.after is None and checkout.folders.status(path):
            tx.remove(path, recursive=True)
    except OSError as error:
        raise os_failure(error.errno, checkout.show(path)) from error


def _put_back(tx: Transaction, drift: Drift, shown: str) -> None:
    path, before, after, _ = drift
    assert before
    if before.kind == "link":
        tx.symlink(path, before.digest)
        return
    data = content(after if after and after.digest == before.digest else before)
    if data is None:
        raise lost_snapshot(shown)
    tx.write(path, data, expect=after.digest if after and after.kind == "file" else None)
    mode = before.metadata.mode
    tx.chmod(path, (0o755 if before.executable else 0o644) if mode is None else mode)
