"""Reads that the adapters share, sized and decoded for a model."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from fsguard.editing.encoding import BOM, find_bom
from fsguard.errors import GuardError
from fsguard.guard import Guard

# A result is held in memory several times over, and no model takes in this much.
MAX_READ_BYTES = 64 << 20


def whole_file(guard: Guard, path: str, read_before: int = 0) -> bytes:
    """Passes the gate once, so that one approval is enough for it."""
    with guard.open(path, "rb") as file:
        check_size(read_before + os.fstat(file.fileno()).st_size, path)
        return file.read()


def check_size(size: int, path: str) -> None:
    if size > MAX_READ_BYTES:
        raise GuardError(
            f"{path}: this is more than the limit of {MAX_READ_BYTES >> 20} MiB for one read.",
            code="too_large",
            path=path,
            next_step="Read or search a smaller part of it.",
        )


def as_text(data: bytes, start: bytes | None = None) -> str:
    """UTF-8, or what the byte order mark at the file's `start` says. Bad bytes become U+FFFD."""
    codec = find_bom(data if start is None else start)[1]
    return data.decode(codec or "utf-8", "replace").removeprefix(BOM)


def entries_below(
    guard: Guard, top: str, excluded: Callable[[str], bool] = lambda _: False
) -> Iterator[tuple[str, bool]]:
    """Each path under a folder, relative to it, and whether it is a folder. Parents come first.

    Links are not followed, and a folder that cannot be listed looks empty.
    """
    absolute, base = guard.gate.roots.absolute, None
    for shown, folders, files in guard.walk(top):
        folder = absolute(shown).rstrip("/") + "/"
        base = base or folder
        prefix = folder.removeprefix(base)
        folders[:] = [name for name in folders if not excluded(prefix + name)]
        yield from ((prefix + name, True) for name in folders)
        yield from ((prefix + name, False) for name in files if not excluded(prefix + name))
