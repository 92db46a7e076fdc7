"""Telling cheaply that a file or folder has not changed."""

from __future__ import annotations

import os
import time

# Timestamps move in ticks, so what is this fresh could change again without showing it.
_TICK_NS = 20_000_000
_WHOLE_SECONDS_TICK_NS = 2_000_000_000

Stamp = tuple[int, ...] | None


def settled_stamp(path: str) -> Stamp:
    """Empty if nothing is there, and None if it is too fresh to prove anything.

    This look-up by name only prompts a reading, which is safe from races.
    """
    now = time.time_ns()
    try:
        status = os.stat(path)
    except OSError:
        return ()
    changed = status.st_ctime_ns
    if abs(now - changed) < (_TICK_NS if changed % 10**9 else _WHOLE_SECONDS_TICK_NS):
        return None
    return (changed, status.st_mtime_ns, status.st_size, status.st_ino)
