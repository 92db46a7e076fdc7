"""The paths that are protected because something points at them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fsguard.fs.paths import ancestors, parent_of
from fsguard.protection.catalogue import Catalogue, Level, Surface, is_protected
from fsguard.protection.git_layout import OWN_FOLDERS
from fsguard.protection.pointers import (
    FOLDER_KINDS,
    MAX_HOLDER_BYTES,
    MAX_POINTER_DEPTH,
    MAX_POINTERS_IN_HOLDER,
    Kind,
    Pointer,
)
from fsguard.protection.spelling import fold, is_short_name_of, readings

_REASONS = {
    Kind.LINK: "{} is a link that leads here.",
    Kind.GITDIR: "{} makes this a git directory.",
    Kind.COMMONDIR: "{} makes git take its config and hooks from here.",
    Kind.HOOKS: "{} names this as a place for hooks.",
    Kind.INCLUDE: "{} includes this in git's config.",
    Kind.SETTING: "{} takes settings from this file.",
    Kind.SCRIPT: "A command in {} runs this file.",
    Kind.SOURCE: "{} sources this file.",
    Kind.IMPORT: "{} imports this file into an agent's instructions.",
    Kind.INSTRUCTIONS_NAME: "{} makes agents take files of this name as instructions.",
    Kind.UNREAD: f"{{}} is past a limit ({MAX_HOLDER_BYTES >> 20} MiB, {MAX_POINTERS_IN_HOLDER:,}"
    f" pointers, each {MAX_POINTER_DEPTH} folders deep), so it may point at anything here.",
}


class _Claim(NamedTuple):
    surface: Surface
    kinds: tuple[str, ...]
    """The kinds of entry that are protected at the claim's own path."""

    below: bool = False
    alias: str | None = None
    """Protects only what would be protected under this other path."""

    spares_worktrees: bool = False


_ANY = ("file", "folder", "link")


class Pointed:
    """Filled by one survey, and only read from then on."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.pointers: dict[Pointer, None] = {}
        self.passed_links: dict[tuple[str, Pointer], None] = {}
        """The links on the way to a target, which are protected too."""
        self._catalogue = catalogue
        self._claims: dict[str, list[_Claim]] = {}
        self._names: dict[str, list[tuple[str, Surface]]] = {}
        self._prefixes: tuple[str, ...] = ()
        self._worktrees: tuple[str, ...] = ()

    def add(
        self, pointer: Pointer, shown: str, whole: bool, way: Iterable[tuple[str, bool]]
    ) -> None:
        """Protect a pointer's resolved target.

        `shown` is the holder's name for people. `whole` says that all under a link's target counts.
        `way` has each path that resolving passed, and whether it was a link.
        """
        self.pointers[pointer] = None
        holder, target, kind = pointer
        surface = Surface(Level.PROTECTED, "pointer", _REASONS[kind].format(shown), kind.value)
        if whole or kind in FOLDER_KINDS:
            self._claim(target, _Claim(surface, _ANY, True, None, kind is Kind.COMMONDIR))
        elif kind is Kind.LINK:
            self._claim(target, _Claim(surface, _ANY, below=True, alias=holder))
        else:
            self._claim(target, _Claim(surface, ("file", "link")))
        if kind is Kind.INSTRUCTIONS_NAME:
            name = fold(target).rpartition("/")[2]
            self._names.setdefault(name, []).append((_prefix(fold(parent_of(target))), surface))
        redirect = surface._replace(reason=f"This is on the way to what {shown} points at.")
        for path, is_link in {**dict.fromkeys(ancestors(target), False), **dict(way)}.items():
            if path not in (target, holder):
                self._claim(path, _Claim(redirect, _ANY if is_link else ("link",)))
                if is_link:
                    self.passed_links[path, pointer] = None

    def add_worktree(self, top: str, common_dir: str) -> None:
        """A bare repository may keep a checkout in its own folder, which is none of git's data."""
        inner = fold(top).removeprefix(_prefix(fold(common_dir)))
        if not inner.startswith("/") and inner.partition("/")[0] not in OWN_FOLDERS:
            self._worktrees += (_prefix(fold(top)),)

    def _claim(self, path: str, claim: _Claim) -> None:
        for reading in readings(path):
            claims = self._claims.setdefault(reading, [])
            if all(claim[1:] != other[1:] for other in claims):
                claims.append(claim)
                if claim.below:
                    self._prefixes += (_prefix(reading),)

    def surface(self, path: str, kind: str) -> Surface | None:
        """Why an absolute path is protected, if a pointer makes it so."""
        if not self._claims:
            return None
        folded = fold(path)
        if folded == path.lower() and "~" not in folded and "/.." not in folded:
            if not (folded in self._claims or folded.startswith(self._prefixes) or self._names):
                return None
            return self._match(folded, kind)
        for reading in readings(path):
            for spelling in (reading, *self._long_spellings(reading)):
                if surface := self._match(spelling, kind):
                    return surface
        return None

    def _match(self, path: str, kind: str) -> Surface | None:
        for claim in self._claims.get(path, ()):
            if kind in claim.kinds and self._holds(claim, "", kind):
                return claim.surface
        for folder in ancestors(path) if path.startswith(self._prefixes) else ():
            for claim in self._claims.get(folder, ()):
                if claim.spares_worktrees and path.startswith(self._worktrees):
                    continue
                if claim.below and self._holds(claim, path[len(_prefix(folder)) - 1 :], kind):
                    return claim.surface
        for prefix, surface in self._names.get(path.rpartition("/")[2], ()):
            if kind != "folder" and path.startswith(prefix):
                return surface
        return None

    def _holds(self, claim: _Claim, rest: str, kind: str) -> bool:
        return claim.alias is None or is_protected(
            self._catalogue.classify(claim.alias + rest, kind)
        )

    def _long_spellings(self, path: str) -> Iterator[str]:
        """`path` with the names of each claim in place of 8.3 names that could stand for them."""
        names = path.split("/")
        for claimed in self._claims if "~" in path else ():
            long = claimed.split("/")
            if len(long) <= len(names) and all(
                name == other or is_short_name_of(name, other)
                for name, other in zip(names, long, strict=False)
            ):
                yield "/".join(long + names[len(long) :])


def _prefix(folder: str) -> str:
    return folder.removesuffix("/") + "/"
