"""Turns what a command left in an overlay into the steps of a draft."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from fsguard.errors import ConflictError, os_failure
from fsguard.fs.metadata import Metadata
from fsguard.fs.paths import ancestors, join, parent_of
from fsguard.protection.catalogue import classify, is_protected
from fsguard.protection.git_layout import is_git_data
from fsguard.sandbox.census import Census
from fsguard.sandbox.git_index import MAX_INDEX_BYTES, is_refresh
from fsguard.sandbox.upper import Upper, Written, is_the_commands
from fsguard.staging.draft import Draft
from fsguard.staging.looking import whole_content
from fsguard.staging.steps import Entry, is_folder, same_content, with_mode
from fsguard.text import listed

Conflicts = Literal["refuse", "skip", "overwrite"]


class _Folder(NamedTuple):
    """What a folder means for the names in it."""

    new: bool = False
    opaque: bool = False
    moved: bool = False
    """Somebody has put it here since the start, so what it holds may be old and yet unseen."""


class Changes:
    """The overlay does not record what the command started from, so a conflict is anything
    affected whose inode has changed since the start, or that has vanished."""

    def __init__(self, draft: Draft, census: Census, conflicts: Conflicts) -> None:
        self._draft = draft
        self._census = census
        self._policy = conflicts
        self._conflicts: list[str] = []
        self._staying: set[str] = set()
        self._appeared: dict[str, str] = {}
        self._waiting: list[Callable[[], None]] = []
        self._names: dict[str, frozenset[str]] = {}
        self._room = 0

    def read(self, upper: Upper) -> None:
        space = os.fstatvfs(self._draft.folders.open(upper.root))
        self._room = space.f_bavail * space.f_frsize if space.f_blocks else 1 << 62
        self._enter(upper, upper.root, _Folder())
        while self._waiting:
            self._waiting.pop()()

    def finish(self) -> None:
        # A renamed file also looks copied up, with nothing under its name.
        left = {step.before.digest for step in self._draft.steps if step.before}
        if self._policy == "refuse":
            self._conflicts += (
                path for path, digest in self._appeared.items() if digest not in left
            )
        if self._conflicts and self._policy == "refuse":
            shown = sorted(set(map(self._draft.roots.display, self._conflicts)))
            message = f"Somebody else changed {listed(shown)} while the command ran."
            raise ConflictError(message, path=shown[0])

    def _enter(self, upper: Upper, path: str, folder: _Folder) -> None:
        names = upper.listing(path)
        if folder.opaque:
            for name in sorted(self._draft.listing(path).keys() - names.keys()):
                self._remove(join(path, name), folder)
        inner = []
        for name, status in names.items():
            child = join(path, name)
            if stat.S_ISDIR(status.st_mode):
                inner.append(partial(self._take_folder, upper, child, status, folder))
                continue
            # Before it is hashed: a sparse file can claim any size.
            self._room -= status.st_size
            if self._room < 0:
                raise os_failure(errno.ENOSPC, self._draft.roots.display(child))
            self._take_name(child, upper.read(child, status), folder)
        self._waiting += reversed(inner)

    def _before(self, path: str, parent: _Folder) -> Entry | None:
        return None if parent.new else self._draft.entry(path)

    def _take_name(self, path: str, written: Written, parent: _Folder) -> None:
        before, after = self._before(path, parent), written.entry
        if after is None or after.kind == "special":
            if after is not None:
                self._draft.skipped.append(path)
            if before is not None:
                self._remove(path, parent)
            elif after is None:
                self._may_override(path)
        elif parent.new:
            self._draft.put(path, _as_new(after))
        elif before is None:
            if self._was_listed(path) and not self._may_override(path):
                return
            if written.copied_up and self._may_lack_names(parent_of(path)):
                self._appeared[path] = after.digest
            self._put(path, _as_new(after))
        elif before.kind in ("folder", "special"):
            if self._remove(path, parent):
                self._put(path, _as_new(after))
        else:
            after = _in_place_of(before, after)
            if self._differs(path, before, after) and self._may_change(path, parent):
                self._put(path, after)

    def _take_folder(
        self, upper: Upper, path: str, status: os.stat_result, parent: _Folder
    ) -> None:
        written = upper.read(path, status)
        before, after = self._before(path, parent), written.entry
        assert after is not None
        if before is not None and is_folder(before):
            moved = parent.moved or self._was_moved(path)
            folder = _Folder(False, parent.opaque or written.opaque, moved)
            after = _in_place_of(before, after)
            if after.metadata != before.metadata and not self._may_change(path, folder):
                after = before
        else:
            was_there = written.copied_up or (before is None and self._was_listed(path))
            if was_there and not parent.new and not self._may_override(path):
                return
            if before is not None and not self._remove(path, parent):
                return
            folder, after = _Folder(new=True), _as_new(after)
            self._put(path, _unlocked(after))
        self._waiting.append(partial(self._leave, path, after))
        self._enter(upper, path, folder)

    def _leave(self, path: str, after: Entry) -> None:
        present = self._draft.entry(path)
        if present is not None and present.metadata != after.metadata:
            self._draft.put(path, after)

    def _remove(self, path: str, parent: _Folder) -> bool:
        """Remove a name with all below it. False if any of that has to stay."""
        draft = self._draft
        kind = draft.kind(path)
        tree = [(path, kind), *(draft.below(path) if kind == "folder" else ())]
        for inner, inner_kind in reversed(tree):
            if inner in self._staying:
                continue
            if inner_kind == "special":
                draft.skipped.append(inner)
            elif draft.entry(inner) is None or self._may_change(inner, parent):
                if inner_kind == "folder":
                    self._unlock(inner)
                self._put(inner, None)
                continue
            self._staying.update((inner, *ancestors(inner)))
        return path not in self._staying

    def _put(self, path: str, after: Entry | None) -> None:
        self._unlock(parent_of(path))
        self._draft.put(path, after)

    def _unlock(self, folder: str) -> None:
        """The command may have made a folder writable for a while, and so must the commit."""
        present = self._draft.entry(folder)
        if present and folder not in self._draft.roots.anchors:
            unlocked = _unlocked(present)
            if unlocked is not present:
                self._draft.put(folder, unlocked)

    def _differs(self, path: str, before: Entry, after: Entry) -> bool:
        if before.kind != "file" or after.kind != "file":
            return not same_content(before, after)
        if _is_git_refresh(path, before, after):
            return False
        if before.digest != after.digest or _plain_mode(before) != after.metadata:
            return True
        # `touch` is how one tells make to build again. Nobody should be asked about it, though.
        status = self._draft.folders.status(path)
        touched = status is not None and status.st_mtime_ns != after.modified
        return touched and not is_protected(classify(path)) and not is_git_data(path)

    def _may_change(self, path: str, parent: _Folder) -> bool:
        return not (parent.moved or self._is_later(path)) or self._may_override(path)

    def _may_override(self, path: str) -> bool:
        self._conflicts.append(path)
        if self._policy == "skip":
            self._draft.skipped.append(path)
        return self._policy != "skip"

    def _is_later(self, path: str) -> bool:
        status = self._draft.folders.status(path)
        return status is None or self._census.is_later(status)

    def _was_listed(self, path: str) -> bool:
        folder, name = parent_of(path), path.rpartition("/")[2]
        if (listing := self._census.listings.get(folder)) is None:
            return False
        if folder not in self._names:
            self._names[folder] = frozenset(listing.names.split("/"))
        return name in self._names[folder]

    def _may_lack_names(self, folder: str) -> bool:
        listing = self._census.listings.get(folder)
        return (listing is None or listing.late) and self._is_later(folder)

    def _was_moved(self, folder: str) -> bool:
        """A new name in a folder sets both of its times; a rename of it, or a chmod, only one."""
        status = self._draft.folders.status(folder)
        if status is None or not self._census.is_later(status):
            return status is None
        listing = self._census.listings.get(folder)
        replaced = listing is not None and listing.inode != status.st_ino
        return replaced or status.st_ctime_ns != status.st_mtime_ns


def _as_new(after: Entry) -> Entry:
    """With no attributes of its own, it gets those that the workspace gives anything new."""
    kind, digest, size, (mode, _, attributes), content, links, executable, modified = after
    if attributes != ():
        return after
    return Entry(kind, digest, size, Metadata(mode), content, links, executable, modified)


def _in_place_of(before: Entry, after: Entry) -> Entry:
    if before.kind != after.kind or after.kind == "link":
        return _as_new(after)
    kept = (pair for pair in before.metadata.attributes or () if _stays(pair[0]))
    attributes = tuple(sorted((*kept, *(after.metadata.attributes or ()))))
    return after._replace(metadata=Metadata(after.metadata.mode, before.metadata.owner, attributes))


def _stays(attribute: str) -> bool:
    return not is_the_commands(attribute) and attribute != "security.capability"


def _plain_mode(file: Entry) -> Metadata:
    mode = (file.metadata.mode or 0) & ~(stat.S_ISUID | stat.S_ISGID)
    return file.metadata._replace(mode=mode)


def _unlocked(folder: Entry) -> Entry:
    mode = folder.metadata.mode
    if mode is None or mode & stat.S_IRWXU == stat.S_IRWXU:
        return folder
    return with_mode(folder, mode | stat.S_IRWXU)


def _is_git_refresh(path: str, before: Entry, after: Entry) -> bool:
    return (
        path.endswith("/index")
        and is_git_data(path)
        and max(before.size, after.size) <= MAX_INDEX_BYTES
        and is_refresh(whole_content(before, path), whole_content(after, path))
    )
