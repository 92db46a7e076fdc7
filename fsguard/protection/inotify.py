"""Linux's change notices. The kernel queues one before the call that caused it returns."""

from __future__ import annotations

import ctypes
import os
import select
import struct

_MODIFY, _CLOSE_WRITE, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 2, 8, 0x40, 0x80, 0x100, 0x200

_HEADER = struct.Struct("i8xI")
_READ_BYTES = 1 << 16
_HEADER_BYTES = _HEADER.size
_LONGEST_EVENT = _HEADER_BYTES + 256

# Network and FUSE filesystems accept a watch, then say nothing of changes made elsewhere.
_LOCAL_FILESYSTEMS = {
    0xEF53: "ext4",
    0x58465342: "xfs",
    0x9123683E: "btrfs",
    0x01021994: "tmpfs",
    0x794C7630: "overlay",
    0x2FC12FC1: "zfs",
    0xF2F52010: "f2fs",
    0xCA451A4E: "bcachefs",
}

_libc = ctypes.CDLL(None, use_errno=True)


class Inotify:
    """One queue of notices. Raises OSError where the user may have no more of them."""

    OVERFLOW = -1
    """The watch number of the notice that others were dropped."""

    def __init__(self) -> None:
        fd = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if fd < 0:
            raise OSError(ctypes.get_errno(), "inotify_init1 failed")
        self._file = open(fd, "rb", buffering=0)  # noqa: SIM115
        self._fd: int = fd
        self._poll = select.poll()
        self._poll.register(fd, select.POLLIN)

    def watch_file(self, fd: int) -> int | None:
        """Watch a file's content, under all its names. None if changes could go unreported."""
        return self._watch(fd, _MODIFY | _CLOSE_WRITE)

    def watch_folder(self, fd: int) -> int | None:
        """Watch the names in a folder. None if changes could go unreported."""
        return self._watch(fd, _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE)

    def _watch(self, fd: int, events: int) -> int | None:
        filesystem = (ctypes.c_ulong * 32)()
        if _libc.fstatfs(fd, filesystem) or filesystem[0] not in _LOCAL_FILESYSTEMS:
            return None
        number: int = _libc.inotify_add_watch(self._fd, b"/proc/self/fd/%d" % fd, events)
        return None if number < 0 else number

    def unwatch(self, number: int) -> None:
        _libc.inotify_rm_watch(self._fd, number)

    def pending(self) -> bool:
        return bool(self._poll.poll(0))

    def drain(self) -> list[tuple[int, bytes]]:
        """The watch number and name of each notice that is `pending`."""
        notices = []
        while True:
            data = os.read(self._fd, _READ_BYTES)
            size, end = len(data), 0
            while end < size:
                number, length = _HEADER.unpack_from(data, end)
                end += _HEADER_BYTES + length
                notices.append((number, data[end - length : end].rstrip(b"\0")))
            if size < _READ_BYTES - _LONGEST_EVENT or not self.pending():
                return notices

    def close(self) -> None:
        self._file.close()
