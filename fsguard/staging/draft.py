"""A change being put together, and the workspace as it would be afterwards."""

from __future__ import annotations

import errno
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from fsguard.errors import GuardError, os_failure
from fsguard.fs.folders import Folders, Found
from fsguard.fs.paths import StrPath, is_within, join, parent_of
from fsguard.fs.reading import kind_of, not_a_file
from fsguard.fs.roots import Roots
from fsguard.fs.walker import Resolved, checked_text, resolve
from fsguard.staging.looking import listing, look
from fsguard.staging.steps import FOLDER, Entry, Step, changed_meanwhile, is_folder, unchanged

MAX_ENTRIES = 1_000_000

# Old content beyond this is read again when it is snapshotted.
_MEMORY_BYTES = 32 << 20

Progress = Callable[[int, int], object]
"""Is told how many steps are done, and how many are known so far."""
_PROGRESS_STEPS = 1000

_FOUND = {None: Found.MISSING, "folder": Found.FOLDER}


class Unread(NamedTuple):
    """Something that this draft moves, and has had no need to read."""

    kind: str
    path: str


Cargo = dict[str, Entry | Unread]
"""What a move carries, by the rest of its path: "" for itself, "/name" for what is in it."""


class Draft:
    """Touches nothing. Paths are real ones, as `resolve` gives them."""

    def __init__(self, roots: Roots, progress: Progress | None = None) -> None:
        self.roots = roots
        self.folders = Folders(roots)
        self.steps: list[Step] = []
        self.cargo: dict[int, Cargo] = {}
        self.named: dict[str, tuple[str, ...]] = {}
        """The paths that callers asked to change, each with its aliases."""
        self.just_named: dict[str, tuple[str, ...]] = {}
        """Those of them that the latest operation named."""
        self.sources: list[tuple[str, tuple[str, ...]]] = []
        """Files whose content the change uses or carries off, which the gate judges as reads."""
        self.copies: list[tuple[str, str]] = []
        """Where content went from one name to another, other than by a rename."""
        self.expected: set[str] = set()
        """Paths whose content the caller vouched for by hash."""
        self.is_replay = False
        """The steps were recorded earlier, so their paths may be of any length."""
        self.flips: list[int] = []
        self.skipped: list[str] = []
        self.replacements = 0
        self.revision = 0
        self._progress = progress
        self._pending: dict[str, Entry | Unread | None] = {}
        self._pending_names: defaultdict[str, set[str]] = defaultdict(set)
        self._arrived: set[str] = set()
        """Folders that were made or moved here, so that all in them is pending."""
        self._open_steps: dict[str, int] = {}
        self.found: dict[str, Entry | None] = {}
        self._links: dict[str, str] = {}
        self._latest_file = ""
        """The last path that resolved to a regular file, which can be opened with no more ado."""
        self._memory = 0

    def resolve(self, path: StrPath, *, follow: bool = True) -> Resolved:
        return resolve(self.roots, path, self._probe, follow=follow)

    def name(self, path: StrPath, *, follow: bool = True) -> Resolved:
        """Resolve a path that is to be changed, so that the gate judges every spelling of it."""
        real, aliases, _ = resolved = self.resolve(path, follow=follow)
        self.just_named[real] = self.named[real] = self.named.get(real, ()) + aliases
        return resolved

    def use_content(self, path: str) -> None:
        self.sources.append((path, self.named.get(path, ())))

    def _probe(self, path: str, last: bool) -> Found | str:
        if self._pending and self._decides(path):
            kind = self.kind(path)
            entry = self.entry(path) if kind == "link" else None
            return entry.digest if entry else _FOUND.get(kind, Found.OTHER)
        if last:
            if (status := self.folders.status(path)) is None:
                return Found.MISSING
            if stat.S_ISREG(status.st_mode):
                self._latest_file = path
                return Found.OTHER
        found = self.folders.probe(path, last)
        if isinstance(found, str):
            self._links[path] = found
        return found

    def _decides(self, path: str) -> bool:
        """Whether this draft says what is at `path`, whatever the disk has there."""
        return path in self._pending or parent_of(path) in self._arrived

    def locate(self, path: str) -> Entry | str | None:
        """The entry that this draft puts at `path`, or else where on the disk to find it now."""
        if not (self._pending and self._decides(path)):
            return path
        pending = self._pending.get(path)
        return pending.path if isinstance(pending, Unread) else pending

    def kind(self, path: str) -> str | None:
        if self._pending and self._decides(path):
            pending = self._pending.get(path)
            return None if pending is None else pending.kind
        status = self.folders.status(path)
        return None if status is None else kind_of(status.st_mode)

    def is_free(self, path: str, origin: str | None = None) -> bool:
        """Whether a rename from `origin` could make `path`.

        Where letter case does not count, a name also answers to the spelling it is about to get.
        """
        if self.kind(path) is None:
            return True
        folder, name = parent_of(path), path.rpartition("/")[2]
        respelled = any(
            other != path and _caseless(other) == _caseless(path)
            for other in (origin, *(step.origin for step in self.steps[-1:]))
            if other
        )
        return respelled and name not in self.listing(folder)

    def size(self, path: str) -> int:
        located = self.locate(path)
        if isinstance(located, str):
            status = self.folders.status(located)
            return status.st_size if status else 0
        return located.size if located else 0

    def entry(self, path: str) -> Entry | None:
        located = self.locate(path)
        return self.on_disk(located) if isinstance(located, str) else located

    def on_disk(self, path: str) -> Entry | None:
        if path not in self.found:
            self.folders.trim()
            keep = _MEMORY_BYTES - self._memory
            entry = look(self.folders, path, keep, seen_as_file=path == self._latest_file)
            self.found[path] = entry
            if entry is not None and entry.size <= keep:
                self._memory += entry.size
        return self.found[path]

    def listing(self, path: str) -> dict[str, str]:
        self.folders.trim()
        kinds = {} if path in self._arrived else listing(self.folders, path)
        for name in self._pending_names.get(path, ()):
            if (pending := self._pending[join(path, name)]) is None:
                kinds.pop(name, None)
            else:
                kinds[name] = pending.kind
        return kinds

    def below(self, path: str) -> Iterator[tuple[str, str]]:
        """Each path in a folder's tree with its kind, folders before what they hold."""
        waiting, count = [path], len(self.steps)
        while waiting:
            folder = waiting.pop()
            kinds = self.listing(folder)
            count += len(kinds)
            _check_size(count)
            for name, kind in sorted(kinds.items()):
                yield (inner := join(folder, name)), kind
                if kind == "folder":
                    waiting.append(inner)

    def put(self, path: str, after: Entry | None) -> None:
        """Make `path` hold `after`, with any missing parents. A folder must be empty to go."""
        before = self.entry(path)
        if before is None:
            self._make_parents(path)
        elif before.kind == "special":
            raise not_a_file(before.kind, self.roots.display(path))
        elif before.kind == "folder":
            self.refuse_root(path)
        if before and after and is_folder(before) != is_folder(after):
            self.put(path, None)
            before = None
        index = self._open_steps.pop(path, len(self.steps))
        if index < len(self.steps):
            self.steps[index] = self.steps[index]._replace(after=after)
        else:
            _check_size(index + 1)
            self.steps.append(Step(path, before, after))
            if self._progress and not (index + 1) % _PROGRESS_STEPS:
                self._progress(0, index + 1)
        if after is not None and after.kind != "folder":
            self._open_steps[path] = index
        self._set(path, after, in_place=before is not None)

    def move(self, origin: str, path: str) -> None:
        """Rename something that exists to a free name, with any missing parents."""
        kind = self.kind(origin) or ""
        inside = dict(self.below(origin)) if kind == "folder" else {}
        self._make_parents(path)
        moved = self._to_recognise(origin, kind)
        cargo: Cargo = {}
        for old, old_kind in {origin: kind, **inside}.items():
            cargo[old[len(origin) :]] = self._pending.get(old) or Unread(old_kind, old)
            self.use_content(old)
            self._set(old, None)
        for rest, item in cargo.items():
            self._set(path + rest, item)
        self.cargo[len(self.steps)] = cargo
        self.steps.append(Step(path, None, moved, origin))
        self._open_steps.clear()

    def _to_recognise(self, path: str, kind: str) -> Entry:
        """By which an undo tells a moved file from later work. A move need not wait for it."""
        located = self.locate(path)
        if isinstance(located, str) and kind != "folder" and self.size(path) <= _MEMORY_BYTES:
            with suppress(PermissionError):
                located = look(self.folders, located)
        if not isinstance(located, Entry):
            return Entry(kind)
        mode = located.metadata.mode
        executable = located.executable if mode is None else bool(mode & 0o100)
        return Entry(kind, located.digest, executable=executable and kind == "file")

    def _make_parents(self, path: str) -> None:
        if not self.is_replay:
            checked_text(self.roots.display(path))  # Links can make it longer than it was typed.
        missing = []
        folder = parent_of(path)
        while (kind := self.kind(folder)) != "folder":
            if kind is not None:
                raise os_failure(errno.ENOTDIR, self.roots.display(folder))
            missing.append(folder)
            folder = parent_of(folder)
        for folder in reversed(missing):
            self.steps.append(Step(folder, None, FOLDER))
            self._set(folder, FOLDER)

    def refuse_root(self, path: str) -> None:
        for root in self.roots.all:
            if is_within(root.path, path):
                raise GuardError(
                    f"{root.path} is a root, and cannot itself be moved, removed or changed.",
                    code="is_a_root",
                    path=self.roots.display(path),
                    next_step="Name something inside it.",
                )

    def _set(self, path: str, item: Entry | Unread | None, *, in_place: bool = False) -> None:
        if item is not None and item.kind == "folder" and not in_place:
            self._arrived.add(path)
        self._pending[path] = item
        folder, _, name = path.rpartition("/")
        self._pending_names[folder or "/"].add(name)
        self.revision += 1

    def recheck(self) -> None:
        """Raise if anything that this draft read has changed since."""
        for path, text in self._links.items():
            if self.folders.probe(path, True) != text:
                raise changed_meanwhile(self.roots.display(path))
        for path, known in self.found.items():
            self.folders.trim()
            if not unchanged(look(self.folders, path), known):
                raise changed_meanwhile(self.roots.display(path))


def _caseless(path: str) -> str:
    from unicodedata import normalize

    return normalize("NFD", path).casefold()


def _check_size(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise GuardError(
            f"This change has more than the limit of {MAX_ENTRIES:,} entries.",
            code="too_large",
            next_step="Make it in parts.",
        )
