"""Fills in a shell command's variables, so that the files behind them can be judged."""

from __future__ import annotations

import os
import re

from fsguard.policy.scripts import Script

SOMEWHERE = "/UNKNOWN"
"""Stands for a folder that is known only when the command runs."""

# Only such a value means the same whether it is quoted or not.
_PLAIN = r"[\w/.+@-]+"
_EXPANSION = r"\$\w+|\$\{[^{}]*\}|\$\([^()]*\)"
_ROOT = r"\$\(git rev-parse --show-toplevel\)|\$\{?(CLAUDE|GEMINI)_PROJECT_DIR\b\}?"
_ASSIGNMENT = r"""(?:^|[\s;&(])(\w+)=(["']?)([\w/.+@~${}-]{1,300})\2(?![^\s;&)])"""
_LOOP = r"\bfor (\w+) in ([\w/.+@*?{}, -]{1,300})[;\n]"
_MAX_VARIABLES = 20
_MAX_GUESSED = 1 << 16


def with_known_values(script: Script, cwd: str) -> str:
    known = {_uses_of("HOME"): os.path.expanduser("~")}
    if all(part.folders == ("",) for part in script.parts):
        known[rf"{_uses_of('PWD')}|\$\(pwd\)"] = cwd.rstrip("/")
    text = script.text
    for uses, value in known.items():
        text = _filled(text, uses, value)
    return text


def with_likely_values(text: str, root: str) -> str:
    """A guess, good for finding more to judge and never for saying that nothing else changes."""
    text = _filled(text, _ROOT, root)
    guess = text
    # Latest first, since a value may use the variables before it.
    for name, _, value in re.findall(_ASSIGNMENT, text)[:_MAX_VARIABLES][::-1]:
        if len(guess) < _MAX_GUESSED:
            guess = re.sub(_uses_of(name), value, guess)
    # A loop's whole list can stand for its variable where that is a command's last word.
    for name, items in re.findall(_LOOP, text)[:_MAX_VARIABLES]:
        if len(guess) < _MAX_GUESSED:
            guess = re.sub(rf'(?<= )("?)(?:{_uses_of(name)})\1(?= *[;&|\n])', items, guess)
    if len(guess) > len(text) + _MAX_GUESSED:
        guess = text
    guess = re.sub(rf"(?<![^\s\">])(?:{_EXPANSION})", SOMEWHERE, guess)
    guess = re.sub(_EXPANSION, SOMEWHERE[1:], guess)
    guess = re.sub(r"\b(cd -|popd)(?= *([;&\n]|$))", f"cd {SOMEWHERE}", guess)
    return re.sub(r"\bcd(?= *([;&\n]|$))", "cd ~", guess)


def _uses_of(name: str) -> str:
    return rf"\${name}\b|\$\{{{name}\}}"


def _filled(text: str, uses: str, value: str) -> str:
    return re.sub(uses, value, text) if re.fullmatch(_PLAIN, value) else text
