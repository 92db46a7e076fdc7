"""The folder in the store that holds one command's scratch space and staged changes."""

from __future__ import annotations

import fcntl
import json
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from fsguard.errors import GuardError
from fsguard.fs import syscalls
from fsguard.sandbox.census import Census, Listing
from fsguard.sandbox.clearing import remove_tree
from fsguard.store.database import Store
from fsguard.store.files import make_private

KEPT_SECONDS = 7 * 24 * 3600
MAX_KEPT = 5

_RUNS = "runs"
_KEPT = "kept.json"
_DEFAULT_ACL = "system.posix_acl_default"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY


class RunFolder:
    """Locked while in use. Leaving the block removes it, unless it is kept."""

    def __init__(self, store: Store, id: str) -> None:
        self.id = id
        self.path = store.file(f"{_RUNS}/{id}")
        self.scratch = f"{self.path}/tmp"
        self.census = Census(time.time_ns())
        self.roots: Sequence[str] = ()
        self.modes: dict[str, int] = {}
        """The modes that the command gave, for whatever had to be opened up to be read."""
        self.is_kept = False
        self._root_modes: list[int] = []
        self._fd = os.open(self.path, _FOLDER)
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(self._fd)
            raise

    @classmethod
    def new(cls, store: Store) -> Self:
        store.connect()
        sweep(store)
        id = os.urandom(4).hex()
        with _alone(store):
            os.mkdir(store.file(f"{_RUNS}/{id}"), 0o700)
            run = cls(store, id)
        os.mkdir(run.scratch, 0o700)
        return run

    @classmethod
    def kept(cls, store: Store, id: str) -> Self:
        with suppress(OSError, ValueError):
            if id.isalnum():
                with open(store.file(f"{_RUNS}/{id}/{_KEPT}"), "rb") as file:
                    started, listings, roots, modes = json.load(file)
                run = cls(store, id)
                run.roots, run.modes, run.is_kept = roots, modes, True
                run.census.started = started
                run.census.listings = {path: Listing(*row) for path, row in listings.items()}
                return run
        raise GuardError(
            f"No command's work is kept as {id}.",
            code="not_found",
            next_step="Run the command again.",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            # What is left is the next sweep's, and no reason to report a landed change as failed.
            with suppress(OSError):
                self.clear()
        finally:
            os.close(self._fd)

    def clear(self) -> None:
        """Remove all that is not to be kept."""
        if not self.is_kept:
            with suppress(FileNotFoundError):
                os.unlink(_KEPT, dir_fd=self._fd)
        remove_tree(self.scratch if self.is_kept else self.path)

    def upper(self, index: int) -> str:
        return f"{self.path}/upper{index}"

    def work(self, index: int) -> str:
        return f"{self.path}/work{index}"

    def add_layer(self, root: str, fd: int) -> None:
        index = len(self.roots)
        self.roots = [*self.roots, root]
        os.mkdir(self.work(index), 0o700)
        os.mkdir(upper := self.upper(index))
        # The command sees this folder as the root, and what it makes there inherits from it.
        self._root_modes.append(stat.S_IMODE(os.fstat(fd).st_mode) | stat.S_IRWXU)
        os.chmod(upper, self._root_modes[-1])
        with suppress(OSError):
            os.setxattr(upper, _DEFAULT_ACL, os.getxattr(fd, _DEFAULT_ACL))

    def reset_root_modes(self) -> Iterator[str]:
        """Yields the roots whose mode the command changed, which no commit may do."""
        for index, mode in enumerate(self._root_modes):
            if stat.S_IMODE(os.stat(self.upper(index)).st_mode) != mode:
                os.chmod(self.upper(index), mode)
                yield self.roots[index]

    def empty_file(self) -> str:
        os.close(syscalls.open_at(self._fd, "empty", os.O_RDONLY | os.O_CREAT))
        return f"{self.path}/empty"

    def keep(self) -> None:
        with open(f"{self.path}/{_KEPT}", "w", encoding="ascii") as file:
            json.dump([self.census.started, self.census.listings, self.roots, self.modes], file)
        self.is_kept = True

    def seconds_kept(self) -> float:
        """Infinite for what a killed process left."""
        note = syscalls.lstat(self._fd, _KEPT)
        return time.time() - note.st_mtime if note else float("inf")


def sweep(store: Store) -> None:
    """Remove what killed processes left, and all kept work but the most recent."""
    idle = [(run.seconds_kept(), run) for run in _idle(store)]
    for place, (age, run) in enumerate(sorted(idle, key=lambda found: found[0])):
        with run:
            run.is_kept = place < MAX_KEPT and age < KEPT_SECONDS


def erase_all(store: Store) -> None:
    """Remove the work of every command that has ended, or raise."""
    with store.failing(), ExitStack() as held:
        for run in list(map(held.enter_context, _idle(store))):
            run.clear()


def _idle(store: Store) -> list[RunFolder]:
    idle = []
    with _alone(store) as runs:
        for id in os.listdir(runs):
            with suppress(OSError):
                idle.append(RunFolder(store, id))
    return idle


@contextmanager
def _alone(store: Store) -> Iterator[int]:
    """Keeps a sweep from meeting a folder that is made but not yet locked."""
    make_private(store.file(_RUNS))
    fd = os.open(store.file(_RUNS), _FOLDER)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield fd
    finally:
        os.close(fd)
