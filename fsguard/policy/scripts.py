"""A shell command once it is split. `shell.split` makes these."""

from __future__ import annotations

from typing import NamedTuple


class Word(NamedTuple):
    value: str
    """Without its quotes. Expansions stay as they were written."""

    source: str
    literal: bool = True
    """False if the shell would expand it: a variable, a substitution, a glob or braces."""


class Part(NamedTuple):
    """One simple command."""

    words: tuple[Word, ...]
    """What runs in the end, past variable assignments and wrappers such as `sudo`."""

    folders: tuple[str, ...] = ("",)
    """Where it may run after any `cd`, relative to the start, likeliest first. Empty if unknown."""

    allowable: str | None = None
    """The text that an allow rule must match. None if only a rule for all commands will do."""

    exact_only: bool = False
    """It runs whatever its arguments say, so no rule with a wildcard allows it."""

    @property
    def is_named(self) -> bool:
        """Whether the program is one plain word, and not an expansion or a quoted line."""
        return bool(self.words) and self.words[0].literal and " " not in self.program

    @property
    def program(self) -> str:
        return self.words[0].value.rpartition("/")[2] if self.words else ""


class Redirect(NamedTuple):
    """A file that the shell, or `tee`, opens."""

    paths: tuple[str, ...]
    """What it may name, as `Part.folders` does. `~` is not expanded. Empty if unknown."""

    writes: bool


class Script(NamedTuple):
    text: str
    parts: tuple[Part, ...]
    """Those inside substitutions, loops, `eval` and `sh -c` too."""

    redirects: tuple[Redirect, ...]
    forms: tuple[str, ...]
    """Every reading of the whole and of each part, for deny and ask rules to match."""

    complete: bool
    """False if some of it could not be parsed."""

    external: str | None
    """The first command in it that pushes, publishes or sends."""

    printed: tuple[Redirect, ...] = ()
    """The files that `cat`, `head` and `tail` are given."""
