"""Finds the fsguard commands that are a person's to run, and never an agent's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from fsguard.policy.programs import program_name

_FOR_PEOPLE = (
    "approve|reject|grant|trust|baseline|purge|install|uninstall|hook"
    "|gc(?= +--(?:json +--)?[dm])|session(?= .{0,300}--(?:mode|allow|ask|deny))"
)
# On a terminal, these put their asks to whoever types there.
_PROMPTING = "write|edit|patch|mv|rm|undo|redo|run"
_CHANGE_NOTHING = frozenset({"-h", "--help", "--dry-run"})

_INSTALLERS = r"pip[\dx.]*|uv|conda|mamba|micromamba|brew|poetry|pdm"
_TERMINALS = r"script|expect|unbuffer|tmux|screen|socat|ssh|faketty"
# These run a command line that they are given, as text or in words.
_RUNNERS = r"su|runuser|unshare|strace|chroot|uv|pipenv|conda|hatch|pixi|fish|pwsh|python[\d.]*"


def own_command(words: Sequence[str]) -> str | None:
    """What a command would do that lets the agent answer for a person, or switches fsguard off."""
    program = program_name(words[0])
    if {"uninstall", "remove"} & set(words) and re.fullmatch(_INSTALLERS, program):
        return "uninstalling fsguard" if "fsguard" in map(str.lower, words) else None
    line = " ".join(words)
    if "fsguard" not in line.lower():
        return None
    if program == "fsguard":
        rest = words[3 if list(words[1:2]) == ["-C"] else 1 :]
        if list(rest[:1]) == ["run"]:
            return _named(line, _FOR_PEOPLE)
        harmless = _CHANGE_NOTHING.intersection(takewhile("--".__ne__, rest))
        return None if harmless else _named(" ".join([program, *rest]), _FOR_PEOPLE, "^")
    if re.fullmatch(_TERMINALS, program):
        return _named(line, f"{_FOR_PEOPLE}|{_PROMPTING}")
    return _named(line, _FOR_PEOPLE) if re.fullmatch(_RUNNERS, program) else None


def _named(line: str, commands: str, start: str = r"(?:^|[\s/'\"])") -> str | None:
    found = re.search(rf"{start}fsguard(?: +-C +\S+)? +({commands})(?![\w-])", line, re.IGNORECASE)
    return found and f"`fsguard {found[1]}`"
