"""String work on real paths: absolute, with no link, `.`, `..` or doubled slash in them."""

from __future__ import annotations

import os
from collections.abc import Iterator

StrPath = str | os.PathLike[str]


def join(folder: str, name: str) -> str:
    return f"/{name}" if folder == "/" else f"{folder}/{name}"


def parent_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def ancestors(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first."""
    while path != "/":
        path = parent_of(path)
        yield path


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(join(folder, ""))
