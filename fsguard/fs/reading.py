"""Reading files and folders by their real paths, through held descriptors."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator

from fsguard.errors import GuardError, os_failure
from fsguard.fs import syscalls
from fsguard.fs.folders import Folders

CHUNK_BYTES = 1 << 20


def kind_of(mode: int) -> str:
    """`file`, `folder`, `link`, or `special` for a FIFO, socket or device."""
    return _KINDS.get(stat.S_IFMT(mode), "special")


_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


def not_a_file(kind: str, shown: str) -> GuardError:
    """The error for wanting a regular file where there is something of another kind."""
    if kind == "folder":
        return os_failure(errno.EISDIR, shown)
    what = "a symbolic link" if kind == "link" else "a FIFO, socket or device"
    return GuardError(
        f"{shown} is {what}.", code="not_a_file", path=shown, next_step="Name a regular file."
    )


def open_file(folders: Folders, path: str) -> tuple[int, os.stat_result]:
    """Open a regular file for reading. The caller closes the descriptor."""
    folder, name = folders.parent(path)
    # Opening a device can itself have effects, so look first, and again once it is held.
    status = os.lstat(name, dir_fd=folder)
    if stat.S_ISREG(status.st_mode):
        fd = syscalls.open_at(folder, name)
        try:
            status = os.fstat(fd)
        except BaseException:
            os.close(fd)
            raise
        if stat.S_ISREG(status.st_mode):
            return fd, status
        os.close(fd)
    raise not_a_file(kind_of(status.st_mode), folders.roots.display(path))


def read_file(folders: Folders, path: str, limit: int = -1) -> bytes:
    """A regular file's content, or its first `limit` bytes."""
    with open(open_file(folders, path)[0], "rb") as file:
        return file.read(limit)


def chunks(fd: int, start: int = 0, size: int | None = None) -> Iterator[bytes]:
    """A file's bytes from `start`, to its end or up to `size` of them."""
    end = None if size is None else start + size
    while chunk := os.pread(
        fd, CHUNK_BYTES if end is None else min(CHUNK_BYTES, end - start), start
    ):
        yield chunk
        start += len(chunk)


def list_folder(folders: Folders, path: str) -> dict[str, str]:
    """The kind of each name in a folder."""
    # A descriptor has one reading position, and a root's is shared between threads.
    fd = syscalls.open_at(folders.open(path), ".", os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(fd) as entries:
            return {entry.name: _kind_of_entry(entry) for entry in entries}
    finally:
        os.close(fd)


def _kind_of_entry(entry: os.DirEntry[str]) -> str:
    if entry.is_file(follow_symlinks=False):
        return "file"
    if entry.is_dir(follow_symlinks=False):
        return "folder"
    return "link" if entry.is_symlink() else "special"
