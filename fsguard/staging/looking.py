"""Reads what is at a name into an `Entry`, and an entry's content back out."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from fsguard.fs import syscalls
from fsguard.fs.folders import NO_SUCH_FOLDER, Folders
from fsguard.fs.metadata import Metadata, read_metadata
from fsguard.fs.reading import CHUNK_BYTES, chunks, kind_of, list_folder, open_file
from fsguard.staging.steps import Entry, changed_meanwhile
from fsguard.store.packs import Extent, lost_snapshot

# A name can be given to another kind of thing between its status and the call that reads it.
_REPLACED = NO_SUCH_FOLDER | {errno.EINVAL, errno.ENXIO, errno.EOPNOTSUPP}
_MAX_LOOKS = 100


class LiveFile(NamedTuple):
    """Content that is still only in the file it was found in."""

    folders: Folders
    path: str

    def chunks(self) -> Iterator[bytes]:
        fd, _ = open_file(self.folders, self.path)
        try:
            yield from chunks(fd)
        finally:
            os.close(fd)


def look(
    folders: Folders,
    path: str,
    keep: int = CHUNK_BYTES,
    *,
    seen_as_file: bool = False,
    like: Entry | None = None,
) -> Entry | None:
    """What is at `path`, through no link. A file of up to `keep` bytes is kept in memory.

    One with the bytes of `like` is spared the hashing.
    """
    if seen_as_file and (found := _read(folders, path, keep, like)):
        return found
    for _ in range(_MAX_LOOKS):
        # Opening a device can itself have effects, so the status comes first.
        if (status := folders.status(path)) is None:
            return None
        kind = kind_of(status.st_mode)
        if kind == "special":
            return Entry(kind)
        found = _link(folders, path, status) if kind == "link" else _read(folders, path, keep, like)
        if found:
            return found
    raise changed_meanwhile(folders.roots.display(path))


def _link(folders: Folders, path: str, status: os.stat_result) -> Entry | None:
    try:
        folder, name = folders.parent(path)
        text = os.readlink(name, dir_fd=folder)
    except OSError as error:
        if error.errno not in _REPLACED:
            raise
        return None
    return Entry("link", text, 0, Metadata(owner=(status.st_uid, status.st_gid)))


def _read(folders: Folders, path: str, keep: int, like: Entry | None) -> Entry | None:
    """None if it no longer opens as a file or folder."""
    try:
        folder, name = folders.parent(path)
        fd = syscalls.open_unnoticed(folder, name)
    except OSError as error:
        if error.errno not in _REPLACED:
            raise
        return None
    try:
        status = os.fstat(fd)
        metadata, size = read_metadata(fd, status), status.st_size
        if not stat.S_ISREG(status.st_mode):
            return Entry(kind_of(status.st_mode), "", 0, metadata, None, status.st_nlink)
        if size <= keep and len(data := os.read(fd, size + 1)) == size:
            digest = like.digest if like and like.content == data else sha256(data).hexdigest()
            return Entry("file", digest, size, metadata, data, status.st_nlink)
        digest, size = (like.digest, like.size) if like and _holds(fd, like) else hash_of(fd)
        return Entry("file", digest, size, metadata, LiveFile(folders, path), status.st_nlink)
    finally:
        os.close(fd)


def _holds(fd: int, entry: Entry) -> bool:
    """Whether an open file has the bytes that an entry has in memory."""
    if not isinstance(data := entry.content, bytes):
        return False
    at = 0
    for chunk in chunks(fd):
        if not data.startswith(chunk, at):
            return False
        at += len(chunk)
    return at == len(data)


def hash_of(fd: int) -> tuple[str, int]:
    """The SHA-256 and the size of an open file."""
    digest, size = sha256(), 0
    for chunk in chunks(fd):
        digest.update(chunk)
        size += len(chunk)
    return digest.hexdigest(), size


def listing(folders: Folders, path: str) -> dict[str, str]:
    """The kind of each name in a folder; nothing if there is no such folder."""
    try:
        return list_folder(folders, path)
    except OSError as error:
        if error.errno in NO_SUCH_FOLDER:
            return {}
        raise


def content_of(entry: Entry, shown: str) -> Iterator[bytes]:
    """A file's content, which ends in an error unless it has the entry's hash."""
    source = entry.content
    if isinstance(source, bytes):
        yield source
        return
    digest, size = sha256(), 0
    for chunk in source.chunks() if source is not None else ():
        digest.update(chunk)
        if (size := size + len(chunk)) > entry.size:
            break
        yield chunk
    if digest.hexdigest() != entry.digest:
        stored = source is None or isinstance(source, Extent)
        raise lost_snapshot(shown) if stored else changed_meanwhile(shown)


def whole_content(entry: Entry, shown: str) -> bytes:
    return b"".join(content_of(entry, shown))


def first_bytes(entry: Entry | None) -> bytes:
    """Enough of a file's start to tell its encoding, or that it is a git HEAD."""
    content = None if entry is None else entry.content
    if content is None:
        return b""
    return (content if isinstance(content, bytes) else next(content.chunks(), b""))[:256]
