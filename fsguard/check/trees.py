"""A commit's or the index's files, without parsing the many that cannot point at others."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from posixpath import join

from fsguard.fs.paths import ancestors, parent_of
from fsguard.git import LINK, Blob, Git, decode_path, parse_entry
from fsguard.protection.spelling import fold

# The same limits as the walker's.
_MAX_LINKS = 40
_MAX_LINK_BYTES = 4096

# What the lower-cased record of a link, of a `HEAD` or of any holder of pointers must contain.
# Each is searched for apart and starts with a literal, as only that search is fast.
_MARKS = (
    rb"\.(?:md|json|toml|ya?ml|code-workspace|envrc|profile|bash|z|git|config)",
    rb"head(?![a-z_])",
    rb"120000 ",
)
_ODD_SPELLING = rb"[\x80-\xff][^\0]*+"


class Listing:
    """The output of `ls-tree -r -z` or `ls-files --stage -z`, keyed by absolute slash paths."""

    def __init__(self, raw: bytes, top: str) -> None:
        self.prefix = join(top, "")
        self._raw = raw
        lowered = raw.lower()
        marks = _MARKS if raw.isascii() else (*_MARKS, _ODD_SPELLING)
        starts = {
            raw.rfind(b"\0", 0, found.start()) + 1
            for mark in marks
            for found in re.finditer(mark, lowered)
        }
        self.marked = self._keyed([raw[start : raw.index(b"\0", start)] for start in starts])

    @cached_property
    def everything(self) -> dict[str, bytes]:
        return self._keyed(self._raw.split(b"\0")[:-1])

    def _keyed(self, records: list[bytes]) -> dict[str, bytes]:
        prefix = self.prefix
        return {prefix + decode_path(record.partition(b"\t")[2]): record for record in records}


class Tree:
    """A listing with some paths changed. Names match as on the most lenient filesystem."""

    def __init__(self, git: Git, listing: Listing, changed: Mapping[str, Blob | None]) -> None:
        self.git = git
        self.prefix = listing.prefix
        self._listing = listing
        self._changed = {self.prefix + path: blob for path, blob in changed.items()}
        self.marked = sorted(self._present(listing.marked))
        """Every link, `HEAD` and possible holder, among others."""

        self.links = {path for path in self.marked if self._is_link(path)}
        self._folded_links = {fold(path): path for path in sorted(self.links)}

    def paths(self) -> list[str]:
        return sorted(self._present(self._listing.everything))

    def marked_under(self, folder: str) -> Iterator[str]:
        prefix = join(folder, "")
        for place in range(bisect_left(self.marked, prefix), len(self.marked)):
            if not self.marked[place].startswith(prefix):
                return
            yield self.marked[place]

    def get(self, path: str) -> Blob | None:
        if path in self._changed:
            return self._changed[path]
        if record := self._listing.marked.get(path) or self._listing.everything.get(path):
            return parse_entry(record)[1]
        spelled = self._spellings.get(fold(path))
        return self.get(spelled) if spelled else None

    def has(self, folder: str, name: str) -> bool:
        """Whether a file, link or folder is there."""
        return fold(join(folder, name)) in self._occupied

    def resolve(self, path: str) -> tuple[str, list[tuple[str, bool]]]:
        """Where an absolute path leads, and each step on the way with whether it is a link."""
        current, names, links = "/", path.split("/")[::-1], 0
        way: list[tuple[str, bool]] = []
        while names:
            name = names.pop()
            if name in ("", ".", ".."):
                current = parent_of(current) if name == ".." else current
                continue
            current = join(current, name)
            link = current if current in self.links else self._folded_links.get(fold(current))
            if current.startswith(self.prefix):
                way.append((current, link is not None))
            if link and links < _MAX_LINKS and (blob := self.get(link)):
                links += 1
                text = decode_path(self.git.read(blob.id, _MAX_LINK_BYTES))
                current = "/" if text.startswith("/") else parent_of(current)
                names += text.split("/")[::-1]
        return current, way

    def _is_link(self, path: str) -> bool:
        if blob := self._changed.get(path):
            return blob.mode == LINK
        return self._listing.marked[path].startswith(b"120000")

    def _present(self, records: Mapping[str, bytes]) -> list[str]:
        kept = [path for path in records if path not in self._changed]
        return kept + [path for path, blob in self._changed.items() if blob]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {fold(path): path for path in self._present(self._listing.everything)}

    @cached_property
    def _occupied(self) -> set[str]:
        folders = set(map(parent_of, self._spellings))
        return {*self._spellings, *folders, *(top for one in folders for top in ancestors(one))}
