"""Finds git directories on disk by their shape, whatever they are called."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from fsguard.errors import GuardError
from fsguard.fs import syscalls
from fsguard.fs.folders import Folders, Found
from fsguard.fs.paths import ancestors, join, parent_of
from fsguard.fs.reading import read_file
from fsguard.fs.roots import Roots
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import Level, Surface
from fsguard.protection.evidence import NOTHING_THERE, Evidence
from fsguard.protection.git_layout import is_git_shaped, looks_like_head
from fsguard.protection.holders import Holder, Syntax
from fsguard.protection.pointers import pointers_in
from fsguard.protection.spelling import fold, is_short_name_of

_POINTER_FILE_BYTES = 8192

# Below this depth the caller's `Folders` may have let go of the upper folders already.
_SHALLOW = 8


def _inside(folder: str) -> Surface:
    reason = f"{folder} is shaped like a git directory, whose config and hooks git would run."
    return Surface(Level.PROTECTED, "git", reason, "HEAD")


_MAKES_ONE = Surface(
    Level.PROTECTED,
    "git",
    "This can turn its folder into a git directory, whose config and hooks git would run.",
    "HEAD",
)


class GitShapes:
    """Tells whether a target is in a git directory, or would make one.

    What holds for a root is settled here, once. Above a root, only names are looked at.
    """

    def __init__(self, folders: Folders, evidence: Evidence) -> None:
        self._anchors: list[tuple[str, Surface | None, bool]] = []
        for anchor in folders.roots.anchors:
            above = [top for top in ancestors(anchor) if is_git_shaped(partial(_exists_in, top))]
            has_head = evidence.probe(folders, join(anchor, "HEAD"), True) is not Found.MISSING
            self._anchors.append((join(anchor, ""), _inside(above[0]) if above else None, has_head))

    def surface(self, target: Target, folders: Folders) -> Surface | None:
        path, _, kind, start = target
        if kind == "folder":
            path += "/"
        elif start and _makes_git_dir(path[path.rfind("/") + 1 :], kind, start):
            return _MAKES_ONE
        for prefix, enclosing, has_head in self._anchors:
            if path.startswith(prefix):
                if enclosing:
                    return enclosing
                end = len(prefix) - 1 if has_head else path.find("/", len(prefix))
                if end < 0:
                    return None
                if path.count("/", end) <= _SHALLOW:
                    return _first_git_dir(folders, path, end, trim=False)
                with Folders(folders.roots) as spare:
                    return _first_git_dir(spare, path, end, trim=True)
        return None


def _exists_in(folder: str, name: str) -> bool:
    return os.access(join(folder, name), os.F_OK, follow_symlinks=False)


def _makes_git_dir(name: str, kind: str, start: Callable[[], bytes]) -> bool:
    name = fold(name).rpartition("/")[2]
    if name == "head":
        return kind == "link" or looks_like_head(start())
    return name == "commondir" or ("~" in name and is_short_name_of(name, "commondir"))


def _first_git_dir(folders: Folders, path: str, end: int, trim: bool) -> Surface | None:
    """Probe the folder that ends at the slash `path[end]`, and each one below it."""
    while end >= 0:
        if trim:
            folders.trim()
        folder = path[:end] or "/"
        try:
            fd = folders.open(folder)
        except OSError as error:
            if error.errno in NOTHING_THERE:
                return None
            raise
        if os.access("HEAD", os.F_OK, dir_fd=fd, follow_symlinks=False):
            next_name = fold(path[end + 1 :]).partition("/")[0]
            if is_git_shaped(partial(_will_have, fd, next_name)):
                return _inside(folders.roots.display(folder))
        end = path.find("/", end + 1)
    return None


def _will_have(folder: int, new_name: str, name: str) -> bool:
    return name == new_name or syscalls.lstat(folder, name) is not None


def linked_git_dirs(roots: Roots) -> list[str]:
    """The git directory of each writable root that is a linked worktree.

    Whoever can write a `.git` file can name any folder in it, so that folder must point back.
    """
    with Folders(roots) as folders:
        found = [_linked_git_dir(folders, root.path) for root in roots.all if root.writable]
    return [git_dir for git_dir in found if git_dir]


def _linked_git_dir(folders: Folders, root: str) -> str | None:
    git_file = join(root, ".git")
    try:
        named = _path_in(folders, Holder(git_file, Syntax.GIT_FILE, root))
        if named is None:
            return None
        candidate = Roots(named)
    except (OSError, GuardError):
        return None
    try:
        git_dir = candidate.primary
        if not parent_of(git_dir).endswith("/worktrees") or not _exists_in(git_dir, "commondir"):
            return None
        with Folders(candidate) as inside:
            back = _path_in(inside, Holder(join(git_dir, "gitdir"), Syntax.COMMONDIR, git_dir))
        # Only the folder is resolved: `.git` itself is the workspace's to change.
        points_back = back and back.endswith("/.git") and os.path.realpath(parent_of(back)) == root
        return git_dir if points_back else None
    except (OSError, GuardError):
        return None
    finally:
        candidate.close()


def _path_in(folders: Folders, holder: Holder) -> str | None:
    pointers = pointers_in(holder, read_file(folders, holder.path, _POINTER_FILE_BYTES))
    return pointers[0].target if pointers else None
