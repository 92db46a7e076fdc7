"""Comparing two versions of a file or link. Where there is neither, code holds None."""

from __future__ import annotations

import os
from contextlib import suppress

from fsguard.errors import GuardError
from fsguard.staging.looking import whole_content
from fsguard.staging.steps import Entry, is_folder, same_content

MAX_CONTENT_BYTES = 8 << 20

# Set-id and world-writable: bits that neither git nor a plain `open` leaves on a file.
_ODD_BITS = 0o6002


def version(entry: Entry | None) -> Entry | None:
    """A folder counts only through what is in it."""
    return None if is_folder(entry) else entry


def same_version(one: Entry | None, other: Entry | None) -> bool:
    return same_content(one, other) and same_mode(one, other)


def same_mode(one: Entry | None, other: Entry | None) -> bool:
    if not (one and other and one.kind == other.kind == "file"):
        return True
    if None in (one.metadata.mode, other.metadata.mode):
        return plain_mode(one) == plain_mode(other)
    return one.metadata.mode == other.metadata.mode


def plain_mode(entry: Entry) -> int:
    """The mode without the bits that a umask decides."""
    mode = entry.metadata.mode
    return 0o100 * entry.executable if mode is None else mode & (0o100 | _ODD_BITS)


def content(entry: Entry | None) -> bytes | None:
    """A file's content or a link's text, if it is to be had and of a size to work with."""
    if entry and entry.kind == "link":
        return os.fsencode(entry.digest)
    if entry and entry.kind == "file" and entry.size <= MAX_CONTENT_BYTES:
        with suppress(OSError, GuardError):
            return whole_content(entry, "")
    return None


def loaded(entry: Entry | None) -> Entry | None:
    """The entry with its content in memory, or with none."""
    return entry._replace(content=content(entry)) if entry and entry.kind == "file" else entry
