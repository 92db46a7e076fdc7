"""Keeps other people's text from acting on a terminal."""

from __future__ import annotations

from collections.abc import Sequence


def printable(text: str, keep: str = "") -> str:
    """`text` with control, invisible and direction-changing characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in keep else char.encode("unicode_escape").decode()
        for char in text
    )


def listed(names: Sequence[str], most: int = 20) -> str:
    """The first few of some names, for a message."""
    more = len(names) - most
    return ", ".join(map(printable, names[:most])) + f" and {more:,} more" * (more > 0)
