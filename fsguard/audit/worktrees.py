"""The checkouts that agents make and remove in their own folders, such as `.claude/worktrees/x`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from posixpath import basename, relpath
from typing import NamedTuple

from fsguard.audit.scan import Scan
from fsguard.audit.versions import content, plain_mode
from fsguard.fs.paths import ancestors, is_within, join, parent_of
from fsguard.protection.catalogue import is_protected
from fsguard.staging.steps import Entry, same_content


class Worktree(NamedTuple):
    top: str
    project: str
    """The folder that holds the agent's own."""

    def original(self, path: str) -> str:
        """The project's path for one in the worktree."""
        return join(self.project, path[len(self.top) + 1 :])


def worktree_of(scan: Scan, path: str) -> Worktree | None:
    """The innermost one that holds `path`, below the audited folder."""
    inherited = scan.names.catalogue.inherited
    for top in ancestors(path) if "/worktrees/" in path else ():
        project = parent_of(parent_of(parent_of(top)))
        # Nothing else ends the protection of a folder.
        starts_afresh = is_protected(inherited(parent_of(top))) and inherited(top) is None
        if starts_afresh and is_within(project, scan.checkout.top):
            return Worktree(top, project)
    return None


def came_with_worktree(scan: Scan, path: str, found: Entry, expected: Mapping[str, Entry]) -> bool:
    """Whether a new file is a worktree's link to this repository, or a copy of a sound file."""
    if (worktree := worktree_of(scan, path)) is None:
        return False
    if path == join(worktree.top, ".git"):
        return found.kind == "file" and _names_own_repository(scan, worktree, content(found) or b"")
    original = expected.get(worktree.original(path))
    if original is None or not same_content(original, found):
        return False
    if found.kind == "link":
        # The same text must not lead somewhere else from here.
        return all(
            is_within(pointer.target, worktree.top)
            for pointer in scan.pointed.pointers
            if pointer.holder == path
        )
    return plain_mode(original) == plain_mode(found)


def went_with_worktree(scan: Scan, path: str) -> bool:
    """A file that is deleted from a worktree which stays may have held a deny rule."""
    worktree = worktree_of(scan, path)
    return worktree is not None and scan.checkout.fresh_folders().status(worktree.top) is None


def _names_own_repository(scan: Scan, worktree: Worktree, link: bytes) -> bool:
    """What can run or redirect anything in the folder that it names is tracked there."""
    text = os.fsdecode(link)
    repositories = (join(worktree.project, ".git"), *scan.checkout.shared_git_dirs)
    places = (f"{git_dir}/worktrees/{basename(text.rstrip())}" for git_dir in repositories)
    return any(
        place in scan.names.git_dirs
        and text in (f"gitdir: {place}\n", f"gitdir: {relpath(place, worktree.top)}\n")
        for place in places
    )
