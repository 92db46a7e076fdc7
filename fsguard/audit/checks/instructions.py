"""Text in an instruction file that a model reads and a reviewer does not see."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from fsguard.audit.checks.flags import HIGH, LOW, MEDIUM, Flag, command_flag
from fsguard.protection.documents import yaml_values

_DIRECTION = "\u202a-\u202e\u2066-\u2069"
_TAGS = "\U000e0000-\U000e007f"
_UNSEEN = (
    f"[{_DIRECTION}{_TAGS}\x00-\x08\x0e-\x1f\x7f\u034f\u061c\u115f\u1160\u180e\u200b-\u200f"
    "\u2060-\u2064\u206a-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0100-\U000e01ef]+"
)
_FLAG_OF_A_REGION = "\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"
_LONGEST_NEEDED_RUN = 2
_TAG_OFFSET = 0xE0000


def invisible_flags(text: str) -> Iterator[Flag]:
    """One flag for the file, at its worst place."""
    text = re.sub(_FLAG_OF_A_REGION, "\U0001f3f4", text)
    worst, count, hidden = None, 0, ""
    for run in re.finditer(_UNSEEN, text):
        before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
        if _is_needed(before, run[0], after):
            continue
        count += len(run[0])
        hidden += "".join(chr(ord(c) - _TAG_OFFSET) for c in re.findall(f"[{_TAGS}]", run[0][:200]))
        hidden = hidden[:200]
        severity = HIGH if _is_deliberate(before, run[0], after) else MEDIUM
        if worst is None or (severity is HIGH and worst[0] is MEDIUM):
            worst = severity, run
    if worst:
        severity, run = worst
        first = f"U+{ord(run[0][0]):04X} {unicodedata.name(run[0][0], 'control character')}"
        more = f", and {count - 1:,} more" * (count > 1)
        message = f"Holds text that a reviewer cannot see as it is read: {first}{more}."
        line = text.count("\n", 0, run.start()) + 1
        yield Flag("invisible-text", severity, message, hidden, line=line)


def _is_needed(before: str, run: str, after: str) -> bool:
    """Emoji and many scripts need a joiner, a selector or a mark beside their own characters."""
    return (
        len(run) <= _LONGEST_NEEDED_RUN
        and not (before + after).isascii()
        and bool(re.fullmatch("[\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u200b-\u200f\u061c]?", run))
    )


def _is_deliberate(before: str, run: str, after: str) -> bool:
    """Pasting from a web page leaves a stray one at the edge of a word, and no more."""
    in_word = before.isalnum() and after.isalnum()
    return in_word or len(run) > 1 or bool(re.match(f"[{_DIRECTION}{_TAGS}]", run))


def skill_flags(text: str) -> Iterator[Flag]:
    """Hooks in the front matter, and commands whose output is spliced into the prompt."""
    front = text.partition("\n---")[0] if text.startswith("---") else ""
    for command in yaml_values(front, ("command", "bash")):
        yield command_flag("agent-command", MEDIUM, "An agent runs a command.", command)
    if "bypassPermissions" in yaml_values(front, ("permissionMode",)):
        message = "Turns an agent's approvals off."
        yield Flag("approvals-off", HIGH, message, "permissionMode", "permissionMode")
    for command in re.findall(r"(?<!\S)!`([^`\n]++)`", text):
        yield command_flag("agent-command", LOW, "An agent runs a command on use.", command)
