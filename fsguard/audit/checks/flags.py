"""What every check yields, and what they all ask of a command."""

from __future__ import annotations

import re
from typing import NamedTuple

from fsguard.reports.findings import Severity

LOW, MEDIUM, HIGH = Severity

# The stretches are bounded, so that one long line costs no more than many short ones.
_FETCH = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b"
_RUNNER = r"(?:sudo\s+)?(?:[\w/]{0,20}/)?(?:(?:ba|z|da|k)?sh|python3?|node|perl|ruby|iex|pwsh)"
_FROM_STDIN = r"(?=\s*(?:$|[;&|)'\"]|-s\b|-\s|-$))"
_ALARMS = {
    "It runs code that it downloads.": (
        rf"{_FETCH}[^\n;|]{{0,500}}\|\s*{_RUNNER}{_FROM_STDIN}"
        rf"|\b(?:{_RUNNER}\s+(?:-c\s+)?|eval\s+|source\s+)[\"']?(?:[$<]\(|`)\s*{_FETCH}"
        r"|(?<![.\w])(?:exec|eval)\([^\n;]{0,200}\burlopen\b"
    ),
    "It runs code that it has encoded.": (
        rf"\bbase64\s+(?:-d|--decode)\b[^\n;|]{{0,100}}\|\s*{_RUNNER}{_FROM_STDIN}"
        r"|(?<![.\w])(?:exec|eval)[ (][^\n;]{0,200}(?:b64decode|\batob\(|base64(?:['\"]| -d))"
        r"|\b(?:powershell|pwsh)\b[^\n]{0,100}\s-e(?:nc|ncodedcommand)?\s"
    ),
    "It opens a shell to another machine.": (
        r"/dev/(?:tcp|udp)/(?!localhost/|127\.)|\bn(?:c|cat)\b[^\n;|]{0,100}\s-[ec]\s"
    ),
    "It reaches for credentials.": (
        rf"{_FETCH}[^\n]{{0,500}}(?:\.ssh/id_|\.aws/credentials|\.netrc\b|\$\((?:print)?env\))"
        rf"|(?:\.ssh/id_|\.aws/credentials|\b(?:print)?env\s*\|)[^\n]{{0,200}}{_FETCH}"
    ),
    "It starts an agent with its approvals off.": r"--dangerously-(?:skip|bypass)-|--yolo\b",
}


class Flag(NamedTuple):
    """A finding, before it has a path."""

    rule: str
    severity: Severity
    message: str
    quote: str = ""
    """The file's own words."""

    near: str = ""
    """Text by which to find the line."""

    line: int | None = None


def alarm(code: str) -> tuple[str, re.Match[str]] | None:
    """What a command or script does that no ordinary one needs to, and where."""
    for message, pattern in _ALARMS.items():
        if found := re.search(pattern, code, re.IGNORECASE | re.MULTILINE):
            return message, found
    return None


def command_flag(rule: str, severity: Severity, message: str, command: str, near: str = "") -> Flag:
    """A flag that quotes a command, and is high if the command is alarming."""
    if alarming := alarm(command):
        severity, message = HIGH, f"{message} {alarming[0]}"
    return Flag(rule, severity, message, command, near or command)


def script_alarm(rule: str, message: str, script: str) -> Flag | None:
    """A flag for the first alarming line of a script, outside its comments."""
    code = re.sub(r"(?m)^[ \t]*+(?:#|//).*", "", script)
    if "\0" in code or (alarming := alarm(code)) is None:
        return None
    place = alarming[1].start()
    before = code[code.rfind("\n", 0, place) + 1 : place]
    quote = before[-40:] + code[place : place + 1000].partition("\n")[0]
    # A hook that blocks such commands has to name them, and does so in a string.
    is_mention = any(before.count(mark) % 2 for mark in "\"'`") and " -c " not in before
    line = code.count("\n", 0, place) + 1
    return Flag(rule, MEDIUM if is_mention else HIGH, f"{message} {alarming[0]}", quote, line=line)
