"""Walks a tree through descriptors, following no link."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable

from fsguard.fs.folders import NO_SUCH_FOLDER, Folders
from fsguard.fs.syscalls import open_at
from fsguard.fs.walker import MAX_PATH_BYTES

Entries = list[os.DirEntry[str]]
Visit = Callable[[str, Entries], list[str]]
"""Given a folder's path with a final slash, and its entries. Returns the names to go into."""

_FOLDER = os.O_RDONLY | os.O_DIRECTORY


def walk(folders: Folders, top: str, visit: Visit, unreadable: dict[str, str]) -> None:
    """Visit `top` and the folders below it. One that cannot be read goes into `unreadable`."""
    stack: list[tuple[int, str, list[str]]] = []

    def enter(parent: int, name: str, path: str) -> None:
        waiting: list[str] = []
        prefix = path.removesuffix("/") + "/"
        if len(path) > MAX_PATH_BYTES:
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        stack.append((fd := open_at(parent, name, _FOLDER), prefix, waiting))
        waiting += visit(prefix, list(os.scandir(fd)))

    path = top
    try:
        try:
            enter(*folders.parent(top), top)
        except OSError as error:
            note_unreadable(unreadable, path, error)
        while stack:
            fd, prefix, waiting = stack[-1]
            if not waiting:
                os.close(stack.pop()[0])
                continue
            name = waiting.pop()
            try:
                enter(fd, name, path := prefix + name)
            except OSError as error:
                note_unreadable(unreadable, path, error)
    finally:
        for fd, _, _ in stack:
            os.close(fd)


def note_unreadable(unreadable: dict[str, str], path: str, error: OSError) -> None:
    """What has gone since it was listed is no longer there to be read."""
    if error.errno not in NO_SUCH_FOLDER:
        unreadable[path] = error.strerror or str(error)


def subfolders(entries: Entries) -> list[str]:
    return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]


def kind_in(entry: os.DirEntry[str]) -> str:
    """A FIFO or device counts as a file, since it takes the place of one."""
    return "link" if entry.is_symlink() else "folder" if entry.is_dir() else "file"
