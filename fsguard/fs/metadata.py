"""Owner, mode, extended attributes and ACLs, always through a descriptor."""

from __future__ import annotations

import os
import sys
from typing import Any, NamedTuple

from fsguard.fs.syscalls import UNSUPPORTED

Attributes = tuple[tuple[str, bytes], ...]

# The kernel derives these from the content, so they cannot be carried to other content.
_DERIVED = ("security.ima", "security.evm", "com.apple.provenance")


class Metadata(NamedTuple):
    """None stands for whatever a plain `open` or `mkdir` would give."""

    mode: int | None = None
    owner: tuple[int, int] | None = None
    attributes: Attributes | None = None


def read_metadata(fd: int, status: os.stat_result) -> Metadata:
    return Metadata(status.st_mode & 0o7777, (status.st_uid, status.st_gid), read_attributes(fd))


def read_attributes(fd: int) -> Attributes:
    """Extended attributes, with the ACLs among them."""
    try:
        # Most files have none, and this spares them the library's import.
        if sys.platform == "linux" and not os.listxattr(fd):
            return ()
        held = _attributes_of(fd)
        return tuple((name, held.get(name)) for name in sorted(held.list()) if name not in _DERIVED)
    except OSError as error:
        if error.errno in UNSUPPORTED:
            return ()
        raise


def _attributes_of(fd: int) -> Any:
    if sys.platform == "darwin":
        from fsguard.fs.darwin_acl import AttributesWithAcl

        return AttributesWithAcl(fd)
    import xattr

    return xattr.xattr(fd)


def apply_metadata(fd: int, wanted: Metadata) -> None:
    """Owner first, as changing it clears set-id bits; mode last, as an ACL rewrites it."""
    status = os.fstat(fd)
    has_mode = status.st_mode & 0o7777 == wanted.mode
    if wanted.owner is not None and (status.st_uid, status.st_gid) != wanted.owner:
        os.fchown(fd, *wanted.owner)
        has_mode = False
    if wanted.attributes is not None and (present := read_attributes(fd)) != wanted.attributes:
        held = _attributes_of(fd)
        for name in dict(present).keys() - dict(wanted.attributes).keys():
            held.remove(name)
        # An ACL can take away the write permission that setting the others needs.
        for name, value in sorted(set(wanted.attributes) - set(present), reverse=True):
            held.set(name, value)
        has_mode = False
    if wanted.mode is not None and not has_mode:
        os.fchmod(fd, wanted.mode)
