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
        "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor",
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

_OURS = re.compile(r"fsguard['\"]? (?:-C .+ )?hook (?:claude|codex|gemini)\b")


def with_ours(hooks: object, name: str, program: str, timeout: int) -> dict[str, Any]:
    """A settings file's `hooks` with fsguard's in it, once. Raises ValueError for a wrong shape."""
    host = HOSTS[name]
    # The shell turns a program that is missing or killed into a refusal too.
    handler: dict[str, Any] = {
        "type": "command",
        "command": f"{program} hook {name}{_own_options(hooks)} || exit 2",
        "timeout": timeout * host.ticks_per_second,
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


def _own_options(hooks: object) -> str:
    """What a person has added to an installed command, which installing again must keep."""
    for groups in _checked(hooks).values():
        for group in groups if isinstance(groups, list) else ():
            for handler in _ours_in(group):
                return _OURS.split(handler["command"], 1)[1].removesuffix(" || exit 2")
    return ""


def _stripped(group: Any) -> list[Any]:
    if not (ours := _ours_in(group)):
        return [group]
    rest = [handler for handler in group["hooks"] if handler not in ours]
    return [group | {"hooks": rest}] if rest else []


def _ours_in(group: object) -> list[dict[str, Any]]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return [
        handler
        for handler in (handlers if isinstance(handlers, list) else ())
        if isinstance(handler, dict) and _OURS.search(str(handler.get("command")))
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
