"""How a file operation describes itself to the gate."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol


class Target(NamedTuple):
    """One name that an operation reads, creates, changes or removes."""

    path: str
    """Absolute, with every link resolved: the components that the walker really passed."""

    aliases: tuple[str, ...] = ()
    """Other absolute spellings on the way there: as typed, then after each link."""

    kind: str = "file"
    """`file`, `folder` or `link`: what will be there, or what was if it is removed."""

    start: Callable[[], bytes] | None = None
    """Reads the first bytes that the file will hold. None when nothing will be there."""


class Concern(NamedTuple):
    """The result of a file operation's own check: why it should ask."""

    code: str
    message: str
    immune: bool


class Proposal(Protocol):
    """The exact change behind an ask. Each method may be slow, so call it only to ask."""

    def fingerprint(self) -> str:
        """A hash of the resolved paths, with their content before and after."""

    def diff(self) -> str:
        """A unified diff for the person who answers."""

    def save(self, fd: int) -> None:
        """Write the change to an empty file, from which `Guard.land` can commit it later."""
