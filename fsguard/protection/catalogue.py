"""What a path's names alone say about it. Nothing here touches a disk."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

from fsguard.protection import table
from fsguard.protection.patterns import Index, expand
from fsguard.protection.spelling import readings

# Bounds the memory that a walk of any tree can take.
_MAX_REMEMBERED_FOLDERS = 4096

# The first name of a pattern or path that starts at the top. No file can be called this.
_TOP = "\0"


class Level(StrEnum):
    PROTECTED = "protected"
    NOTABLE = "notable"


class Surface(NamedTuple):
    """Why a path matters."""

    level: Level
    category: str
    reason: str
    pattern: str


_WORKTREE = Surface(Level.NOTABLE, "worktree", "", "")


def classify(path: str, kind: str = "file") -> Surface | None:
    """The surface that a slash path belongs to, or None if it is ordinary.

    `kind` is `file`, `folder` or `link`. Only an absolute path can match a row for the home folder.
    """
    return _catalogue_for(os.environ.get("HOME") if path[:1] == "/" else None).classify(path, kind)


@lru_cache(maxsize=2)
def _catalogue_for(home: str | None) -> Catalogue:
    return Catalogue()


def strongest(first: Surface | None, second: Surface | None) -> Surface | None:
    """The one with the higher level, or the first if they are level."""
    if first is None or (is_protected(second) and not is_protected(first)):
        return second
    return first


def is_protected(surface: Surface | None) -> bool:
    return surface is not None and surface.level is Level.PROTECTED


@cache
def surfaces() -> list[Surface]:
    """Every pattern in the table."""
    return [
        Surface(level, category, reason, pattern)
        for level in Level
        for category, rows in table.TABLE[level].items()
        for reason, patterns in rows.items()
        for pattern in expand(patterns)
    ]


def _entries() -> list[tuple[str, Surface]]:
    worktrees = [(pattern, _WORKTREE) for pattern in expand(table.WORKTREES)]
    return [(surface.pattern, surface) for surface in surfaces()] + worktrees


@cache
def _anywhere() -> Index[Surface]:
    return Index([(text.lower(), surface) for text, surface in _entries() if text[0] not in "/~$"])


class _Scope(NamedTuple):
    """What the names down to a folder mean for those inside it."""

    inherited: Surface | None = None
    begun: Index[Surface] | None = None
    """What is left of each pattern whose first names have matched."""

    protected_depth: int = 0
    in_dependency: bool = False

    def matches(self, name: str) -> list[tuple[str, Surface]]:
        found = _anywhere().match(name)
        if self.begun:
            found = self.begun.match(name) + found
        if self.in_dependency:
            return [match for match in found if match[1].category in table.LIVE_IN_DEPENDENCIES]
        return found

    def enter(self, name: str) -> _Scope:
        found = self.matches(name)
        if not (found or self.begun or self.protected_depth):
            return self
        # Only the agent's own folder is forgiven: `.git/.claude/worktrees/x` gains nothing.
        if self.protected_depth == 2 and ("", _WORKTREE) in found:
            return _Scope()
        inherited, in_dependency = self.inherited, self.in_dependency
        for rest, surface in reversed(found):
            if rest == "**":
                inherited = strongest(surface, inherited)
                in_dependency |= surface.category == "dependency"
        begun = [match for match in found if match[0] not in ("", "**")]
        depth = self.protected_depth + is_protected(inherited)
        return _Scope(inherited, Index(begun) if begun else None, depth, in_dependency)

    def judge(self, name: str, kind: str) -> Surface | None:
        if kind == "folder":
            return self.enter(name).inherited
        best = None
        for rest, surface in self.matches(name):
            if rest in ("", "**"):
                best = best if surface is _WORKTREE else strongest(best, surface)
            elif kind == "link" and is_protected(surface) and not is_protected(self.inherited):
                reason = f"A link here redirects {surface.pattern}. {surface.reason}"
                best = strongest(best, surface._replace(reason=reason))
        return strongest(best, self.inherited)


class Catalogue:
    """The table, with the folders that the environment names filled in. Threads may share one.

    Each of `projects` is the top of a project, even if it lies inside an installed dependency.
    `resolve` gives another spelling of the home folder and its like, to be matched as well.
    """

    def __init__(
        self,
        environ: Mapping[str, str] = os.environ,
        projects: Iterable[str] = (),
        resolve: Callable[[str], str] = str,
    ) -> None:
        self._anywhere = _anywhere()
        self._projects = {_names(reading) for path in projects for reading in readings(path)}
        self._project_names = {name for names in self._projects for name in names[-1:]}
        self._top = _Scope(begun=Index(_anchored(environ, resolve)))
        self._scopes: dict[str, tuple[_Scope, ...]] = {}

    def classify(self, path: str, kind: str = "file") -> Surface | None:
        """Like the function `classify`."""
        cut = path.rfind("/") + 1
        name = path[cut:].lower()
        if not name.isascii() or name[-1:] in ". " or ":" in name or "\\" in name:
            return self._classify_readings(path, kind)
        scopes = self._scopes.get(path[:cut]) or self._scopes_of(path[:cut])
        scope = scopes[0]
        if len(scopes) > 1:
            return strongest(scope.judge(name, kind), scopes[1].judge(name, kind))
        if scope.begun or self._anywhere.may_match(name):
            return scope.judge(name, kind)
        return scope.inherited

    def inherited(self, folder: str) -> Surface | None:
        """The least that every file in a folder is. `folder` is empty for a relative top."""
        return self.classify(folder, "folder") if folder else None

    def candidates(self, folder: str, names: Collection[str]) -> list[str]:
        """Those of a folder's names that can differ from `inherited(folder)`.

        A walk of a whole tree needs to classify only these. Sifting is several times as fast.
        """
        prefix = folder and folder.removesuffix("/") + "/"
        scopes = self._scopes.get(prefix) or self._scopes_of(prefix)
        joined = "/".join(names)
        if not _is_plain(joined):
            odd = [name for name in names if not _is_plain(name)]
            return odd + self.candidates(folder, list(filter(_is_plain, names)))
        lowered = joined.lower().split("/")
        found = self._anywhere.sift(lowered)
        for scope in scopes:
            if scope.begun:
                found |= scope.begun.sift(lowered)
        return [name for name in names if name.lower() in found] if found else []

    def _classify_readings(self, path: str, kind: str) -> Surface | None:
        best = None
        for reading in readings(path):
            if names := _names(reading):
                best = strongest(best, self._walk(names[:-1]).judge(names[-1], kind))
        return best

    def _scopes_of(self, prefix: str) -> tuple[_Scope, ...]:
        if len(self._scopes) >= _MAX_REMEMBERED_FOLDERS:
            self._scopes = {}
        # A walk of a tree has usually just been to the parent.
        cut = prefix.rfind("/", 0, -1) + 1
        above, name = self._scopes.get(prefix[:cut], ()), prefix[cut:-1].lower()
        if len(above) == 1 and name and _is_plain(prefix[cut:]) and name not in self._project_names:
            scopes: tuple[_Scope, ...] = (above[0].enter(name),)
        else:
            scopes = tuple(self._walk(_names(reading)) for reading in readings(prefix))
        self._scopes[prefix] = scopes
        return scopes

    def _walk(self, names: tuple[str, ...]) -> _Scope:
        scope = self._top
        for depth, name in enumerate(names):
            scope = scope.enter(name)
            if scope.in_dependency and names[: depth + 1] in self._projects:
                scope = scope._replace(in_dependency=False)
        return scope


def _is_plain(names: str) -> bool:
    """Whether letter case is all that these slash-separated names could differ in."""
    return names.isascii() and not (
        "~" in names
        or ":" in names
        or "\\" in names
        or "./" in names
        or " /" in names
        or names.endswith((".", " "))
    )


def _names(reading: str) -> tuple[str, ...]:
    names = tuple(name for name in reading.split("/") if name not in ("", "."))
    return (_TOP, *names) if reading[0] == "/" else names


def _anchored(
    environ: Mapping[str, str], resolve: Callable[[str], str]
) -> Iterator[tuple[str, Surface]]:
    """The patterns that start at `/`, `~` or a variable, each from the top."""
    home = environ.get("HOME") or os.path.expanduser("~")
    spellings: dict[str, set[str]] = {}
    for pattern, surface in _entries():
        if pattern[0] not in "/~$":
            continue
        cut = pattern.index("/", 1)
        anchor = pattern[:cut]
        if anchor not in spellings:
            spellings[anchor] = {
                "/".join(_names(readings(spelling)[-1]))
                for folder in _folders(anchor, home, environ)
                if folder.startswith("/")
                for spelling in {folder, resolve(folder)}
            }
        for start in spellings[anchor]:
            yield start + pattern[cut:].lower(), surface


def _folders(anchor: str, home: str, environ: Mapping[str, str]) -> set[str]:
    if anchor[0] != "$":
        return {home if anchor == "~" else anchor}
    default = table.DEFAULT_FOLDERS.get(anchor[1:])
    return {environ.get(anchor[1:], ""), "" if default is None else home + default}
