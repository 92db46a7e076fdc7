"""Making and comparing folder trees."""

import errno
import os
import stat
from typing import NamedTuple

import xattr


class Link(NamedTuple):
    text: str


def build(root, entries):
    """Make a tree from {path: text, bytes, Link, or None for a folder}."""
    for name, content in entries.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.mkdir(exist_ok=True)
        elif isinstance(content, Link):
            path.symlink_to(content.text)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def picture(root):
    """Everything about a tree that must survive: names, bytes, modes, owners, links, xattrs."""
    seen = {}
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = os.path.join(folder, name)
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode):
                seen[os.path.relpath(path, root)] = Link(os.readlink(path))
                continue
            content = None
            if stat.S_ISREG(status.st_mode):
                with open(path, "rb") as file:
                    content = file.read()
            attributes = dict(_attributes(path))
            owner = (status.st_uid, status.st_gid)
            seen[os.path.relpath(path, root)] = (content, oct(status.st_mode), owner, attributes)
    return seen


def _attributes(path):
    try:
        return [(key, xattr.getxattr(path, key)) for key in xattr.listxattr(path)]
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []


def contents(root):
    """A tree in the form that `build` takes, with text for content."""
    return {
        name: seen if isinstance(seen, Link) else seen[0] if seen[0] is None else seen[0].decode()
        for name, seen in picture(root).items()
    }
