"""Finds git directories on disk by their shape, whatever they are called."""

from __future__ import annotations

import os
from functools import partial

from fsguard.errors import GuardError
from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.fs.paths import ancestors, join, parent_of
from fsguard.fs.reading import read_file
from fsguard.fs.roots import Roots
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import Level, Surface
from fsguard.protection.evidence import NOTHING_THERE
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


def enclosing_git_dirs(roots: Roots) -> dict[str, Surface]:
    """The roots that lie inside a git directory. Only names are looked at above a root."""
    return {
        anchor: _inside(folder)
        for anchor in roots.anchors
        for folder in ancestors(anchor)
        if is_git_shaped(partial(_exists_in, folder))
    }


def _exists_in(folder: str, name: str) -> bool:
    return os.access(join(folder, name), os.F_OK, follow_symlinks=False)


def git_shape(target: Target, folders: Folders, enclosing: dict[str, Surface]) -> Surface | None:
    """Whether a target is in a git directory, or would make one."""
    path = target.path
    if target.start and _makes_git_dir(fold(path).rpartition("/")[2], target):
        return _MAKES_ONE
    for anchor in folders.roots.anchors:
        if path.startswith(anchor) and path[len(anchor.rstrip("/")) :][:1] in "/":
            if anchor in enclosing:
                return enclosing[anchor]
            names = path[len(anchor) :].strip("/").split("/")
            if target.kind == "folder" and path != anchor:
                names.append("")
            if len(names) <= _SHALLOW:
                return _first_git_dir(folders, anchor, names)
            with Folders(folders.roots) as spare:
                return _first_git_dir(spare, anchor, names)
    return None


def _makes_git_dir(name: str, target: Target) -> bool:
    if target.start is None or target.kind == "folder":
        return False
    if name == "head":
        return target.kind == "link" or looks_like_head(target.start())
    return name == "commondir" or ("~" in name and is_short_name_of(name, "commondir"))


def _first_git_dir(folders: Folders, folder: str, names: list[str]) -> Surface | None:
    for depth, name in enumerate(names):
        if depth >= _SHALLOW:
            folders.trim()
        try:
            fd = folders.open(folder)
        except OSError as error:
            if error.errno in NOTHING_THERE:
                return None
            raise
        has_head = os.access("HEAD", os.F_OK, dir_fd=fd, follow_symlinks=False)
        if has_head and is_git_shaped(partial(_will_have, fd, fold(name))):
            return _inside(folders.roots.display(folder))
        folder = join(folder, name)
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
