"""Lists the workspace's names while a command runs, since an overlay records none.

A file that a command replaces by a rename looks like a new one. If somebody has deleted the old
one meanwhile, only such a list can tell.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.fs.paths import join
from fsguard.fs.roots import Roots

MAX_NAMES = 500_000

# A step takes some tens of microseconds, and the command's end waits for one at most.
_NAMES_A_STEP = 64
_SECOND = 10**9

Since = Literal["nothing", "something", "removal"]


class Listing(NamedTuple):
    inode: int
    names: str
    """Joined by slashes, in a fraction of the memory of a set."""

    since: Since
    """What had happened in the folder between the start and this listing."""


class Census:
    def __init__(self, started: int) -> None:
        self.started = started
        self.listings: dict[str, Listing] = {}

    def take(self, roots: Roots, tops: Sequence[str]) -> Generator[bool, None, None]:
        """Works a little at each step, shallow folders first, for as long as it is driven."""
        waiting, steps = deque(tops), 0
        with Folders(roots) as folders:
            while waiting:
                for _ in self._list(folders, waiting.popleft(), waiting):
                    steps += 1
                    if steps > MAX_NAMES:
                        return
                    if steps % _NAMES_A_STEP == 0:
                        yield True
                folders.close()

    def listing(self, folders: Folders, path: str) -> Listing:
        """Made now, if the command ended before its turn came."""
        if path not in self.listings:
            for _ in self._list(folders, path, deque()):
                pass
        return self.listings.get(path) or Listing(0, "", "something")

    def is_later(self, status: os.stat_result) -> bool:
        # Some filesystems keep whole seconds.
        slack = _SECOND if status.st_ctime_ns % _SECOND == 0 else 0
        return status.st_ctime_ns + slack > self.started

    def _list(self, folders: Folders, path: str, inner: deque[str]) -> Iterator[None]:
        with suppress(OSError):
            fd = syscalls.open_at(folders.open(path), ".", os.O_RDONLY | os.O_DIRECTORY)
            try:
                names = []
                with os.scandir(fd) as entries:
                    for entry in entries:
                        names.append(entry.name)
                        if entry.is_dir(follow_symlinks=False):
                            inner.append(join(path, entry.name))
                        yield
                status = os.fstat(fd)
                since = (
                    (yield from self._explain(fd, names)) if self.is_later(status) else "nothing"
                )
                self.listings[path] = Listing(status.st_ino, "/".join(names), since)
            finally:
                os.close(fd)

    def _explain(self, folder: int, names: list[str]) -> Generator[None, None, Since]:
        """A name that came has a new change time. One that went leaves no such trace."""
        for name in names:
            if (status := syscalls.lstat(folder, name)) is None or self.is_later(status):
                return "something"
            yield
        return "removal"
