"""The narrowest allow rules that would spare a person the same question."""

from __future__ import annotations

import re
from collections.abc import Callable

from fsguard.errors import ConfigError
from fsguard.policy.calls import Call, Decision
from fsguard.policy.rules import parse_rule
from fsguard.policy.terms import Behavior, Source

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
    # The model names an undeclared tool, and could give it the shape of another rule.
    elif not rules and re.fullmatch(r"[\w.:-]+", call.tool):
        rules.append(call.tool)
    usable = len(rules) <= _MAX_RULES and all(map(_is_usable, rules))
    return list(dict.fromkeys(rules)) if usable else []


def _is_usable(rule: str) -> bool:
    try:
        parse_rule(rule, Behavior.ALLOW, Source.LOCAL, tools=None)
    except ConfigError:
        return False
    return rule.isprintable()


def _escaped(path: str) -> str:
    return re.sub(r"[\\*?\[\]{]| $", r"\\\g<0>", path)
