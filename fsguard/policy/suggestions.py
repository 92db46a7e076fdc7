"""The narrowest allow rules that would spare a person the same question."""

from __future__ import annotations

import re
from collections.abc import Callable

from fsguard.policy.calls import Call, Decision

_MAX_RULES = 10
_LAST_STEP = 8


def suggested_rules(call: Call, ask: Decision, display: Callable[[str], str]) -> list[str]:
    """Empty where no allow rule could help, as with every immune ask."""
    if ask.step != _LAST_STEP or len(call.writes) > _MAX_RULES:
        return []
    paths = [display(t.path) for t in call.writes if t.path not in call.scaffolding]
    rules = [f"Edit(/{_escaped(path)})" for path in paths]
    if call.script:
        commands = [part.allowable for part in call.script.parts]
        # A rule has no way to say a literal star.
        if not (call.script.complete and all(text and "*" not in text for text in commands)):
            return []
        rules += [f"Bash({text})" for text in commands]
    elif not rules:
        rules.append(call.tool)
    usable = len(rules) <= _MAX_RULES and all(rule.isprintable() for rule in rules)
    return list(dict.fromkeys(rules)) if usable else []


def _escaped(path: str) -> str:
    return re.sub(r"[\\*?\[\]]| $", r"\\\g<0>", path)
