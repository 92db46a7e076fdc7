"""A change as the store keeps it: steps as JSON, content in a pack. See docs/store.md."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple

from fsguard.errors import StoreError
from fsguard.fs.folders import Folders
from fsguard.fs.metadata import Metadata
from fsguard.fs.roots import Roots
from fsguard.staging.looking import content_of
from fsguard.staging.steps import Entry, Step
from fsguard.store.packs import Extent, Pack

Offsets = dict[str, int]
"""Where in the pack the content with each digest starts."""

_encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Plan(NamedTuple):
    steps: Sequence[Step]

    flips: Sequence[int] = ()
    """The ids of changes that this one marks as undone, and negated, as in effect again."""

    roots: Sequence[str] = ()
    """The extra roots in use, which recovery needs whatever its own guard was given."""

    copies: Sequence[tuple[str, str]] = ()
    """Where content went other than by a rename, which `purge` follows."""


def _portable(name: str) -> str:
    """A name as UTF-8 reads its bytes, so that a process in another locale finds the same file."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "surrogateescape")


def _local(name: str) -> str:
    return name if name.isascii() else os.fsdecode(name.encode("utf-8", "surrogateescape"))


def encode(plan: Plan, offsets: Offsets, roots: Roots) -> str:
    """Spliced from parts, since the general encoder is slow over entries."""
    steps, flips, extra_roots, copies = plan
    texts = []
    for path, before, after, origin in steps:
        entries = f"{_entry_text(before, offsets)},{_entry_text(after, offsets)}"
        source = _quoted(roots.display(origin)) if origin else "null"
        texts.append(f"[{_quoted(roots.display(path))},{entries},{source}]")
    rest = "[],[],[]"
    if flips or extra_roots or copies:
        shown = [[_portable(roots.display(end)) for end in ends] for ends in copies]
        rest = _encode_json((flips, list(map(_portable, extra_roots)), shown))[1:-1]
    return f"[[{','.join(texts)}],{rest}]"


def _entry_text(entry: Entry | None, offsets: Offsets) -> str:
    if entry is None:
        return "null"
    kind, digest, size, metadata, _, _, executable, modified = entry
    offset = offsets.get(digest, "null") if kind == "file" else "null"
    rest = f"{_metadata_text(metadata, executable)},{'null' if modified is None else modified}"
    return f'["{kind}",{_quoted(digest)},{size},{offset},{rest}]'


@lru_cache(maxsize=16)
def _metadata_text(metadata: Metadata, executable: bool) -> str:
    mode, owner, attributes = metadata
    named = attributes and [(name, value.hex()) for name, value in attributes]
    return _encode_json((mode, owner, named, executable))[1:-1]


def _quoted(name: str) -> str:
    return encode_basestring_ascii(_portable(name))


def decode(text: str | bytes, pack: Pack, roots: Roots) -> Plan:
    def real(shown: str) -> str:
        return roots.absolute(_local(shown))

    try:
        steps, flips, extra_roots, copies = json.loads(text)
        return Plan(
            [
                Step(real(path), _entry(before, pack), _entry(after, pack), origin and real(origin))
                for path, before, after, origin in steps
            ],
            flips,
            list(map(_local, extra_roots)),
            [(real(source), real(path)) for source, path in copies],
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
    return Entry(kind, _local(digest), size, metadata, content, 0, executable, modified)


class Layout:
    """Files for one pack, each distinct content once."""

    def __init__(self, files: Iterable[tuple[str, Entry]]) -> None:
        self.offsets: Offsets = {}
        self.size = 0
        self._files = []
        for path, entry in files:
            if entry.digest not in self.offsets:
                self.offsets[entry.digest] = self.size
                self.size += entry.size
                self._files.append((path, entry))

    def content(self, roots: Roots, held: Folders | None = None) -> Iterator[bytes]:
        """The pack's bytes. Folders that are `held` for reading it are let go of as needed."""
        for path, entry in self._files:
            if isinstance(entry.content, bytes):
                yield entry.content
            else:
                if held:
                    held.trim()
                yield from content_of(entry, roots.display(path))
