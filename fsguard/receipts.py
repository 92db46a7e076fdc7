"""What callers get back."""

from __future__ import annotations

from typing import NamedTuple


class Receipt(NamedTuple):
    """A change that has landed. Paths are resolved, and relative to the root where inside it."""

    id: int
    action: str
    paths: tuple[str, ...]

    split_links: tuple[str, ...] = ()
    """Files that had other hard links. Those other names kept the old content and mode."""

    skipped: tuple[str, ...] = ()
    """What an undo left alone, because it holds somebody's later work."""

    replacements: int = 0
    """How many matches `edit` replaced."""


class Change(NamedTuple):
    """One line of the history."""

    id: int
    time: float
    session: str | None
    action: str
    paths: tuple[str, ...]
    undone: bool

    approved: bool
    """A person's answer let it through."""

    note: str
    """What recovery or a race left for a person to know."""
