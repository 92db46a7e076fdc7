"""After a host's call: record what it changed. No settings are read, as it may have broken them."""

from __future__ import annotations

import json
from contextlib import ExitStack, closing, suppress
from typing import Any

from fsguard.errors import ConfigError
from fsguard.fs.paths import StrPath
from fsguard.fs.roots import Roots
from fsguard.hosts.payloads import HostCall
from fsguard.staging import plans, witness
from fsguard.staging.draft import Draft
from fsguard.staging.ledger import Ledger
from fsguard.store import host_calls, retention
from fsguard.store.database import Store
from fsguard.text import listed


def conclude(root: StrPath, call: HostCall, state_dir: StrPath | None) -> str | None:
    """Returns what the person and the model should be told, if anything."""
    with ExitStack() as opened:
        roots = opened.enter_context(closing(Roots(root)))
        store = opened.enter_context(closing(Store(roots, state_dir)))
        if (held := host_calls.find(store, call.key)) is None:
            return None
        ledger = Ledger(store, roots, held.session, durable=True)
        opened.callback(ledger.journal.close)
        details = json.loads(held.details)
        with ledger.lock:
            # The same hook may be installed twice. An edit that failed has changed nothing.
            if host_calls.find(store, call.key) and (held.programs or not call.failed):
                _record(ledger, held, details)
            host_calls.end(store, call.key, held.gap)
        return details["watch"] and _report(roots, details)


def _record(ledger: Ledger, held: host_calls.OpenCall, details: dict[str, Any]) -> None:
    roots, store = ledger.roots, ledger.store
    plan = plans.decode(held.plan, host_calls.pack_path(store, held.key), roots)
    for path in plan.roots:
        with suppress(ConfigError):
            roots.add(path, writable=True)
    snapshot = {step.path: step.before for step in plan.steps if roots.contains(step.path)}
    draft = Draft(roots)
    with draft.folders:
        steps = witness.steps_since(snapshot, details["trees"], draft)
        if not steps:
            return
        action, approved = "shell" if held.programs else "edit", bool(details["approved"])
        change = witness.record(
            ledger, action, plan._replace(steps=steps), draft, approved=approved
        )
    quota, days = details["limits"]
    journal = ledger.journal
    if ledger.lock.mark.used > retention.usable(quota) or retention.has_expired(journal, days):
        retention.trim(journal, quota, days, keep=change)


def _report(roots: Roots, details: dict[str, Any]) -> str | None:
    from fsguard.hosts.tripwire import changed_since

    changed = sorted(changed_since(details["watch"], roots) - set(details["approved"]))
    if not changed:
        return None
    return (
        f"Protected files changed while this command ran: {listed([*map(roots.display, changed)])}."
        " The hook saw no approval for that, so a person should look at them."
    )
