"""Takes in the permission rules of Claude Code's settings files."""

from __future__ import annotations

import json
import os
import re
import sys

from fsguard.errors import ConfigError
from fsguard.fs.paths import join
from fsguard.policy.rules import Rule, parse_rule
from fsguard.policy.terms import Behavior, Source
from fsguard.settings.merging import Layer
from fsguard.settings.parsing import check_length, decode

MANAGED_FOLDER = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


def claude_files(workspace: str) -> list[tuple[Source, str]]:
    own = os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))
    return [
        (Source.POLICY, f"{MANAGED_FOLDER}/managed-settings.json"),
        (Source.USER, f"{own}/settings.json"),
        (Source.PROJECT, join(workspace, ".claude/settings.json")),
        (Source.LOCAL, join(workspace, ".claude/settings.local.json")),
    ]


def parse_claude(data: bytes, file: str, source: Source) -> Layer:
    """The file is another program's, so a rule that could never match here is left out."""
    try:
        permissions = json.loads(decode(data, file)).get("permissions", {})
        lists = {behavior: permissions.get(behavior, []) for behavior in Behavior}
        if not all(type(v) is list and all(type(t) is str for t in v) for v in lists.values()):
            raise ValueError("permissions must hold lists of strings")
    except (ValueError, AttributeError, RecursionError) as error:
        cause = "it must hold an object" if isinstance(error, AttributeError) else error
        raise ConfigError(f"{file}: {cause}.", path=file, next_step="Correct the JSON.") from error
    for behavior, texts in lists.items():
        try:
            check_length(texts)
        except ConfigError as error:
            message = f"{file}, permissions.{behavior}: {error.message}"
            raise ConfigError(message, path=file, next_step=error.next_step) from error
    base = os.path.realpath(os.path.dirname(file)) if source is Source.USER else None
    rules = [
        rule._replace(base=base)
        for behavior, texts in lists.items()
        for text in texts
        if (rule := _rule(text, behavior, source, file))
    ]
    return Layer(source, file, {}, tuple(rules))


def _rule(text: str, behavior: Behavior, source: Source, file: str) -> Rule | None:
    # As there, a deny or ask that is no usable pattern guards that literal path.
    literal = re.sub(r"[\\\[{]", r"\\\g<0>", text)
    for reading in (text,) if behavior is Behavior.ALLOW else (text, literal):
        try:
            return parse_rule(reading, behavior, source, file, tools=None)
        except ConfigError:
            continue
    return None
