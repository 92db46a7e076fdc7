"""Finds the pointers held in the roots and in their protected folders, and follows them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from posixpath import basename, normpath

from fsguard.errors import GuardError
from fsguard.fs.folders import Folders, Found
from fsguard.fs.paths import join, parent_of
from fsguard.fs.walker import resolve
from fsguard.protection.agenda import Agenda
from fsguard.protection.catalogue import Catalogue, is_protected
from fsguard.protection.evidence import Evidence, Listing
from fsguard.protection.holders import GIT_DIR_FILES, Holder, holder_at
from fsguard.protection.pointed import Pointed
from fsguard.protection.pointers import (
    MAX_HOLDER_BYTES,
    MAX_HOPS,
    TARGET_SYNTAX,
    Kind,
    Pointer,
    pointers_in,
)
from fsguard.protection.spelling import fold

# Checkouts, caches and installed code inside protected folders: large, and no place for pointers.
_BULK_NAMES = ("worktrees", "node_modules", "site-packages", "dist-packages", "__pycache__")
_BULK_FOLDERS = (
    *("/.yarn/cache", "/.yarn/unplugged", "/.yarn/berry", "/.cache/pre-commit"),
    *("/.vscode/extensions", "/.cursor/extensions", "/.claude/projects", "/.codex/sessions"),
    "/.local/state/fsguard",
)
_GIT_FOLDERS = ("hooks", "info", "modules")

# Faults of the pointer. Any other error is the machine's, and must not pass for "no target".
_UNWALKABLE = ("escape", "bad_path", "not_found", "not_a_folder", "link_loop")


class Survey:
    """One pass. A folder is known by its real path, and by the alias under which tools find it."""

    def __init__(self, folders: Folders, catalogue: Catalogue, evidence: Evidence) -> None:
        self._folders = folders
        self._roots = folders.roots
        self._catalogue = catalogue
        self._evidence = evidence
        self._home = os.path.expanduser("~")
        self._pointed = Pointed(catalogue)
        self._agenda = Agenda()

    def run(self, known: Iterable[str], outer: Iterable[tuple[Holder, bytes]] = ()) -> Pointed:
        """`known` has the paths of deeper holders, and `outer` some from outside the roots."""
        for root in self._roots.all:
            if real := self._resolve(root.path)[0]:
                self._folder(real, root.path, whole=False)
        for path in known:
            self._known(path)
        for holder, content in outer:
            self._follow_all(pointers_in(holder, content, self._home), holder, 0)
        self._agenda.run()
        return self._pointed

    def _protected(self, path: str, kind: str) -> bool:
        return is_protected(self._catalogue.classify(path, kind))

    def _known(self, path: str) -> None:
        folder, name = self._resolve(parent_of(path))[0], basename(path)
        if folder is None or not name:
            return
        real = join(folder, name)
        found = self._probe(real, last=False)
        # A git directory under an ordinary name is known only by its shape.
        if name in GIT_DIR_FILES and not self._protected(path, "file"):
            self._git_dir(folder, parent_of(path), parent_of(path))
        elif isinstance(found, str):
            self._entry(real, path, "link", whole=False)
        elif found is not Found.MISSING:
            self._entry(real, path, "folder" if found is Found.FOLDER else "file", whole=False)

    def _folder(self, real: str, alias: str, whole: bool) -> None:
        """`whole` says that everything in the folder is protected, whatever its name."""
        name = fold(basename(alias))
        if name == ".git":
            self._git_dir(real, alias, parent_of(alias))
        else:
            whole = whole or self._protected(alias, "folder")
            self._agenda.once((real, name, whole), partial(self._list, real, alias, whole))

    def _list(self, real: str, alias: str, whole: bool) -> None:
        catalogue = self._catalogue

        def may_matter(name: str) -> bool:
            return whole or is_protected(catalogue.classify(f"{prefix}{name}", "link"))

        def matters(name: str, kind: str) -> bool:
            if kind == "file":
                return holder_at(prefix + name, catalogue.classify) is not None
            return kind != "special" and may_matter(name)

        def sift(entries: Listing) -> Listing:
            names = entries if whole else catalogue.candidates(alias, entries)
            return {name: entries[name] for name in names if matters(name, entries[name])}

        prefix = join(alias, "")
        for name, kind in self._evidence.listing(self._folders, real, sift, may_matter).items():
            self._entry(join(real, name), prefix + name, kind, whole)

    def _entry(self, real: str, alias: str, kind: str, whole: bool) -> None:
        if kind == "link":
            whole = whole or self._protected(alias, "folder")
            target = self._follow(Pointer(alias, real, Kind.LINK), whole)
            # A link to a root or above makes all of it protected, so there is nothing to learn.
            if target is None or target in self._roots.anchors:
                return
            real = target
            kind = "folder" if self._probe(real, last=False) is Found.FOLDER else "file"
        if kind == "file":
            if holder := holder_at(alias, self._catalogue.classify):
                self._holder(real, holder)
        elif basename(alias) not in _BULK_NAMES and not alias.endswith(_BULK_FOLDERS):
            self._folder(real, alias, whole)

    def _git_dir(self, real: str, alias: str, project: str) -> None:
        self._agenda.once((real, project), partial(self._list_git_dir, real, alias, project))

    def _list_git_dir(self, real: str, alias: str, project: str, in_modules: bool = False) -> None:
        def sift(entries: Listing) -> Listing:
            # A submodule's name may hold slashes: look further down until its git directory.
            passage = in_modules and "HEAD" not in entries
            return {
                name: kind
                for name, kind in entries.items()
                if kind == "link"
                or name in (_GIT_FOLDERS if kind == "folder" else GIT_DIR_FILES)
                or (passage and kind == "folder" and name != "objects")
            }

        entries = self._evidence.listing(self._folders, real, sift, lambda name: True)
        for name, kind in entries.items():
            path: str | None = join(real, name)
            spelled = join(alias, name)
            if kind == "link":
                path = self._follow(Pointer(spelled, join(real, name), Kind.LINK), whole=True)
            if path is None or path in self._roots.anchors:
                continue
            if name in GIT_DIR_FILES and kind != "folder":
                self._holder(path, Holder(spelled, GIT_DIR_FILES[name], project))
            elif name in ("hooks", "info") and basename(alias) != "modules":
                self._folder(path, spelled, whole=True)
            elif name == "modules" or kind == "folder":
                self._agenda.once(path, partial(self._list_git_dir, path, spelled, spelled, True))

    def _holder(self, real: str, holder: Holder, hops: int = 0) -> None:
        key = (real, holder.syntax, holder.project, self._resolve(parent_of(holder.path))[0])
        self._agenda.once(key, partial(self._read, real, holder, hops))

    def _read(self, real: str, holder: Holder, hops: int) -> None:
        content = self._evidence.content(self._folders, real, MAX_HOLDER_BYTES + 1)
        pointers = pointers_in(holder, content, self._home)
        if real != holder.path:
            # Tools differ on whether a linked file's paths start at the link or at the file.
            from_real = pointers_in(holder._replace(path=real), content, self._home)
            pointers += [pointer._replace(holder=holder.path) for pointer in from_real]
        self._follow_all(pointers, holder, hops)

    def _follow_all(self, pointers: list[Pointer], holder: Holder, hops: int) -> None:
        for pointer in dict.fromkeys(pointers):
            target = self._follow(pointer)
            if pointer.kind is Kind.COMMONDIR:
                self._pointed.add_worktree(holder.project, target or normpath(pointer.target))
            if target is None or hops == MAX_HOPS:
                continue
            if syntax := TARGET_SYNTAX.get(pointer.kind):
                self._holder(target, Holder(pointer.target, syntax, holder.project), hops + 1)
            elif pointer.kind in (Kind.GITDIR, Kind.COMMONDIR):
                self._git_dir(target, target, holder.project)
            elif pointer.kind is Kind.HOOKS and target not in self._roots.anchors:
                self._folder(target, target, whole=True)

    def _follow(self, pointer: Pointer, whole: bool = False) -> str | None:
        """Protect a pointer's target. Returns its real path, unless that is outside the roots."""
        real, way = self._resolve(pointer.target)
        target = real or self._unresolved(pointer.target, way)
        holder = normpath(pointer.holder)
        links = [(path, isinstance(found, str)) for path, found in way]
        shown = self._roots.display(holder)
        self._pointed.add(Pointer(holder, target, pointer.kind), shown, whole, links)
        return real

    def _unresolved(self, path: str, way: list[tuple[str, Found | str]]) -> str:
        """Where a path that cannot be walked would lead, taking the links passed on the way."""
        path = normpath(path)
        for link, text in way:
            if isinstance(text, str) and f"{path}/".startswith(f"{link}/"):
                path = normpath(os.path.join(parent_of(link), text) + path[len(link) :])
        return path

    def _resolve(self, path: str) -> tuple[str | None, list[tuple[str, Found | str]]]:
        """The real path, if it can be walked and is inside, and what was passed on the way."""
        way: list[tuple[str, Found | str]] = []

        def probe(step: str, last: bool) -> Found | str:
            way.append((step, self._probe(step, last)))
            return way[-1][1]

        try:
            return resolve(self._roots, path, probe).path, way
        except GuardError as error:
            if error.code not in _UNWALKABLE:
                raise
            return None, way

    def _probe(self, path: str, last: bool) -> Found | str:
        return self._evidence.probe(self._folders, path, last)
