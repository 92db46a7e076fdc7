"""Removes what a command left in the store."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from threading import Thread

from fsguard.fs import syscalls

_FOLDER = os.O_RDONLY | os.O_DIRECTORY

# Freeing a folder can wait on the disk, so threads share out this many or more that lie together.
_MANY_FOLDERS = 32
_THREADS = 4


def remove_tree(top: str, above: int | None = None, *, alone: bool = False) -> None:
    """Unlike `shutil.rmtree`, at any depth, and through folders that a command has locked."""
    fd = _enter(top, above)
    try:
        levels = [(os.fstat(fd), _clear(fd, alone))]
        while len(levels) > 1 or levels[0][1]:
            inner = levels[-1][1]
            entered = _enter(inner[-1], fd) if inner else syscalls.open_at(fd, "..", _FOLDER)
            fd, previous = entered, fd
            os.close(previous)
            if inner:
                levels.append((os.fstat(fd), _clear(fd, alone)))
                continue
            levels.pop()
            if not os.path.samestat(os.fstat(fd), levels[-1][0]):
                return  # It was moved meanwhile, and this may be outside.
            os.rmdir(levels[-1][1].pop(), dir_fd=fd)
    finally:
        os.close(fd)
    os.rmdir(top, dir_fd=above)


def _enter(name: str, folder: int | None) -> int:
    if os.lstat(name, dir_fd=folder).st_mode & 0o700 != 0o700:
        os.chmod(name, 0o700, dir_fd=folder, follow_symlinks=False)
    return os.open(name, _FOLDER | syscalls.SAFE_FLAGS, dir_fd=folder)


def _clear(fd: int, alone: bool) -> list[str]:
    """Returns the folders that are left."""
    with os.scandir(fd) as entries:
        found = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
    for name, is_folder in found:
        if not is_folder:
            os.unlink(name, dir_fd=fd)
    folders = [name for name, is_folder in found if is_folder]
    if alone or len(folders) < _MANY_FOLDERS:
        return folders
    _share_out(fd, iter(folders))
    return _clear(fd, alone=True)


def _share_out(fd: int, folders: Iterator[str]) -> None:
    """Whatever the threads cannot do, or all if none can start, the caller meets again."""

    # Each has a descriptor of its own, as an interrupt can make the caller close `fd` under it.
    def work(own: int) -> None:
        with suppress(OSError):
            for name in folders:
                remove_tree(name, own, alone=True)
        os.close(own)

    threads = []
    for _ in range(_THREADS):
        thread = Thread(target=work, args=(own := os.dup(fd),), name="fsguard-clear")
        try:
            thread.start()
        except RuntimeError:
            os.close(own)
            break
        threads.append(thread)
    for thread in threads:
        thread.join()
