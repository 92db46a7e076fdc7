"""Removing things from the store."""

from __future__ import annotations

from fsguard.api.pipeline import Pipeline
from fsguard.fs.paths import StrPath
from fsguard.staging import purge as purging
from fsguard.staging.draft import Draft
from fsguard.store import host_calls
from fsguard.store.requests import expire, purge_requests


def collect_garbage(pipeline: Pipeline, quota: int | None, days: float | None) -> int:
    store, settings = pipeline.gate.store, pipeline.gate.settings
    with pipeline.ledger.lock:
        pipeline.recover()
        expire(store)
        host_calls.expire(store, settings.quota_bytes // 4)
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
        names, erased = purging.purge(pipeline.ledger, paths)
        for name in names:
            purge_requests(store, name)
        host_calls.purge(store, pipeline.roots, names)
        store.scrub()
    return erased
