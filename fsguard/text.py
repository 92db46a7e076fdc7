"""Keeps other people's text from acting on a terminal."""

from __future__ import annotations


def printable(text: str, keep: str = "") -> str:
    """`text` with control, invisible and direction-changing characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in keep else char.encode("unicode_escape").decode()
        for char in text
    )
