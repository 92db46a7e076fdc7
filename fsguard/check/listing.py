"""Git's sorted list of a tree's files, searched as bytes.

Parsing every record would take most of a check's time, and only a few can point at others.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property
from posixpath import basename, join

from fsguard.git import Blob, decode_path, parse_entry
from fsguard.protection.catalogue import is_protected, surfaces
from fsguard.protection.holders import holder_at
from fsguard.protection.spelling import fold

_ODD_BYTES = (b"~", b"\\", b":")

# This many searches of the text cost as much as folding every name once.
_SEARCHES_BEFORE_FOLDING = 32


class Listing:
    """The output of `ls-tree -r -z` or `ls-files --stage -z`. Paths are absolute, from `top`."""

    def __init__(self, raw: bytes, top: str) -> None:
        self.prefix = join(top, "")
        self._raw = raw
        self._lowered = raw.lower()
        self._searches = 0
        is_plain = raw.isascii() and not any(byte in raw for byte in _ODD_BYTES)
        self._odd = [] if is_plain else self._matching(rb"[\x80-\xff~\\:]")
        self.links = set(self._links())

        self.heads = self._matching(rb"head(?![\w-])") + self._odd
        """Every file that is called `HEAD` in some spelling, among others."""

        # Under a name such as `.config`, the top itself begins some of the catalogue's patterns.
        hidden = basename(top).startswith(".")
        self.holders = self.paths() if hidden else self._matching(_holder_mark()) + self._odd
        """Every file that may hold settings or pointers, among others."""

    def paths(self) -> list[str]:
        records = decode_path(self._raw).split("\0")[:-1]
        return [self.prefix + record.partition("\t")[2] for record in records]

    def entries(self) -> Iterator[tuple[str, Blob]]:
        """Each path from the top, with its blob."""
        return map(parse_entry, self._raw.split(b"\0")[:-1])

    def get(self, path: str) -> Blob | None:
        found, record = next(self._from(path), ("", b""))
        return parse_entry(record)[1] if found == path else None

    def under(self, folder: str) -> Iterator[str]:
        prefix = join(folder, "")
        for path, _ in self._from(prefix):
            if not path.startswith(prefix):
                return
            yield path

    def spellings(self, path: str) -> list[str]:
        """The paths that some filesystem takes for this one."""
        folded = fold(path)
        self._searches += 1
        if self._searches <= _SEARCHES_BEFORE_FOLDING and not self._odd:
            name = basename(folded).encode(errors="replace")
            if name not in self._lowered:
                return []
        return self._by_spelling.get(folded, [])

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for path in self.paths():
            spellings.setdefault(fold(path), []).append(path)
        return spellings

    def _links(self) -> Iterator[str]:
        place = 0 if self._raw.startswith(b"120000") else self._raw.find(b"\x00120000")
        while place >= 0:
            yield self._path_of(self._record_at(place + 1))
            place = self._raw.find(b"\x00120000", place + 1)

    def _matching(self, pattern: bytes) -> list[str]:
        found = re.finditer(pattern + rb"[^\0]*+", self._lowered)
        return [self._path_of(self._record_at(match.start())) for match in found]

    def _from(self, path: str) -> Iterator[tuple[str, bytes]]:
        """Each path and record, from the first that does not sort before `path`."""
        sought = path.removeprefix(self.prefix).encode(errors="surrogateescape")
        place = bisect_left(
            range(len(self._raw)), sought, key=lambda at: self._record_at(at).partition(b"\t")[2]
        )
        while place < len(self._raw):
            record = self._record_at(place)
            yield self._path_of(record), record
            place += len(record) + 1

    def _record_at(self, place: int) -> bytes:
        return self._raw[self._raw.rfind(b"\0", 0, place) + 1 : self._raw.index(b"\0", place)]

    def _path_of(self, record: bytes) -> str:
        return self.prefix + decode_path(record.partition(b"\t")[2])


@cache
def _holder_mark() -> bytes:
    """Matches a name that starts with a dot, or the ending of any other holder's name.

    It starts with one literal, as only that search is fast, and looks behind for the rest.
    """
    endings: dict[str, list[str]] = {}
    for pattern in (surface.pattern.lower() for surface in surfaces() if is_protected(surface)):
        if pattern[0] not in "./~$" and "." in pattern and holder_at(pattern.replace("*", "x")):
            name = re.escape(pattern.rpartition("*")[2])
            endings.setdefault(pattern.rpartition(".")[2], []).append(f"(?<={name})")
    named = [f"{re.escape(ending)}(?:{'|'.join(names)})" for ending, names in endings.items()]
    return rf"\.(?:(?<=[\t/]\.)|{'|'.join(named)})".encode()
