"""Reads an overlay's upper folder, which is the command's work and is trusted no more than it."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from functools import cache, partial
from hashlib import sha256
from typing import NamedTuple, Self

from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.fs.metadata import Attributes, Metadata
from fsguard.fs.reading import CHUNK_BYTES, chunks, open_file
from fsguard.fs.roots import Roots
from fsguard.staging.looking import hash_of
from fsguard.staging.steps import Entry

_OVERLAY = "user.overlay."
_SET_ID = stat.S_ISUID | stat.S_ISGID


def is_the_commands(attribute: str) -> bool:
    """Whether a command can set this attribute. Others, such as SELinux's, are the system's."""
    ours = attribute.startswith(("user.", "system.posix_acl_"))
    return ours and not attribute.startswith(_OVERLAY)


class Written(NamedTuple):
    """What the command left at a name."""

    entry: Entry | None
    """None for a removal."""

    copied_up: bool = False
    """It started as something in the workspace, though maybe under another name."""

    opaque: bool = False
    """A folder that holds nothing of the workspace's folder of that name."""


class _UpperFile(NamedTuple):
    """Not a `LiveFile`, whose content a commit would first copy into the store."""

    folders: Folders
    path: str
    plain_mode: int | None
    """Set if it has no other name, no attribute and no set-id bit, so that it can land as it is."""
    flushed: Callable[[], bool]

    def adopt(self, entry: Entry, folder: int, name: str) -> int | None:
        if not self._link(entry, folder, name):
            return None
        return syscalls.open_at(*self.folders.parent(self.path))

    def place(self, entry: Entry, folder: int, name: str, *, flush: bool) -> bool:
        finished = entry.metadata.mode == self.plain_mode and not entry.metadata.attributes
        return finished and (not flush or self.flushed()) and self._link(entry, folder, name)

    def _link(self, entry: Entry, folder: int, name: str) -> bool:
        if self.plain_mode is None or entry.metadata.owner is not None:
            return False
        self.folders.trim()
        own_folder, own_name = self.folders.parent(self.path)
        try:
            os.link(own_name, name, src_dir_fd=own_folder, dst_dir_fd=folder, follow_symlinks=False)
        except OSError:
            return False
        return True

    def chunks(self) -> Iterator[bytes]:
        self.folders.trim()
        fd, status = open_file(self.folders, self.path)
        try:
            yield from chunks(fd, 0, status.st_size)
        finally:
            os.close(fd)


class Upper:
    """Takes the paths of the workspace below `root`. Entries can be read until it is closed."""

    def __init__(self, folder: str, root: str, modes: dict[str, int]) -> None:
        self.root = root
        self._roots = Roots(folder)
        self._folders = Folders(self._roots)
        self._modes = modes
        self._flushed = cache(partial(syscalls.flush_filesystem, self._roots.all[0].fd))
        # The workspace gives new files its group, which those here do not have.
        self._inherits = bool(self._roots.all[0].status.st_mode & stat.S_ISGID)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folders.close()
        self._roots.close()

    def _own(self, path: str) -> str:
        return self._roots.primary + path[len(self.root) :]

    def listing(self, path: str) -> dict[str, os.stat_result]:
        self._folders.trim()
        folder = self._folders.open(self._own(path))
        return {name: os.lstat(name, dir_fd=folder) for name in sorted(os.listdir(folder))}

    def read(self, path: str, status: os.stat_result) -> Written:
        own = self._own(path)
        self._folders.trim()
        folder, name = self._folders.parent(own)
        kind, mode = stat.S_IFMT(status.st_mode), stat.S_IMODE(status.st_mode)
        if kind == stat.S_IFLNK:
            return Written(Entry("link", os.readlink(name, dir_fd=folder)))
        if kind not in (stat.S_IFREG, stat.S_IFDIR):
            is_whiteout = kind == stat.S_IFCHR and status.st_rdev == 0
            return Written(None if is_whiteout else Entry("special"))
        needed = stat.S_IRUSR | (stat.S_IXUSR if kind == stat.S_IFDIR else 0)
        if mode & needed != needed:
            self._modes[path] = mode
            os.chmod(name, mode | needed, dir_fd=folder, follow_symlinks=False)
        mode = self._modes.get(path, mode)
        fd = syscalls.open_unnoticed(folder, name)
        try:
            names = os.listxattr(fd)
            attributes = _attributes(fd, names) if names else ()
            copied_up = f"{_OVERLAY}origin" in names
            if kind == stat.S_IFDIR:
                entry = Entry("folder", metadata=Metadata(mode, None, attributes))
                opaque = f"{_OVERLAY}opaque" in names
                return Written(entry, copied_up, opaque)
            # Outside the sandbox, such a program would lend its owner's rights to anybody.
            metadata = Metadata(mode & ~_SET_ID, None, attributes)
            plain = (
                not (names or self._inherits) and status.st_nlink == 1 and path not in self._modes
            )
            plain_mode = mode if plain and not mode & _SET_ID else None
            content = _UpperFile(self._folders, own, plain_mode, self._flushed)
            digest, size = _hash(fd, status.st_size)
            entry = Entry("file", digest, size, metadata, content, 0, False, status.st_mtime_ns)
            return Written(entry, copied_up)
        finally:
            os.close(fd)


def _hash(fd: int, size: int) -> tuple[str, int]:
    if size > CHUNK_BYTES:
        return hash_of(fd)
    data = os.read(fd, size)
    return (sha256(data).hexdigest(), size) if len(data) == size else hash_of(fd)


def _attributes(fd: int, names: list[str]) -> Attributes:
    return tuple((name, os.getxattr(fd, name)) for name in sorted(filter(is_the_commands, names)))
