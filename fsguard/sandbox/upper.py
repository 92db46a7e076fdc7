"""Reads an overlay's upper folder, which is the command's work and is trusted no more than it."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple, Self

from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.fs.metadata import Attributes, Metadata
from fsguard.fs.reading import CHUNK_BYTES, chunks, list_folder, open_file
from fsguard.fs.roots import Roots
from fsguard.staging.looking import hash_of
from fsguard.staging.steps import Entry

# Content beyond this stays on the disk until it is committed.
_MEMORY_BYTES = 32 << 20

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

    def chunks(self) -> Iterator[bytes]:
        self.folders.trim()
        fd, _ = open_file(self.folders, self.path)
        try:
            yield from chunks(fd)
        finally:
            os.close(fd)


class Upper:
    """Takes the paths of the workspace below `root`. Entries can be read until it is closed."""

    def __init__(self, folder: str, root: str, modes: dict[str, int]) -> None:
        self.root = root
        self._roots = Roots(folder)
        self._folders = Folders(self._roots)
        self._modes = modes
        self._memory = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folders.close()
        self._roots.close()

    def _own(self, path: str) -> str:
        return self._roots.primary + path[len(self.root) :]

    def names(self, path: str) -> list[str]:
        self._folders.trim()
        return sorted(list_folder(self._folders, self._own(path)))

    def status(self, path: str) -> os.stat_result:
        self._folders.trim()
        folder, name = self._folders.parent(self._own(path))
        return os.lstat(name, dir_fd=folder)

    def read(self, path: str, status: os.stat_result) -> Written:
        own = self._own(path)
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
        fd = syscalls.open_at(folder, name)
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
            return Written(self._file(fd, own, status, metadata), copied_up)
        finally:
            os.close(fd)

    def _file(self, fd: int, own: str, status: os.stat_result, metadata: Metadata) -> Entry:
        content: bytes | _UpperFile
        size = status.st_size
        if size <= CHUNK_BYTES and self._memory < _MEMORY_BYTES:
            content = b"".join(chunks(fd, 0, size))
            digest, size = sha256(content).hexdigest(), len(content)
            self._memory += size
        else:
            content = _UpperFile(self._folders, own)
            digest, size = hash_of(fd)
        return Entry("file", digest, size, metadata, content, 0, False, status.st_mtime_ns)


def _attributes(fd: int, names: list[str]) -> Attributes:
    return tuple((name, os.getxattr(fd, name)) for name in sorted(filter(is_the_commands, names)))
