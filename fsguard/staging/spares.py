"""The spare name of each step, where new content is staged and old content is parked."""

from __future__ import annotations

import os
from collections.abc import Sequence

from fsguard.fs.folders import NO_SUCH_FOLDER, Folders
from fsguard.fs.paths import ancestors, join, parent_of
from fsguard.staging.steps import Step, is_folder

PREFIX = ".fsguard-"


class Spares:
    """Follow from the journal alone, so that recovery finds every one of them.

    A spare name is beside its step's path. If the change also moves or removes a folder above,
    what is parked would go with it, so it waits in a private shelf beside that folder instead.
    """

    def __init__(self, token: str, steps: Sequence[Step]) -> None:
        self._name = PREFIX + token
        self._steps = steps
        self._unstable: set[str] = set()
        for step in steps:
            if is_folder(step.before) or is_folder(step.after):
                self._unstable.update(step.ends)
        self._shelves: dict[str, str | None] = {}

    def path(self, index: int, *, beside: bool = False) -> str:
        step = self._steps[index]
        if self._unstable and not beside and (shelf := self._shelf(step)):
            return f"{shelf}/{index}"
        return f"{step.path.rpartition('/')[0]}/{self._name}-{index}"

    def _shelf(self, step: Step) -> str | None:
        if step.before is None:
            return None
        unknown, shelf = [], None
        for folder in ancestors(step.path):
            if folder in self._shelves:
                shelf = self._shelves[folder]
                break
            unknown.append(folder)
        for folder in reversed(unknown):
            if shelf is None and folder in self._unstable:
                shelf = join(parent_of(folder), self._name)
            self._shelves[folder] = shelf
        return shelf

    def prepare(self, folders: Folders, index: int) -> str:
        """A step's spare name, in a folder that exists."""
        if self._unstable and (shelf := self._shelf(self._steps[index])):
            try:
                folders.open(shelf)
            except FileNotFoundError:
                folder, name = folders.parent(shelf)
                os.mkdir(name, 0o700, dir_fd=folder)
        return self.path(index)

    def remove_shelves(self, folders: Folders) -> list[str]:
        """Remove the emptied shelves, and return the folders that they were in."""
        if not self._unstable:
            return []
        shelves = set(filter(None, map(self._shelf, self._steps)))
        for shelf in shelves:
            folders.release(shelf)
            try:
                folder, name = folders.parent(shelf)
                os.rmdir(name, dir_fd=folder)
            except OSError as error:
                if error.errno not in NO_SUCH_FOLDER:
                    raise
        return list(map(parent_of, shelves))
