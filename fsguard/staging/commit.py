"""Carries out a journalled change: stage, swap, look at both names, walk again."""

from __future__ import annotations

import errno
import os
from collections.abc import Mapping
from contextlib import suppress

from fsguard.errors import GuardError, StoreError, os_failure
from fsguard.fs import syscalls
from fsguard.fs.flushing import flush_all
from fsguard.fs.folders import DESCRIPTOR_BUDGET, NO_SUCH_FOLDER
from fsguard.fs.metadata import Metadata, apply_metadata
from fsguard.staging import inplace, swap
from fsguard.staging.cargo import check_cargo
from fsguard.staging.draft import Cargo, Progress
from fsguard.staging.looking import listing, look
from fsguard.staging.rollback import Rollback, Stage, has_landed
from fsguard.staging.site import Site
from fsguard.staging.steps import Entry, Step, changed_meanwhile, is_folder, same_content, unchanged

# The draft saw the names that it needs, so these errors mean that somebody changed them.
_RACED = NO_SUCH_FOLDER | {errno.EEXIST, errno.ENOTEMPTY, errno.EISDIR}

# Placing files takes one flush of their whole filesystem, which fewer steps would not repay.
_MANY = 256


class Commit:
    """Whatever a step displaces stays parked until all have happened, so that taking the change
    back is a matter of renames, which a full disk does not stop."""

    def __init__(self, site: Site, cargo: Mapping[int, Cargo]) -> None:
        self.site = site
        self.folders = site.folders
        self.steps = site.steps
        self._cargo = cargo
        self._stages: dict[int, Stage] = {}
        self._parked: list[tuple[str, str]] = []
        self._index = 0
        self._ahead: int | None = None

    def run(self, progress: Progress | None = None) -> None:
        """Land the change whole, or take it back and raise."""
        site = self.site
        try:
            if site.ledger.durable:
                self._await_journal()
            for round_ in site.record.rounds:
                site.set_reach(round_.stop)
                for start in range(0, len(round_), DESCRIPTOR_BUDGET):
                    batch = round_[start : start + DESCRIPTOR_BUDGET]
                    self._run_batch(batch)
                    if progress is not None:
                        progress(batch.stop, len(self.steps))
            self._clear_away()
            site.flush()
            site.ledger.settle(site.record)
        except BaseException as error:
            failure = self._explain(error)
            if not self._take_back(failure) and self._stands_despite(failure):
                return
            if failure is error:
                raise
            raise failure from error
        finally:
            if self._ahead is not None:
                os.close(self._ahead)

    def _await_journal(self) -> None:
        """No name may be made until the journal is on the disk, but content can be written."""
        if len(self.steps) == 1 and (after := self.steps[0].after):
            self._ahead = swap.write_ahead(self.folders, self.steps[0].path, after)
        self.site.ledger.flush()

    def _run_batch(self, batch: range) -> None:
        self.folders.trim()
        self.site.held_from = batch.start
        staged: dict[int, int | None] = {}
        try:
            for self._index in batch:
                step = self.steps[self._index]
                if step.origin is None and step.after is not None and not is_folder(step.before):
                    self._stage(step, step.after, staged)
            if self.site.ledger.durable:
                flush_all([fd for fd in staged.values() if fd is not None])
            for self._index in batch:
                if self._stages.get(self._index) is not Stage.SWAPPED:
                    self._apply(self.steps[self._index], staged)
        finally:
            for fd in staged.values():
                if fd is not None:
                    os.close(fd)
        self.folders.confirm()

    def _stage(self, step: Step, after: Entry, staged: dict[int, int | None]) -> None:
        index = self._index
        if step.before is None and len(self.steps) >= _MANY and self._place(step.path, after):
            return
        self._stages[index] = Stage.STAGED
        try:
            spare = self.site.spares.prepare(self.folders, index)
            staged[index] = swap.stage(self.folders, spare, step, ahead=self._ahead)
        except OSError as error:
            if not inplace.is_needed(step, error):
                raise
            return
        if step.before and after.metadata.mode != step.before.metadata.mode:
            self._keep_times(step, staged[index])
        elif after.kind == "folder":
            # Later steps stage their files inside it.
            self._swap_in(step, spare, staged[index])
            self.folders.hold(step.path, staged.pop(index) or -1)
            self.site.touched(f"{step.path}/")

    def _place(self, path: str, after: Entry) -> bool:
        """A finished file needs no spare name: a link is one step, and replaces nothing."""
        if (place := getattr(after.content, "place", None)) is None:
            return False
        folder, name = self.folders.parent(path)
        self._stages[self._index] = Stage.UNSURE
        if not place(after, folder, name, flush=self.site.ledger.durable):
            return False
        self._stages[self._index] = Stage.SWAPPED
        self.site.touched(path)
        return True

    def _keep_times(self, step: Step, fd: int | None) -> None:
        """A change of mode alone is no modification, though it replaces the file."""
        old = self.folders.status(step.path)
        if fd is not None and old is not None and same_content(step.before, step.after):
            os.utime(fd, ns=(old.st_atime_ns, old.st_mtime_ns))

    def _apply(self, step: Step, staged: Mapping[int, int | None]) -> None:
        if step.origin is not None:
            self._move(step.origin, step.path)
        elif step.after is None:
            if step.before is not None:
                self._park(step.path, step.before)
        elif step.after.kind == "folder":
            self._set_folder_mode(step, step.after)
        elif self._index not in staged:
            self._rewrite(step)
        else:
            try:
                self._swap_in(step, self.site.spares.path(self._index), staged[self._index])
            except OSError as error:
                if self._stages[self._index] is not Stage.STAGED or not inplace.is_needed(
                    step, error
                ):
                    raise
                self._rewrite(step)

    def _swap_in(self, step: Step, spare: str, fd: int | None) -> None:
        path, before, after, _ = step
        # Set first, as an interrupt may come between the rename and the next line.
        self._stages[self._index] = Stage.UNSURE
        try:
            (swap.rename_new if before is None else swap.exchange)(self.folders, spare, path)
        except OSError:
            if fd is None or syscalls.is_named(fd, *self.folders.parent(spare)):
                self._stages[self._index] = Stage.STAGED
            raise
        self.site.touched(path)
        if not (
            same_content(look(self.folders, path), after)
            if fd is None
            else syscalls.is_named(fd, *self.folders.parent(path))
        ):
            self._stages[self._index] = Stage.SPOILED
            raise self._conflict(path)
        self._stages[self._index] = Stage.SWAPPED
        if before is not None:
            self._check_parked(spare, path, before)

    def _park(self, path: str, before: Entry) -> None:
        held = self.folders.open(path) if before.kind == "folder" else None
        if held is not None and listing(self.folders, path):
            raise self._conflict(path)
        spare = self.site.spares.prepare(self.folders, self._index)
        self._rename(path, spare)
        try:
            self._check_parked(spare, path, before)
            if held is not None and (
                not syscalls.is_named(held, *self.folders.parent(spare))
                or listing(self.folders, path)
            ):
                raise self._conflict(path)
        finally:
            # It has left `path`, so a rollback must not put anything back into it by that name.
            if held is not None:
                self.folders.release(path)

    def _check_parked(self, spare: str, path: str, before: Entry) -> None:
        found = look(self.folders, spare, seen_as_file=before.kind == "file", like=before)
        if not unchanged(found, before):
            raise self._conflict(path)
        self._parked.append((spare, before.kind))

    def _move(self, origin: str, path: str) -> None:
        cargo = self._cargo[self._index]
        check_cargo(self.folders.roots, origin, cargo, quick=True)
        self._rename(origin, path)
        self.folders.release_tree(origin)
        self.site.touched(path)
        check_cargo(self.folders.roots, path, cargo)

    def _rename(self, origin: str, path: str) -> None:
        self._stages[self._index] = Stage.SWAPPED
        try:
            swap.rename_new(self.folders, origin, path)
        except OSError:
            del self._stages[self._index]
            raise
        self.site.touched(origin)

    def _set_folder_mode(self, step: Step, after: Entry) -> None:
        fd = self.folders.open(step.path)
        self._stages[self._index] = Stage.SWAPPED
        apply_metadata(fd, Metadata(after.metadata.mode, None, after.metadata.attributes))
        self.site.touched(f"{step.path}/")

    def _rewrite(self, step: Step) -> None:
        assert step.before is not None and step.after is not None
        if self.folders.status(spare := self.site.spares.path(self._index)) is not None:
            swap.unlink(self.folders, spare, "file")
        try:
            self.site.rewrite(self._index, step.before, step.after)
        except BaseException:
            if self.site.rewriting is not None:
                self._stages[self._index] = Stage.UNSURE
            raise
        self._stages[self._index] = Stage.UNSURE

    def _clear_away(self) -> None:
        for spare, kind in self._parked:
            if self.folders.full:
                self.folders.close()
            swap.unlink(self.folders, spare, kind)
            self.site.touched(spare)
        for folder in self.site.spares.remove_shelves(self.folders):
            self.site.touched(f"{folder}/")

    def _conflict(self, path: str) -> GuardError:
        return changed_meanwhile(self.folders.roots.display(path))

    def _explain(self, error: BaseException) -> BaseException:
        if not isinstance(error, OSError):
            return error
        path = self.steps[self._index].path if self.steps else self.folders.roots.primary
        if error.errno in _RACED:
            return self._conflict(path)
        return os_failure(error.errno, self.folders.roots.display(path))

    def _take_back(self, failure: BaseException) -> bool:
        try:
            note, done = Rollback(self.site, self._stages).run(), True
        except (OSError, GuardError) as error:
            note = f"It could not be taken back ({error}); the next call will leave all or none."
            done = False
        if note and isinstance(failure, GuardError):
            failure.message += f" {note}"
        return done

    def _stands_despite(self, failure: BaseException) -> bool:
        """Only the store failed, and recovery will keep the change: that is a success."""
        if isinstance(failure, StoreError):
            with suppress(OSError, GuardError):
                if has_landed(self.site):
                    self.folders.confirm()
                    self.site.flush()
                    return True
        return False
