"""Lists the workspace's names while a command runs, since an overlay records none.

A file that a command replaces by a rename looks like a new one. If somebody has deleted the old
one meanwhile, only such a list can tell: a folder's times do not say which name went.
"""

# Annotations are not postponed here: NamedTuple would compile each one at start-up.

import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.fs.paths import join
from fsguard.fs.roots import Roots

MAX_NAMES = 500_000

# The command's end waits for one step at most.
_NAMES_A_STEP = 64
_SECOND = 10**9


class Listing(NamedTuple):
    inode: int
    names: str
    """Joined by slashes, in a fraction of the memory of a set."""

    late: bool
    """The folder had changed since the start, or the limit was reached: a name may be missing."""


class Census:
    def __init__(self, started: int) -> None:
        self.started = started
        self.listings: dict[str, Listing] = {}
        self._count = 0

    def take(self, roots: Roots, tops: Sequence[str]) -> Generator[bool, None, None]:
        """Works a little at each step, shallow folders first, for as long as it is driven."""
        waiting = deque(tops)
        while waiting and self._count < MAX_NAMES:
            with suppress(OSError), Folders(roots) as folders:
                yield from self._list(folders, waiting.popleft(), waiting)
            yield True

    def is_later(self, status: os.stat_result) -> bool:
        # Some filesystems keep whole seconds.
        slack = _SECOND if status.st_ctime_ns % _SECOND == 0 else 0
        return status.st_ctime_ns + slack > self.started

    def _list(self, folders: Folders, path: str, waiting: deque[str]) -> Iterator[bool]:
        # A descriptor has one reading position, and a root's is shared between threads.
        fd = syscalls.open_at(folders.open(path), ".", os.O_RDONLY | os.O_DIRECTORY)
        try:
            names = []
            with os.scandir(fd) as entries:
                for entry in islice(entries, MAX_NAMES - self._count):
                    names.append(entry.name)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(join(path, entry.name))
                    if len(names) % _NAMES_A_STEP == 0:
                        yield True
            self._count += len(names)
            status = os.fstat(fd)
            late = self.is_later(status) or self._count == MAX_NAMES
            self.listings[path] = Listing(status.st_ino, "/".join(names), late)
        finally:
            os.close(fd)
