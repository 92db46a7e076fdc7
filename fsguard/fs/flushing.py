"""Getting many files or folders onto the disk in the least time."""

from __future__ import annotations

import os
from collections.abc import Collection

from fsguard.fs import syscalls

# From this many on, one flush of the filesystem beats one flush for each...
_MANY = 16
# ...unless other programs have this much waiting, which it would have to write as well.
_BUSY_KIB = 128 << 10


def flush_all(fds: Collection[int]) -> None:
    if len(fds) >= _MANY and _unwritten_kib() < _BUSY_KIB:
        one_of_each = {os.fstat(fd).st_dev: fd for fd in fds}
        if all(map(syscalls.flush_filesystem, one_of_each.values())):
            return
    if len(fds) > 1:
        for fd in fds:
            syscalls.start_flush(fd)
    for fd in fds:
        syscalls.flush(fd)


def _unwritten_kib() -> int:
    try:
        with open("/proc/meminfo", "rb") as file:
            return int(file.read().partition(b"\nDirty:")[2].split()[0])
    except (OSError, IndexError):
        return _BUSY_KIB
