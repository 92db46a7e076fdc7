"""Tells git's refresh of its index, which only caches file times, from a change to it."""

from __future__ import annotations

import struct

MAX_INDEX_BYTES = 256 << 20

_HASH_BYTES = (20, 32)
_CACHES = (b"TREE", b"UNTR", b"FSMN", b"EOIE", b"IEOT")
_EXTENDED = 0x4000


def is_refresh(old: bytes, new: bytes) -> bool:
    """False for anything that cannot be read, which then goes to the gate as a change."""
    for hash_bytes in _HASH_BYTES:
        try:
            return _meaning(old, hash_bytes) == _meaning(new, hash_bytes)
        except (ValueError, IndexError, struct.error):
            continue
    return False


def _meaning(data: bytes, hash_bytes: int) -> list[bytes]:
    """Each entry without its times, size and inode, and each extension that is no cache."""
    magic, version, count = struct.unpack_from(">4sII", data)
    if magic != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("not an index")
    parts, start = [], 12
    for _ in range(count):
        name = start + 42 + hash_bytes
        name += 2 * bool(int.from_bytes(data[name - 2 : name]) & _EXTENDED)
        # In version 4 a name starts with a number: how much of the one before to drop.
        while version == 4 and data[name] & 0x80:
            name += 1
        end = data.index(0, name + 1 if version == 4 else name)
        parts.append(data[start + 24 : start + 28] + data[start + 40 : end])
        start = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
    while start < len(data) - hash_bytes:
        signature, size = struct.unpack_from(">4sI", data, start)
        if signature not in _CACHES:
            parts.append(data[start : start + 8 + size])
        start += 8 + size
    if start != len(data) - hash_bytes:
        raise ValueError("another hash")
    return parts
