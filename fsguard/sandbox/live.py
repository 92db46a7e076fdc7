"""Finds what a live command may not change, and afterwards what it has added to that."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fsguard.fs.folders import NO_SUCH_FOLDER, Folders
from fsguard.fs.paths import join, parent_of
from fsguard.fs.reading import list_folder, read_file
from fsguard.policy.targets import Target
from fsguard.staging.draft import Draft
from fsguard.staging.edits import remove_tree
from fsguard.staging.steps import Entry

Sieve = Callable[[Sequence[Target], Folders], Sequence[Target]]
"""Picks those that no change may reach without a person."""

_START_BYTES = 256
_LISTABLE = stat.S_IRUSR | stat.S_IXUSR


class Guarded:
    """The topmost such paths in some roots, as they were before the command."""

    def __init__(self, folders: Folders, tops: Sequence[str], sieve: Sieve) -> None:
        self._folders, self._tops, self._sieve = folders, tops, sieve
        self.held: set[str] = set()
        self._links: dict[str, str] = {}
        """A mount cannot cover a link, so these are compared afterwards."""
        self._ordinary: dict[str, str] = {}
        for path, kind in self._scan(first=True):
            if kind == "link":
                self._links[path] = str(folders.probe(path, True))
            else:
                self.held.add(path)

    def set_aside(self, draft: Draft) -> None:
        """Draft the way back: remove what is new, and restore the links."""
        for path, kind in list(self._scan(first=False)):
            if path not in self._links:
                self._remove(draft, path, kind)
        for path, text in self._links.items():
            entry = draft.entry(path)
            if entry is None or (entry.kind, entry.digest) != ("link", text):
                if entry is not None:
                    self._remove(draft, path, entry.kind)
                self._permit(parent_of(path), stat.S_IRWXU)
                draft.put(path, Entry("link", text))

    def _scan(self, *, first: bool) -> Iterator[tuple[str, str]]:
        waiting: list[str] = []
        targets = [Target(top, (), "folder") for top in self._tops]
        while True:
            targets = [t for t in targets if t.path not in self.held and t.kind != "special"]
            # What was there before stays, even if something new now points at it.
            unknown = [t for t in targets if self._ordinary.get(t.path) != t.kind]
            if not first:
                for target in unknown:
                    if target.kind == "folder":
                        self._permit(target.path, _LISTABLE)
            picked = {target.path: target.kind for target in self._sieve(unknown, self._folders)}
            yield from picked.items()
            if first:
                self._ordinary.update((t.path, t.kind) for t in targets if t.path not in picked)
            waiting += (t.path for t in targets if t.kind == "folder" and t.path not in picked)
            if not waiting:
                return
            targets = self._targets_in(waiting.pop(), first)

    def _targets_in(self, folder: str, first: bool) -> list[Target]:
        self._folders.trim()
        if not first:
            # A command could hide a file from this scan in a folder that cannot be listed.
            self._permit(folder, _LISTABLE)
        try:
            kinds = list_folder(self._folders, folder)
        except PermissionError:
            self.held.add(folder)
            return []
        except OSError as error:
            if error.errno not in NO_SUCH_FOLDER:
                raise
            return []
        paths = ((join(folder, name), kind) for name, kind in kinds.items())
        return [Target(path, (), kind, partial(self._start, path, kind)) for path, kind in paths]

    def _start(self, path: str, kind: str) -> bytes:
        try:
            return read_file(self._folders, path, _START_BYTES) if kind == "file" else b""
        except PermissionError:
            return b"ref:"  # What cannot be read may be anything, a git HEAD included.

    def _remove(self, draft: Draft, path: str, kind: str) -> None:
        """No mode that the command has set, and no FIFO in the way, may keep it there."""
        self._permit(parent_of(path), stat.S_IRWXU)
        waiting = [(path, kind)]
        while waiting:
            inner, inner_kind = waiting.pop()
            self._permit(inner, stat.S_IRWXU if inner_kind == "folder" else stat.S_IRUSR)
            if inner_kind == "folder":
                waiting += ((join(inner, n), k) for n, k in draft.listing(inner).items())
            elif inner_kind == "special":
                folder, name = self._folders.parent(inner)
                os.unlink(name, dir_fd=folder)
        if kind != "special":
            remove_tree(draft, path, kind)
        else:
            draft.found.pop(path, None)

    def _permit(self, path: str, bits: int) -> None:
        self._folders.trim()
        root = self._folders.roots.anchors.get(path)
        status = os.fstat(root.fd) if root else self._folders.status(path)
        if status is None or status.st_mode & bits == bits or status.st_uid != os.geteuid():
            return
        mode = stat.S_IMODE(status.st_mode) | bits
        if root:
            os.fchmod(root.fd, mode)
        elif stat.S_ISDIR(status.st_mode) or status.st_nlink == 1:
            folder, name = self._folders.parent(path)
            os.chmod(name, mode, dir_fd=folder, follow_symlinks=False)
