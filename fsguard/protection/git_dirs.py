"""Finds git directories on disk by their shape, whatever they are called."""

from __future__ import annotations

import os
from contextlib import closing, suppress
from functools import partial

from fsguard.errors import GuardError
from fsguard.fs import syscalls
from fsguard.fs.folders import Folders, Found
from fsguard.fs.paths import ancestors, is_within, join, parent_of
from fsguard.fs.reading import list_folder, read_file
from fsguard.fs.roots import Roots
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import Level, Surface
from fsguard.protection.evidence import NOTHING_THERE, Evidence
from fsguard.protection.git_layout import MAKES_GIT_DIR, OWN_FOLDERS, is_git_shaped, makes_git_dir
from fsguard.protection.holders import Holder, Syntax
from fsguard.protection.pointers import pointers_in
from fsguard.protection.spelling import fold

_POINTER_FILE_BYTES = 8192


def _inside(folder: str) -> Surface:
    reason = f"{folder} is shaped like a git directory, whose config and hooks git would run."
    return Surface(Level.PROTECTED, "git", reason, "HEAD")


class GitShapes:
    """Tells whether a target is in a git directory, or would make one.

    What holds for a root is settled here, once.
    """

    def __init__(self, folders: Folders, evidence: Evidence) -> None:
        self._anchors: list[tuple[str, Surface | None, bool]] = []
        self._clear: tuple[Folders | None, set[str]] = (None, set())
        for anchor in folders.roots.anchors:
            above = [top for top in ancestors(anchor) if _encloses(top, anchor)]
            has_head = evidence.probe(folders, join(anchor, "HEAD"), True) is not Found.MISSING
            self._anchors.append((join(anchor, ""), _inside(above[0]) if above else None, has_head))

    def forget(self) -> None:
        """What one operation has found clear says nothing to the next."""
        self._clear = (None, set())

    def surface(self, target: Target, folders: Folders) -> Surface | None:
        path, _, kind, start = target
        if kind == "folder":
            path += "/"
        elif start and makes_git_dir(path, kind, start):
            return MAKES_GIT_DIR
        for prefix, enclosing, has_head in self._anchors:
            if path.startswith(prefix):
                if enclosing:
                    return enclosing
                end = len(prefix) - 1 if has_head else path.find("/", len(prefix))
                if end < 0:
                    return None
                user, clear = self._clear
                if user is not folders:
                    self._clear = (folders, clear := set())
                return _first_git_dir(folders, path, end, clear)
        return None


def _encloses(folder: str, root: str) -> bool:
    if not is_git_shaped(partial(_exists_in, folder)):
        return False
    with suppress(GuardError), closing(Roots(folder)) as outer, Folders(outer) as folders:
        return not _in_own_worktree(folders, folder, root)
    return True


def _in_own_worktree(folders: Folders, git_dir: str, path: str) -> bool:
    """Whether `path` is in a checkout that a bare repository keeps in its own folder.

    Only the repository's list counts, which is protected like the rest of it.
    """
    prefix = join(git_dir, "")
    if fold(path[len(prefix) :]).partition("/")[0] in OWN_FOLDERS:
        return False
    with suppress(OSError, GuardError):
        for name in list_folder(folders, f"{prefix}worktrees"):
            with suppress(OSError, GuardError):
                back = Holder(f"{prefix}worktrees/{name}/gitdir", Syntax.COMMONDIR, git_dir)
                top = parent_of(os.path.normpath(_path_in(folders, back) or "/"))
                if top.startswith(prefix) and is_within(path, top):
                    return True
    return False


def _exists_in(folder: str, name: str) -> bool:
    return os.access(join(folder, name), os.F_OK, follow_symlinks=False)


def _first_git_dir(folders: Folders, path: str, end: int, clear: set[str]) -> Surface | None:
    """Probe the folder that ends at the slash `path[end]`, and each one below it.

    `clear` gathers the folders that have no `HEAD` in or above them.
    """
    last = path.rfind("/")
    known = last if clear else -1
    while known >= end and path[:known] not in clear:
        known = path.rfind("/", 0, known)
    if known >= end:
        end = path.find("/", known + 1)
    headless = True
    while end >= 0:
        folders.trim()
        folder = path[:end] or "/"
        try:
            fd = folders.open(folder)
        except OSError as error:
            if error.errno not in NOTHING_THERE:
                raise
            if headless:
                clear.add(path[:last])
            return None
        if os.access("HEAD", os.F_OK, dir_fd=fd, follow_symlinks=False):
            headless = False
            next_name = fold(path[end + 1 :]).partition("/")[0]
            shaped = is_git_shaped(partial(_will_have, fd, next_name))
            if shaped and not _in_own_worktree(folders, folder, parent_of(path)):
                return _inside(folders.roots.display(folder))
        elif headless:
            clear.add(path[:end])
        end = path.find("/", end + 1)
    return None


def _will_have(folder: int, new_name: str, name: str) -> bool:
    return name == new_name or syscalls.lstat(folder, name) is not None


def linked_git_dirs(roots: Roots) -> list[str]:
    """The git directories of each writable root that is a linked worktree: its own, and the
    common one that holds its objects and refs, unless worktrees are kept in that one too."""
    found = []
    for worktree, git_dir in linked_worktrees(roots).items():
        common = common_dir(git_dir)
        shared = is_git_shaped(partial(_exists_in, common)) and common not in ancestors(worktree)
        found += [git_dir, common] if shared else [git_dir]
    return found


def linked_worktrees(roots: Roots) -> dict[str, str]:
    """Each writable root that is a linked worktree, with its git directory.

    Whoever can write a `.git` file can name any folder in it, so that folder must point back.
    """
    with Folders(roots) as folders:
        writable = (root.path for root in roots.all if root.writable)
        return {path: found for path in writable if (found := _linked_git_dir(folders, path))}


def common_dir(linked_git_dir: str) -> str:
    """The git directory whose config and hooks a linked worktree shares."""
    return parent_of(parent_of(linked_git_dir))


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
