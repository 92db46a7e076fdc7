"""Finds what is protected or notable by its name, or by its folder's shape."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple

from fsguard.audit import git_files
from fsguard.audit.checkout import Checkout
from fsguard.audit.walk import Entries, kind_in, note_unreadable, subfolders, walk
from fsguard.errors import GuardError
from fsguard.fs.paths import ancestors, join, parent_of
from fsguard.fs.reading import kind_of, read_file
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import Catalogue, Level, Surface, is_protected
from fsguard.protection.git_layout import HEAD_BYTES, is_git_shaped, looks_like_head

IN_GIT_DIR = Surface(
    Level.PROTECTED, "git", "Git runs the hooks and the configured commands kept here.", ".git/**"
)


class Item(NamedTuple):
    """A file or link. A notable folder, such as `node_modules`, stands for all that is in it."""

    path: str
    kind: str
    surface: Surface


class Names:
    """Kept up to date by `update`, a part of the tree at a time."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.catalogue = Catalogue(os.environ, [checkout.top], os.path.realpath)
        self.protect = checkout.protect_patterns()
        self.protected: dict[str, Item] = {}
        self.notable: dict[str, Item] = {}
        self.git_dirs: set[str] = set()
        self.unreadable: dict[str, str] = {}
        self._found: dict[str, Item] = {}

    def update(self, paths: Collection[str]) -> set[str]:
        """Look again at these paths and below. Returns what was or now is protected there."""
        below = tuple(join(path, "") for path in paths if path not in self.protected)

        def among(known: Collection[str]) -> list[str]:
            return [path for path in known if path in paths or path.startswith(below)]

        stale = among(self.protected)
        self.git_dirs.difference_update(among(self.git_dirs))
        for table in (self.protected, self.notable, self.unreadable):
            for path in among(table):
                del table[path]
        self._found = {}
        for path in paths:
            if not any(folder in paths for folder in ancestors(path)):
                self._start_at(path)
        self.protected |= self._found
        return {*stale, *self._found}

    def add_git_dir(self, path: str) -> set[str]:
        """Take in a folder that a pointer makes a git directory. Returns its live files."""
        self._found = {}
        if path not in self.git_dirs:
            self._walk_git_dir(path)
        self.protected |= self._found
        return set(self._found)

    def surface(self, path: str, kind: str) -> Surface | None:
        """Why a path matters, whether or not anything is there."""
        git_dir = self.git_dir_of(path)
        if git_dir and git_files.is_live(path[len(git_dir) + 1 :], kind):
            return IN_GIT_DIR
        surface = self._by_name(path, kind)
        return None if git_dir and surface and surface.pattern == ".git/**" else surface

    def git_dir_of(self, path: str) -> str | None:
        return next(filter(self.git_dirs.__contains__, ancestors(path)), None)

    def _by_name(self, path: str, kind: str) -> Surface | None:
        surface = self.catalogue.classify(path, kind)
        if is_protected(surface) or not self.protect:
            return surface
        if pattern := self.protect.match(Target(path, (), kind)):
            return Surface(Level.PROTECTED, "settings", f"The settings protect {pattern}.", pattern)
        return surface

    def _start_at(self, path: str) -> None:
        folders = self.checkout.fresh_folders()
        if path in self.checkout.shared_git_dirs:
            self._walk_git_dir(path)
            return
        try:
            status = folders.status(path)
        except OSError as error:
            note_unreadable(self.unreadable, path, error)
            return
        if status and (kind := kind_of(status.st_mode)) != "folder":
            kind = "link" if kind == "link" else "file"
            self._keep(path, kind, self.surface(path, kind))
        elif status:
            walk(folders, path, self._visit, self.unreadable)

    def _visit(self, prefix: str, entries: Entries) -> list[str]:
        folder = prefix[:-1] or "/"
        if folder.endswith("/.git"):
            self._walk_git_dir(folder)
            return []
        names = [entry.name for entry in entries]
        inner = subfolders(entries)
        # Such a folder is walked by name as well, or its shape could hide everything else.
        listed = f"/{'/'.join(names)}/".lower()
        if "/head/" in listed and self._is_git_dir(folder, listed):
            self._walk_git_dir(folder)
        inherited = self.catalogue.inherited(folder)
        if not is_protected(inherited):
            names = names if self.protect else self.catalogue.candidates(folder, names)
            if inherited and inherited != self.catalogue.inherited(parent_of(folder)):
                self._keep(folder, "folder", inherited)
        if names and (files := set(names).difference(inner)):
            for entry in [entry for entry in entries if entry.name in files]:
                path, kind = prefix + entry.name, kind_in(entry)
                surface = self._by_name(path, kind)
                if surface is not inherited or is_protected(surface):
                    self._keep(path, kind, surface)
        return inner

    def _keep(self, path: str, kind: str, surface: Surface | None) -> None:
        if surface and is_protected(surface):
            self._found.setdefault(path, Item(path, kind, surface))
        elif surface and surface.pattern.startswith("__pycache__/"):
            self.notable[parent_of(path)] = Item(parent_of(path), "folder", surface)
        elif surface:
            self.notable[path] = Item(path, kind, surface)

    def _is_git_dir(self, folder: str, listed: str) -> bool:
        if not is_git_shaped(lambda name: f"/{name.lower()}/" in listed):
            return False
        try:
            folders = self.checkout.fresh_folders()
            return looks_like_head(read_file(folders, join(folder, "HEAD"), HEAD_BYTES))
        except (OSError, GuardError) as error:
            # Git takes a link for a HEAD too, and what cannot be read is not known to be harmless.
            is_folder = getattr(error, "code", "") == "is_a_folder"
            return not (is_folder or isinstance(error, FileNotFoundError))

    def _walk_git_dir(self, top: str) -> None:
        """Take in the live files of a git directory, and of its submodules' and worktrees'."""

        def visit(prefix: str, entries: Entries) -> list[str]:
            folder = prefix[:-1] or "/"
            git_dir = top if folder == top else self.git_dir_of(folder) or top
            nested = folder[len(git_dir) :].lower().startswith(("/modules/", "/worktrees/"))
            if folder == top or (nested and any(entry.name == "HEAD" for entry in entries)):
                self.git_dirs.add(git_dir := folder)
            start, inner = prefix[len(join(git_dir, "")) :], subfolders(entries)
            for entry in entries:
                kind = kind_in(entry)
                if kind != "folder" and git_files.is_live(start + entry.name, kind):
                    self._keep(prefix + entry.name, kind, IN_GIT_DIR)
            return [name for name in inner if git_files.leads_to_live(start + name)]

        walk(self.checkout.fresh_folders(), top, visit, self.unreadable)
