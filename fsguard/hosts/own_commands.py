"""Finds the fsguard commands that are a person's to run, and never an agent's."""

from __future__ import annotations

import re
from collections.abc import Sequence

from fsguard.policy.programs import program_name

_FOR_PEOPLE = "approve|reject|grant|trust|baseline|purge|install|uninstall|hook"
_OWN = re.compile(rf"(?:^|[\s/'\"])fsguard(?: +-C +\S+)? +({_FOR_PEOPLE})(?![\w-])", re.IGNORECASE)
_INSTALLERS = re.compile(r"pip[\dx.]*|uv|conda|mamba|micromamba|brew|poetry|pdm")

# These run a command line that they are given, as text or in words, or give it a terminal.
_RUNNERS = re.compile(
    r"script|expect|unbuffer|tmux|screen|socat|su|runuser|ssh|faketty|unshare|strace|chroot"
    r"|uv|pipenv|conda|hatch|pixi|fish|pwsh|python[\d.]*|fsguard"
)


def own_command(words: Sequence[str]) -> str | None:
    """What a command would do that lets the agent answer for a person, or switches fsguard off."""
    program = program_name(words[0])
    if _INSTALLERS.fullmatch(program) and {"uninstall", "remove"} & set(words):
        return "uninstalling fsguard" if "fsguard" in map(str.lower, words) else None
    if program == "fsguard":
        words = [program, *words[3 if words[1:2] in (["-C"], ("-C",)) else 1 :]]
        if words[1:2] != ["run"]:
            words = words[:2] + [word for word in words[2:] if word in ("-h", "--help")]
        if len(words) == 3 and words[2] in ("-h", "--help"):
            return None
    found = _OWN.search(" ".join(words)) if _RUNNERS.fullmatch(program) else None
    return found and f"`fsguard {found[1]}`"
