"""Removing things from the store."""

from __future__ import annotations

from fsguard.api.pipeline import Pipeline
from fsguard.fs.paths import StrPath
from fsguard.sandbox import runs
from fsguard.staging import purge as purging
from fsguard.staging.draft import Draft
from fsguard.staging.saved import holds_any
from fsguard.store import host_calls, requests
from fsguard.store.baseline import purge_baseline


def collect_garbage(pipeline: Pipeline, quota: int | None, days: float | None) -> int:
    store, settings = pipeline.gate.store, pipeline.gate.settings
    with pipeline.ledger.lock:
        pipeline.recover()
        requests.expire(store)
        host_calls.expire(store, settings.quota_bytes // 4)
        runs.sweep(store)
        pipeline.expire_abandoned()
        return pipeline.trim(
            settings.quota_bytes if quota is None else quota,
            settings.retention_days if days is None else days,
        )


def purge(pipeline: Pipeline, draft: Draft, path: StrPath) -> int:
    store = pipeline.gate.store
    # A link stands for its target too, which is where writes to it went.
    paths = {draft.resolve(path, follow=follow).path for follow in (False, True)}
    with pipeline.ledger.lock:
        pipeline.recover()
        names, digests, erased = purging.purge(pipeline.ledger, paths)
        for name in names:
            requests.purge_requests(store, name)
        for request in requests.listing(store):
            if requests.has_change(store, request.id):
                with requests.lent_change(store, request.id) as change:
                    if holds_any(change, digests):
                        requests.erase(store, request.id)
        runs.erase_all(store)  # Any command's kept work may hold a copy.
        purge_baseline(store, names)
        host_calls.purge(store, pipeline.roots, names)
        pipeline.ledger.journal.scrub()
    return erased
