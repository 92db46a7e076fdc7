"""What some paths held before somebody else changes them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from fsguard.fs.roots import Roots
from fsguard.staging import plans
from fsguard.staging.looking import content_of
from fsguard.staging.plans import Plan
from fsguard.staging.steps import Entry, Step

Snapshot = Mapping[str, Entry | None]


def encode(snapshot: Snapshot, roots: Roots) -> tuple[str, Iterator[bytes]]:
    """The snapshot as a plan whose steps have no end yet, and the pack that goes with it."""
    files = [(path, entry) for path, entry in snapshot.items() if entry and entry.kind == "file"]
    kept: list[Iterator[bytes]] = []
    offsets = plans.fill_pack(
        files, lambda path, entry: kept.append(content_of(entry, roots.display(path)))
    )
    steps = [Step(path, entry, None) for path, entry in snapshot.items()]
    extra = [root.path for root in roots.all[1:] if root.writable]
    text = plans.encode(Plan(steps, (), extra), offsets, roots)
    return text, (chunk for content in kept for chunk in content)
