"""A change as the store keeps it: steps as JSON, content in a pack. See docs/store.md."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from fsguard.errors import StoreError
from fsguard.fs.metadata import Metadata
from fsguard.fs.roots import Roots
from fsguard.staging.steps import Entry, Step
from fsguard.store.packs import Extent, Pack

Offsets = dict[str, int]
"""Where in the pack the content with each digest starts."""

_encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Plan(NamedTuple):
    steps: Sequence[Step]

    flips: Sequence[int] = ()
    """The changes that this one marks as undone, or as in effect again."""

    roots: Sequence[str] = ()
    """The extra roots in use, which recovery needs whatever its own guard was given."""


def encode(plan: Plan, offsets: Offsets, roots: Roots) -> str:
    show = roots.display
    steps = [
        (show(path), _flat(before, offsets), _flat(after, offsets), origin and show(origin))
        for path, before, after, origin in plan.steps
    ]
    return _encode_json((steps, plan.flips, plan.roots))


def _flat(entry: Entry | None, offsets: Offsets) -> tuple[object, ...] | None:
    if entry is None:
        return None
    mode, owner, attributes = entry.metadata
    named = attributes and [(name, value.hex()) for name, value in attributes]
    offset = offsets.get(entry.digest) if entry.kind == "file" else None
    kind, digest, size, _, _, _, executable, modified = entry
    return (kind, digest, size, offset, mode, owner, named, executable, modified)


def decode(text: str | bytes, pack: Pack, roots: Roots) -> Plan:
    real = roots.absolute
    try:
        steps, flips, extra_roots = json.loads(text)
        return Plan(
            [
                Step(real(path), _entry(before, pack), _entry(after, pack), origin and real(origin))
                for path, before, after, origin in steps
            ],
            flips,
            extra_roots,
        )
    except (ValueError, TypeError, AttributeError) as error:
        raise StoreError(
            "The record of a change is corrupt.",
            code="store_corrupt",
            next_step="Run `fsguard doctor` to find the store, and move it aside.",
        ) from error


def _entry(flat: list[Any] | None, pack: Pack) -> Entry | None:
    if flat is None:
        return None
    kind, digest, size, offset, mode, owner, named, executable, modified = flat
    attributes = None if named is None else tuple((k, bytes.fromhex(v)) for k, v in named)
    metadata = Metadata(mode, owner and tuple(owner), attributes)
    content = None if offset is None else Extent(pack, offset, size)
    return Entry(kind, digest, size, metadata, content, 0, executable, modified)


def fill_pack(
    files: Iterable[tuple[str, Entry]], add: Callable[[str, Entry], object], start: int = 0
) -> Offsets:
    """Hand each distinct content to `add`, and return where each one starts."""
    offsets: Offsets = {}
    for path, entry in files:
        if entry.digest not in offsets:
            offsets[entry.digest] = start
            add(path, entry)
            start += entry.size
    return offsets
