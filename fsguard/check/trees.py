"""The files of a commit or of the index, as a checkout would lay them out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from posixpath import join

from fsguard.check.listing import Listing
from fsguard.fs.paths import ancestors, parent_of
from fsguard.git import LINK, Blob, Git, decode_path
from fsguard.protection.spelling import fold

# The same limits as the walker's.
_MAX_LINKS = 40
_MAX_LINK_BYTES = 4096


class Tree:
    """A listing with some paths changed. Names match as on the most lenient filesystem."""

    def __init__(self, git: Git, listing: Listing, changed: Mapping[str, Blob | None]) -> None:
        self.git = git
        self.prefix = listing.prefix
        self._listing = listing
        self._changed = {self.prefix + path: blob for path, blob in changed.items()}
        self._added = {path: blob for path, blob in self._changed.items() if blob}
        self.holders = self._present(listing.holders)
        self.heads = self._present(listing.heads)
        self.links = listing.links - self._changed.keys()
        self.links.update(path for path, blob in self._added.items() if blob.mode == LINK)
        self._folded_links = {fold(path): path for path in sorted(self.links)}

    def paths(self) -> list[str]:
        return self._present(self._listing.paths())

    def under(self, folder: str) -> list[str]:
        present = self._present(self._listing.under(folder))
        return [path for path in present if path.startswith(join(folder, ""))]

    def get(self, path: str) -> Blob | None:
        if not path.startswith(self.prefix):
            return None
        if blob := self._exactly(path):
            return blob
        spellings = (*self._listing.spellings(path), self._folded_added.get(fold(path)))
        return next(filter(None, map(self._exactly, filter(None, spellings))), None)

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
            if not current.startswith(self.prefix):
                continue
            link = current if current in self.links else self._folded_links.get(fold(current))
            way.append((current, link is not None))
            if link and links < _MAX_LINKS and (blob := self._exactly(link)):
                links += 1
                text = decode_path(self.git.read(blob.id, _MAX_LINK_BYTES))
                current = "/" if text.startswith("/") else parent_of(current)
                names += text.split("/")[::-1]
        return current, way

    def _exactly(self, path: str) -> Blob | None:
        return self._changed[path] if path in self._changed else self._listing.get(path)

    def _present(self, listed: Iterable[str]) -> list[str]:
        """Those of `listed` that are unchanged, and every changed path that exists."""
        return sorted({*listed}.difference(self._changed).union(self._added))

    @cached_property
    def _folded_added(self) -> dict[str, str]:
        return {fold(path): path for path in self._added}

    @cached_property
    def _occupied(self) -> set[str]:
        files = set(map(fold, self.paths()))
        folders = set(map(parent_of, files))
        return files.union(folders, *map(ancestors, folders))
