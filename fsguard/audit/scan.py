"""All that is protected in a checkout: by name, and by the pointers that those files hold."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from posixpath import basename
from typing import NamedTuple

from fsguard.audit import git_files
from fsguard.audit.checkout import Checkout
from fsguard.audit.naming import IN_GIT_DIR, Item, Names
from fsguard.audit.walk import Entries, kind_in, note_unreadable, subfolders, walk
from fsguard.errors import GuardError, os_failure
from fsguard.fs.paths import ancestors, is_within, parent_of
from fsguard.fs.reading import kind_of
from fsguard.protection.catalogue import Surface, is_protected
from fsguard.protection.deep import EVERYWHERE
from fsguard.protection.evidence import Evidence
from fsguard.protection.holders import GIT_DIR_FILES, holder_at
from fsguard.protection.pointed import Pointed
from fsguard.protection.pointers import Kind, Pointer
from fsguard.protection.survey import Survey
from fsguard.store.holders import KnownHolders

_SHAPE_NAMES = ("head", "commondir", "objects", "refs")


class UnreadableError(GuardError):
    """Part of the tree could not be seen, so there is no verdict."""

    code = "unreadable"
    exit_code = 6


class Reached(NamedTuple):
    item: Item
    pointer: Pointer

    @property
    def alias(self) -> str:
        """The path under which tools come upon the file."""
        holder, target, kind = self.pointer
        return holder + self.item.path[len(target) :] if kind is Kind.LINK else self.item.path


class Scan:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.names = Names(checkout)
        self.pointed = Pointed(self.names.catalogue)
        self.reached: dict[str, list[Reached]] = {}
        self.unreadable = self.names.unreadable
        self._pointing: list[str] = []
        self.refresh()

    def refresh(self, paths: Collection[str] | None = None) -> set[str]:
        """Look again at some paths and below, or at all. Returns where to look for changes."""
        shared = self.checkout.shared_git_dirs
        if paths is None or any(path in paths for path in shared):
            # In this order, since a bare repository can have the checkout inside it.
            paths = [self.checkout.top]
            affected = self.names.update(shared) | self.names.update(paths)
        else:
            affected = self.names.update(paths)
        if affected or any(self.pointed.surface(path, "link") for path in paths):
            affected |= self._follow_pointers(affected)
        return affected

    def items(self) -> list[Item]:
        """The protected files and links."""
        reached = {path: ways[0].item for path, ways in self.reached.items()}
        return sorted((reached | self.names.protected).values())

    def surface(self, path: str, kind: str) -> Surface | None:
        """Why a path is protected, whether or not anything is there."""
        if is_protected(named := self.names.surface(path, kind)):
            return named
        if ways := self.reached.get(path):
            return ways[0].item.surface
        pointed = self.pointed.surface(path, kind)
        # Of a git directory, only the live files count.
        if pointed and self.names.git_dir_of(path) and not self._is_target(path):
            return None
        return pointed

    def tracks(self, path: str) -> bool:
        """Python's caches and fsguard's own state change whenever a hook or fsguard runs."""
        return "/__pycache__/" not in path and not is_within(path, self.checkout.store.home)

    def place_to_refresh(self, path: str, is_folder: bool) -> str | None:
        """Where to look again after news of a change at `path`, if it can matter at all."""
        names, name = self.names, basename(path).lower()
        if not self.tracks(path):
            return None
        if git_dir := names.git_dir_of(path):
            inner = path[len(git_dir) + 1 :]
            if git_files.is_live(inner, "link"):
                return [*filter(names.git_dirs.__contains__, ancestors(path))][-1]
            if "/.git/" in path or not is_within(path, self.checkout.top):
                return self.checkout.top if self._is_target(path) else None
        if name in _SHAPE_NAMES and path != self.checkout.top:
            return parent_of(path)
        if is_folder or self.surface(path, "link") or self.surface(path, "file"):
            return path
        return None

    def _is_target(self, path: str) -> bool:
        return any(
            is_within(path, pointer.target) and not _makes_git_dir(pointer)
            for pointer in self.pointed.pointers
        )

    def tell_guards(self) -> None:
        """Store the holders that a guard would not find by itself."""
        known, top = KnownHolders(self.checkout.store), self.checkout.top
        deep = {path for path in self._pointing if is_within(path, top)}
        if deep:
            deep -= {pointer.holder for pointer in self._survey(()).pointers}
        # What a holder that cannot be read now points at is unknown, so it may be anything.
        hidden = [path for paths in known().values() for path in paths if self.is_hidden(path)]
        arrows = [
            *((pointer.holder, pointer.target) for pointer in self.pointed.pointers),
            *((pointer.holder, link) for link, pointer in self.pointed.passed_links),
            *((path, EVERYWHERE) for path in hidden),
        ]
        known.replace(deep.union(hidden), arrows)

    def require_whole(self) -> None:
        for path, why in self.unreadable.items():
            raise UnreadableError(
                f"{self.checkout.show(path)} cannot be read: {why}.",
                path=self.checkout.show(path),
                next_step="Make it readable, or move it out of the workspace.",
            )

    def is_hidden(self, path: str) -> bool:
        """Whether the scan could not see `path`."""
        unreadable = self.unreadable
        return bool(unreadable) and any(map(unreadable.__contains__, (path, *ancestors(path))))

    def _holds_pointers(self, item: Item) -> bool:
        if item.kind == "link":
            return True
        if item.surface is not IN_GIT_DIR:
            return holder_at(item.path, self.names.catalogue.classify) is not None
        # A submodule's or worktree's is reached from its `.git` file, which tells its project.
        folder = parent_of(item.path)
        outermost = not self.names.git_dir_of(folder) and is_within(folder, self.checkout.top)
        return outermost and basename(item.path) in GIT_DIR_FILES

    def _survey(self, holders: Iterable[str]) -> Pointed:
        checkout = self.checkout
        checkout.folders.close()
        survey = Survey(checkout.folders, self.names.catalogue, Evidence(checkout.roots, None))
        try:
            return survey.run(holders)
        except OSError as error:
            raise os_failure(error.errno, checkout.top) from error

    def _follow_pointers(self, affected: set[str]) -> set[str]:
        protected = self.names.protected
        asked = (protected[path] for path in {*affected, *self._pointing} if path in protected)
        holders = sorted(item.path for item in asked if self._holds_pointers(item))
        self.pointed = self._survey(holders)
        pointers = [p for p in self.pointed.pointers if self.checkout.holds(p.target)]
        pointing = {pointer.holder for pointer in pointers}
        self._pointing = [path for path in holders if path in pointing]
        before, self.reached = self.reached, {}
        changed: set[str] = set()
        listed: dict[str, list[tuple[str, str]]] = {}
        for pointer in pointers:
            if _makes_git_dir(pointer):
                changed |= self.names.add_git_dir(pointer.target)
            elif pointer.kind is Kind.UNREAD:
                self.unreadable[pointer.holder] = "It is too large, or holds too many pointers"
            else:
                self._reach(self._places(pointer, listed), pointer)
        for link, pointer in self.pointed.passed_links:
            if self.checkout.holds(link):
                self._reach([(link, "link")], pointer._replace(target=link, kind=Kind.SETTING))
        return changed | before.keys() | self.reached.keys()

    def _reach(self, places: Iterable[tuple[str, str]], pointer: Pointer) -> None:
        for path, kind in places:
            if surface := self.pointed.surface(path, kind):
                self.reached.setdefault(path, []).append(
                    Reached(Item(path, kind, surface), pointer)
                )

    def _places(
        self, pointer: Pointer, listed: dict[str, list[tuple[str, str]]]
    ) -> list[tuple[str, str]]:
        """The path and kind of each file or link that a pointer may protect."""
        _, target, kind = pointer
        if kind is Kind.INSTRUCTIONS_NAME and not is_protected(self.names.surface(target, "file")):
            everything = self._files_under(parent_of(target), listed)
            return [found for found in everything if basename(found[0]) == basename(target)]
        try:
            status = self.checkout.fresh_folders().status(target)
        except OSError as error:
            # Prose can name what no file could be called.
            if isinstance(error, PermissionError):
                note_unreadable(self.unreadable, target, error)
            return []
        found = status and kind_of(status.st_mode)
        if found == "folder":
            return self._files_under(target, listed) if kind in (Kind.HOOKS, Kind.LINK) else []
        return [(target, "link" if found == "link" else "file")] if found else []

    def _files_under(
        self, top: str, listed: dict[str, list[tuple[str, str]]]
    ) -> list[tuple[str, str]]:
        def visit(prefix: str, entries: Entries) -> list[str]:
            kinds = ((prefix + entry.name, kind_in(entry)) for entry in entries)
            listed[top] += (found for found in kinds if found[1] != "folder")
            return [name for name in subfolders(entries) if name != ".git"]

        if top not in listed:
            listed[top] = []
            walk(self.checkout.fresh_folders(), top, visit, self.unreadable)
        return listed[top]


def _makes_git_dir(pointer: Pointer) -> bool:
    is_link_for_git = pointer.kind is Kind.LINK and basename(pointer.holder) == ".git"
    return is_link_for_git or pointer.kind in (Kind.GITDIR, Kind.COMMONDIR)
