"""Takes an unfinished change back, after an error or after a kill.

It touches only what shows the change's own old or new content. The rest is somebody's later work,
which it leaves and reports.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Mapping
from enum import Enum, auto

from fsguard.errors import StoreError
from fsguard.fs import syscalls
from fsguard.fs.folders import NO_SUCH_FOLDER, Folders
from fsguard.fs.metadata import Metadata, apply_metadata
from fsguard.fs.reading import kind_of
from fsguard.staging import inplace, swap
from fsguard.staging.looking import content_of, listing, look
from fsguard.staging.site import Site
from fsguard.staging.steps import Entry, Step, is_folder, same_content
from fsguard.text import listed, printable

# The suffix of the spare name at which a snapshot is staged.
_RESTORING = "-back"


class Stage(Enum):
    """How far a commit took a step."""

    STAGED = auto()
    """At most its spare name was made."""
    UNSURE = auto()
    """Only a look can tell."""
    SWAPPED = auto()
    SPOILED = auto()
    """Swapped, but what went in was not what had been staged."""


def shows(found: Entry | None, side: Entry | None, other_side: Entry | None) -> bool:
    """Whether `found` is one side of a step. The mode counts where nothing else differs."""
    if found and side and same_content(side, other_side) and side.metadata.mode is not None:
        return same_content(found, side) and found.metadata.mode == side.metadata.mode
    return same_content(found, side)


def has_landed(site: Site) -> bool:
    """Whether the last round was begun, and each of its steps shows its result."""
    last = (site.steps[index] for index in site.record.rounds[-1])
    return site.reach == len(site.steps) and all(_has_happened(site.folders, s) for s in last)


def _has_happened(folders: Folders, step: Step) -> bool:
    folders.trim()
    if step.origin is not None:
        return folders.status(step.origin) is None and folders.status(step.path) is not None
    return shows(look(folders, step.path), step.after, step.before)


class Rollback:
    def __init__(self, site: Site, stages: Mapping[int, Stage]) -> None:
        self.site = site
        self.folders = site.folders
        self._stages = stages
        self._left: dict[str, None] = {}
        self._notes: list[str] = []

    def run(self) -> str:
        """Take the change back and strike it out. Returns anything that a person should know."""
        site = self.site
        for round_ in reversed(site.record.rounds):
            if round_.start < site.reach:
                site.set_reach(min(round_.stop, site.reach))
                for index in reversed(round_):
                    if index in self._stages:
                        self._revert(index, site.steps[index], self._stages[index])
        note = self.finish()
        site.ledger.withdraw(site.record, note if self._left else "")
        site.ledger.settle(site.record)
        return note

    def finish(self) -> str:
        for folder in self.site.spares.remove_shelves(self.folders):
            self.site.touched(f"{folder}/")
        self.site.flush()
        if self._left:
            names = list(map(self.folders.roots.display, self._left))
            self._notes.append(f"Left as somebody else changed it: {listed(names)}.")
        return " ".join(self._notes)

    def _revert(self, index: int, step: Step, stage: Stage) -> None:
        try:
            if step.origin is not None:
                self._move_back(step.origin, step.path)
            elif step.before and is_folder(step.before) and is_folder(step.after):
                self._restore_folder_mode(step, step.before, stage)
            elif stage is not Stage.STAGED:
                self._swap_back(index, step, stage)
        except OSError as error:
            if error.errno not in NO_SUCH_FOLDER | {errno.EEXIST, errno.ENOTEMPTY}:
                raise
            self._left[step.path] = None
        except StoreError as error:
            if error.code != "snapshot_lost":
                raise
            self._notes.append(error.message)
            self._left[step.path] = None
        self.discard_spares(index, ours=stage is Stage.STAGED)

    def _move_back(self, origin: str, path: str) -> None:
        if self._exists(origin):
            if self._exists(path):
                self._left[path] = None
            return
        swap.rename_new(self.folders, path, origin)
        self.folders.release_tree(path)
        self.site.touched(origin)
        self.site.touched(path)

    def _restore_folder_mode(self, step: Step, before: Entry, stage: Stage) -> None:
        found = look(self.folders, step.path)
        if shows(found, before, step.after):
            return
        if stage is Stage.SWAPPED or shows(found, step.after, before):
            mode, _, attributes = before.metadata
            apply_metadata(self.folders.open(step.path), Metadata(mode, None, attributes))
            self.site.touched(f"{step.path}/")
        else:
            self._left[step.path] = None

    def _swap_back(self, index: int, step: Step, stage: Stage) -> None:
        path, before, after, _ = step
        spare = self.site.spares.path(index)
        self.finish_exchanges(index)
        found, parked = look(self.folders, path), self._exists(spare)
        if stage is Stage.UNSURE and (shows(found, before, after) or (parked and before is None)):
            return
        torn = self._is_torn(index, found)
        if not (stage is Stage.SPOILED or torn or shows(found, after, before)):
            if not shows(found, before, after):
                self._left[path] = None
            return
        self.site.touched(path)
        if before is None:
            self._take_out(path, spare, found)
        elif parked and not torn:
            (swap.exchange if found else swap.rename_new)(self.folders, spare, path)
        else:
            self._restore(index, found, before)

    def _is_torn(self, index: int, found: Entry | None) -> bool:
        path, before, after, _ = self.site.steps[index]
        if index != self.site.rewriting or not (found and before and after) or found.kind != "file":
            return False
        if not inplace.is_torn(found, before, after, self.folders.roots.display(path)):
            return False
        if after.content is None:
            self._rescue(Step(path, found, before))
        return True

    def _take_out(self, path: str, spare: str, found: Entry | None) -> None:
        if is_folder(found):
            self.folders.release(path)
            # Unlike a rename, this cannot take along what somebody puts there meanwhile.
            swap.unlink(self.folders, path, "folder")
        elif found is not None:
            swap.rename_new(self.folders, path, spare)

    def _restore(self, index: int, found: Entry | None, before: Entry) -> None:
        """Bring the old content back from its snapshot, as the parked file is gone."""
        step = Step(self.site.steps[index].path, found, before)
        spare = self.site.spares.path(index, beside=True) + _RESTORING
        self._discard(spare, step, ours=False)
        try:
            if (fd := swap.stage(self.folders, spare, step)) is not None:
                try:
                    syscalls.flush(fd)
                finally:
                    os.close(fd)
            (swap.exchange if found else swap.rename_new)(self.folders, spare, step.path)
        except OSError as error:
            if found is None or not inplace.is_needed(step, error):
                raise
            self.site.rewrite(index, found, before)
        self._discard(spare, step, ours=False)

    def finish_exchanges(self, index: int) -> None:
        for spare in self._spares_of(index):
            try:
                swap.finish_exchange(self.folders, spare, self.site.steps[index].path)
            except OSError as error:
                if error.errno not in NO_SUCH_FOLDER:
                    raise

    def discard_spares(self, index: int, *, ours: bool = False) -> None:
        step = self.site.steps[index]
        spare, restoring = self._spares_of(index)
        self._discard(spare, step, ours=ours)
        self._discard(restoring, step.inverse(), ours=False)
        if index < self.site.held_from and self.folders.full:
            self.folders.close()

    def _spares_of(self, index: int) -> tuple[str, str]:
        return self.site.spares.path(index), self.site.spares.path(index, beside=True) + _RESTORING

    def _discard(self, spare: str, step: Step, *, ours: bool) -> None:
        """Unlink a spare name, first storing what it holds unless that is the change's own."""
        try:
            found = look(self.folders, spare)
            crowded = is_folder(found) and bool(listing(self.folders, spare))
        except PermissionError:
            # An odd umask can lock us out of what we have just made.
            self.folders.release(spare)
            if not (ours and (status := self.folders.status(spare))):
                raise
            swap.unlink(self.folders, spare, kind_of(status.st_mode))
            return
        if found is None:
            return
        self.site.touched(spare)
        if found.kind == "folder":
            self.folders.release(spare)
            if crowded:
                kept = f"{step.path}.{self.site.record.row.token[:6]}"
                swap.rename_new(self.folders, spare, kept)
                shown = printable(self.folders.roots.display(kept))
                self._notes.append(f"A folder that raced with it is now {shown}.")
                return
        elif not (ours or found.kind == "special" or self._is_own(found, step)):
            self._rescue(Step(step.path, found, look(self.folders, step.path)))
        swap.unlink(self.folders, spare, found.kind)

    def _is_own(self, found: Entry, step: Step) -> bool:
        after = step.after
        if same_content(found, step.before) or same_content(found, after):
            return True
        # Staging was cut short.
        if after is None or found.kind != "file" or found.size >= after.size:
            return False
        if after.content is None or not isinstance(found.content, bytes):
            return True
        return next(content_of(after, step.path), b"").startswith(found.content)

    def _rescue(self, step: Step) -> None:
        change = self.site.ledger.rescue(step, self.folders)
        self._notes.append(f"What raced with it is kept: `fsguard undo {change}` restores that.")

    def _exists(self, path: str) -> bool:
        return self.folders.status(path) is not None
