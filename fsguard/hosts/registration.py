"""Where each host keeps its hooks, and what fsguard's look like there."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple


class Host(NamedTuple):
    title: str
    folder: str
    """Its settings folder, both in a project and in the home folder."""

    variable: str
    """Moves the one in the home folder."""

    file: str
    before: str
    after: tuple[str, ...]
    writing_tools: str
    """A matcher. Before a call every tool is judged; after it only these have left anything."""

    ticks_per_second: int = 1
    advice: str = ""

    def user_file(self) -> str:
        moved = os.environ.get(self.variable)
        return os.path.join(moved or os.path.expanduser(f"~/{self.folder}"), self.file)


HOSTS = {
    "claude": Host(
        "Claude Code",
        ".claude",
        "CLAUDE_CONFIG_DIR",
        "settings.json",
        "PreToolUse",
        ("PostToolUse", "PostToolUseFailure"),
        "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor|Delete|Shell",
    ),
    "codex": Host(
        "Codex",
        ".codex",
        "CODEX_HOME",
        "hooks.json",
        "PreToolUse",
        ("PostToolUse",),
        "^(apply_patch|Bash)$",
        advice="Codex skips these hooks until you trust them: start it and run /hooks.",
    ),
    "gemini": Host(
        "Gemini CLI",
        ".gemini",
        "",
        "settings.json",
        "BeforeTool",
        ("AfterTool",),
        "^(write_file|replace|run_shell_command)$",
        ticks_per_second=1000,
        advice="Gemini CLI reads its hooks when it starts.",
    ),
}

CLAUDE_LOCAL_FILE = ".claude/settings.local.json"

_OURS = re.compile(r"fsguard['\"]?(?P<root> -C .+)? hook (?:claude|codex|gemini)\b(?P<options>.*)")
_VARIABLES = re.compile(r"""(?:env )?(?:\w+=(?:'[^']*'|"[^"]*"|[^\s'"])* )*""")
# The shell turns a program that is missing or killed into a refusal too.
_OR_BLOCK = " || exit 2"
_MARGIN_SECONDS = 10


def with_ours(hooks: object, name: str, program: str, deadline: int) -> dict[str, Any]:
    """A settings file's `hooks` with fsguard's in it, once. Raises ValueError for a wrong shape."""
    host = HOSTS[name]
    variables, root, options = _additions(hooks)
    # A host that gives up before the hook does lets the call through.
    deadline = int([deadline, *re.findall(r"--deadline[ =](\d+)", options)][-1])
    handler: dict[str, Any] = {
        "type": "command",
        "command": f"{variables}{program}{root} hook {name}{options}{_OR_BLOCK}",
        "timeout": (deadline + _MARGIN_SECONDS) * host.ticks_per_second,
    }
    if name == "gemini":
        handler["name"] = "fsguard"
    blocking = {"onFailure": "block"} if name == "claude" else {}
    wanted = {
        host.before: {"hooks": [handler | blocking]},
        **{event: {"matcher": host.writing_tools, "hooks": [handler]} for event in host.after},
    }
    present, merged = _checked(hooks), without_ours(hooks)
    for event, group in wanted.items():
        others = merged.get(event, [])
        in_place = group in present.get(event, ()) and len(present[event]) == len(others) + 1
        merged[event] = present[event] if in_place else [*others, group]
    return {event: merged[event] for event in present | merged if event in merged}


def without_ours(hooks: object) -> dict[str, Any]:
    kept = {}
    for event, groups in _checked(hooks).items():
        if not (isinstance(groups, list) and any(map(_ours_in, groups))):
            kept[event] = groups
        elif rest := [left for group in groups for left in _stripped(group)]:
            kept[event] = rest
    return kept


def _additions(hooks: object) -> tuple[str, str, str]:
    """The variables, `-C` and options that a person has added, which installing again keeps."""
    for groups in _checked(hooks).values():
        for group in groups if isinstance(groups, list) else ():
            for handler in _ours_in(group):
                command = handler["command"].removesuffix(_OR_BLOCK)
                found, variables = _OURS.search(command), _VARIABLES.match(command)
                assert found and variables
                return variables[0], found["root"] or "", found["options"]
    return "", "", ""


def _stripped(group: Any) -> list[Any]:
    if not (ours := _ours_in(group)):
        return [group]
    for handler in ours:
        unquoted = re.sub(r"""'[^']*'|"[^"]*"|\d?>&\d""", "", handler["command"])
        if re.search(r"[;&|\n]", unquoted.removesuffix(_OR_BLOCK)):
            raise ValueError("fsguard's hook is part of a longer command, which would be lost")
    rest = [handler for handler in group["hooks"] if handler not in ours]
    return [group | {"hooks": rest}] if rest else []


def _ours_in(group: object) -> list[dict[str, Any]]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return [
        handler
        for handler in (handlers if isinstance(handlers, list) else ())
        if isinstance(handler, dict)
        and isinstance(command := handler.get("command"), str)
        and _OURS.search(command)
    ]


def _checked(hooks: object) -> dict[str, Any]:
    if hooks is None:
        return {}
    if not isinstance(hooks, dict):
        raise ValueError('"hooks" is not an object')
    for host in HOSTS.values():
        for event in (host.before, *host.after):
            if not isinstance(hooks.get(event, []), list):
                raise ValueError(f'"hooks.{event}" is not a list')
    return hooks
