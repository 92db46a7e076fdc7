"""Notices protected files that change while a shell command runs, at a bounded cost."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from fsguard.fs.folders import Folders
from fsguard.fs.paths import ancestors, join
from fsguard.fs.reading import CHUNK_BYTES
from fsguard.fs.roots import Roots
from fsguard.protection.catalogue import Catalogue, is_protected
from fsguard.staging.looking import listing, look

# How far the tree is searched, protected folders first and then level by level.
MAX_FOLDERS = 300
MAX_NAMES = 10_000

# Tools write to these all the time. In `.git`, that is everything but the names given here.
_BUSY = ("node_modules", "site-packages", "__pycache__", "worktrees", "cache", "unplugged")
_BUSY_IN_HOME = (".claude/projects", ".codex/sessions", ".gemini/tmp", ".local/state")
_STILL_IN_GIT = ("config", "config.worktree", "commondir", "hooks", "info")
_MAX_POINTERS = 1000


def take(roots: Roots, pointed: Iterable[str]) -> dict[str, Any]:
    """The state to compare with later, as JSON can hold it."""
    named = sorted(set(filter(roots.contains, pointed)))[:_MAX_POINTERS]
    search = _Search(roots, named, set(), scale=1)
    return {"named": named, "stamps": search.stamps, "skipped": sorted(search.skipped)}


def changed_since(taken: dict[str, Any], roots: Roots) -> set[str]:
    # The same folders again, with room for those that are new.
    search = _Search(roots, taken["named"], set(taken["skipped"]), scale=2)
    differing = {path for path, _ in search.stamps.items() ^ taken["stamps"].items()}
    return {path for path in differing if search.skipped.isdisjoint(ancestors(path))}


class _Search:
    def __init__(self, roots: Roots, named: list[str], skipped: set[str], scale: int) -> None:
        self.stamps: dict[str, str] = {}
        self.skipped = skipped
        self._catalogue = Catalogue(projects=[roots.primary], resolve=os.path.realpath)
        self._waiting = deque([roots.primary])
        self._wholly = set(named)
        folders_left, names_left = MAX_FOLDERS * scale, MAX_NAMES * scale
        with Folders(roots) as self._folders:
            for path in filter(roots.contains, named):
                self._stamp(path)
            while self._waiting and folders_left > 0 and names_left > 0:
                folders_left -= 1
                names_left -= self._visit(self._waiting.popleft())
        self.skipped.update(self._waiting)

    def _visit(self, folder: str) -> int:
        self._folders.trim()
        try:
            kinds = listing(self._folders, folder)
        except PermissionError:
            return 0
        catalogue, whole = self._catalogue, folder in self._wholly
        if folder.endswith("/.git"):
            kinds = {name: kinds[name] for name in _STILL_IN_GIT if name in kinds}
        elif folder.endswith("/.git/hooks"):
            kinds = {name: kind for name, kind in kinds.items() if not name.endswith(".sample")}
        inherits = whole or is_protected(catalogue.inherited(folder))
        suspects = kinds.keys() if inherits else set(catalogue.candidates(folder, kinds))
        for name, kind in sorted(kinds.items()):
            path = join(folder, name)
            if kind == "folder":
                self._enqueue(path, whole, urgent=name in suspects)
            elif whole or (name in suspects and is_protected(catalogue.classify(path, kind))):
                self._stamp(path)
        return len(kinds)

    def _enqueue(self, path: str, whole: bool, *, urgent: bool) -> None:
        if path in self.skipped or path.rpartition("/")[2] in _BUSY or path.endswith(_BUSY_IN_HOME):
            return
        if whole:
            self._wholly.add(path)
        (self._waiting.appendleft if urgent or path in self._wholly else self._waiting.append)(path)

    def _stamp(self, path: str) -> None:
        self._folders.trim()
        with suppress(PermissionError):
            status = self._folders.status(path)
            if status and status.st_size > CHUNK_BYTES:
                self.stamps[path] = f"{status.st_size} {status.st_ctime_ns}"
            elif (entry := look(self._folders, path)) and entry.kind != "folder":
                self.stamps[path] = f"{entry.digest} {entry.metadata.mode}"
