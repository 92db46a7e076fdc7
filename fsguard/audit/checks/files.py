"""Chooses the checks for a file, by the path under which tools come upon it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from posixpath import basename, splitext

from fsguard.audit.checks import git, instructions, settings
from fsguard.audit.checks.flags import HIGH, LOW, MEDIUM, Flag, command_flag, script_alarm
from fsguard.protection.catalogue import Catalogue
from fsguard.protection.documents import read_json, read_toml, yaml_values
from fsguard.protection.holders import Syntax, holder_at
from fsguard.protection.pointers import Kind
from fsguard.protection.spelling import fold

Check = Callable[[str], Iterable[Flag]]

_PROSE_ENDINGS = ("", ".md", ".mdc", ".markdown", ".txt", ".toml", ".json", ".yml", ".yaml")

# Husky installs one for every hook there is. They only pass on to the project's own scripts.
_HUSKY_STUBS = (['. "$(dirname "$0")/h"'], ['. "${0%/*}/h"'])


def checks_by_name(path: str, catalogue: Catalogue) -> Iterator[Check]:
    surface, holder = catalogue.classify(path), holder_at(path, catalogue.classify)
    category, syntax = surface and surface.category, holder and holder.syntax
    folded = fold(path)
    name = basename(folded)
    if category == "agent" and splitext(name)[1] in _PROSE_ENDINGS:
        yield instructions.invisible_flags
    if syntax in (Syntax.JSON, Syntax.TOML) or name in (".fsguard.toml", ".fsguard.local.toml"):
        read = read_toml if name.endswith(".toml") else read_json
        yield lambda text: settings.settings_flags(_without_tasks(read(text)))
    elif syntax is Syntax.SKILL:
        yield instructions.skill_flags
    elif syntax is Syntax.YAML:
        yield _aider_flags if category == "agent" else _hook_manager_flags
    elif syntax is Syntax.GIT_CONFIG and category == "git-settings":
        yield lambda text: (flag._replace(severity=LOW) for flag in git.config_flags(text))
    if folded.endswith(("/.vscode/tasks.json", ".code-workspace")):
        yield lambda text: settings.task_flags(read_json(text))
    elif category == "editor" and name.endswith("devcontainer.json"):
        yield lambda text: settings.container_flags(read_json(text))
    elif category == "python-startup" and name.endswith((".pth", "customize.py")):
        yield partial(_startup_flags, name.endswith(".pth"))
    elif name == ".envrc":
        yield partial(_script_flags, "run-on-open", "direnv runs this on entering the folder.")


def checks_by_pointer(kind: Kind) -> Iterator[Check]:
    if kind is Kind.INCLUDE:
        yield git.config_flags
    elif kind in (Kind.IMPORT, Kind.INSTRUCTIONS_NAME):
        yield instructions.invisible_flags
    elif kind in (Kind.SCRIPT, Kind.SOURCE):
        yield partial(_script_flags, "script", "A hook or a setting runs this script.")


def hook_flags(text: str, in_husky: bool = False) -> Iterator[Flag]:
    message = "Git runs this hook."
    code = [] if "\0" in text else re.findall(r"(?m)^[ \t]*+([^#\s].*)", text)
    if not (in_husky and code in _HUSKY_STUBS):
        quote = "; ".join(code)
        yield script_alarm("git-hook", message, text) or Flag("git-hook", MEDIUM, message, quote)


def _without_tasks(document: object) -> object:
    """A workspace file's tasks have commands too, which no agent runs."""
    parts = document if isinstance(document, list) else [document]
    return [
        {key: value for key, value in part.items() if key not in ("tasks", "launch")}
        if isinstance(part, dict)
        else part
        for part in parts
    ]


def _script_flags(rule: str, message: str, text: str) -> Iterator[Flag]:
    if flag := script_alarm(rule, message, text):
        yield flag


def _hook_manager_flags(text: str) -> Iterator[Flag]:
    for command in yaml_values(text, ("entry", "run")):
        flag = command_flag("git-hook", LOW, "A hook manager runs a command.", command)
        if flag.severity is HIGH:
            yield flag


def _aider_flags(text: str) -> Iterator[Flag]:
    for command in yaml_values(text, ("lint-cmd", "test-cmd")):
        yield command_flag("agent-command", MEDIUM, "An agent runs a command.", command)
    if "true" in map(str.lower, yaml_values(text, ("yes-always", "yes"))):
        yield Flag("approvals-off", HIGH, "Turns an agent's approvals off.", "yes-always", "yes")


def _startup_flags(is_path_file: bool, text: str) -> Iterator[Flag]:
    message = "Python runs this at every start."
    if flag := script_alarm("python-startup", message, text):
        yield flag
    elif not is_path_file:
        yield Flag("python-startup", LOW, message)
    elif code := re.search(r"(?m)^import[ \t].*", text):
        yield Flag("python-startup", LOW, message, code[0], code[0])
