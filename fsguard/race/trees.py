"""Builds, reads and empties small folder trees, following no link."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from typing import NamedTuple

import xattr


class Entry(NamedTuple):
    mode: int
    owner: tuple[int, int]
    content: bytes
    """A file's bytes or a link's text."""

    attributes: tuple[tuple[str, bytes], ...]


Tree = dict[str, Entry]


def build(top: str, entries: Iterable[str], text: str) -> None:
    for entry in entries:
        path, is_link, link_text = entry.partition(" -> ")
        if is_link:
            os.symlink(link_text, f"{top}/{path}")
        elif path.endswith("/"):
            os.mkdir(f"{top}/{path}", 0o755)
        else:
            create(f"{top}/{path}", text)


def create(path: str, text: str, folder: int | None = None) -> None:
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder)
    try:
        os.write(fd, text.encode())
    finally:
        os.close(fd)


def names_in(top: str, skip: str = "") -> dict[str, os.DirEntry[str]]:
    """Everything below `top`, parents first, by relative path."""
    found = {}
    folders = [top]
    for folder in folders:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name != skip:
                    found[entry.path[len(top) + 1 :]] = entry
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
    return found


def read(top: str, skip: str = "") -> Tree:
    return {name: entry_at(entry.path) for name, entry in names_in(top, skip).items()}


def entry_at(path: str) -> Entry:
    status = os.lstat(path)
    content = b""
    attributes: tuple[tuple[str, bytes], ...] = ()
    if stat.S_ISLNK(status.st_mode):
        content = os.fsencode(os.readlink(path))
    elif status.st_mode & stat.S_IRUSR:
        if stat.S_ISREG(status.st_mode):
            content = content_of(path)
        attributes = _attributes(path)
    return Entry(status.st_mode, (status.st_uid, status.st_gid), content, attributes)


def content_of(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def _attributes(path: str) -> tuple[tuple[str, bytes], ...]:
    try:
        return tuple((name, xattr.getxattr(path, name)) for name in sorted(xattr.listxattr(path)))
    except OSError:
        return ()


def empty(top: str, skip: str = "") -> None:
    """Remove everything below `top`. Nothing else may be changing it."""
    if not os.access(top, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(top, 0o700)
    for entry in list(os.scandir(top)):
        if entry.name == skip:
            continue
        if entry.is_dir(follow_symlinks=False):
            empty(entry.path)
            os.rmdir(entry.path)
        else:
            os.unlink(entry.path)


def difference(before: Tree, after: Tree) -> str:
    """The first way in which two trees differ, in words. Empty if they do not."""
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        if old is None or new is None:
            return f"{name} was {'created' if old is None else 'removed'}"
        for field, one, other in zip(Entry._fields, old, new, strict=True):
            if one != other:
                return f"the {field} of {name} changed"
    return ""
