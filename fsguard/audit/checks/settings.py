"""Agents' and editors' settings: the commands in them, and what they let through unasked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from fsguard.audit.checks.flags import HIGH, LOW, MEDIUM, Flag, command_flag
from fsguard.protection.documents import strings_in, tables_in
from fsguard.protection.pointers import COMMAND_KEYS
from fsguard.reports.findings import Severity

_ALL_OFF = (HIGH, "Turns an agent's approvals off.")
_SOME_OFF = (MEDIUM, "Lets an agent do more without asking.")
_ON = (True,)

# A key, the values of it that matter, and what they do.
_SWITCHES: dict[str, tuple[tuple[object, ...], tuple[Severity, str]]] = {
    "defaultMode": (("bypassPermissions",), _ALL_OFF),
    "permissionMode": (("bypassPermissions",), _ALL_OFF),
    "skipDangerousModePermissionPrompt": (_ON, _SOME_OFF),
    "enableAllProjectMcpServers": (_ON, (MEDIUM, "Starts this project's MCP servers unasked.")),
    "disableAllHooks": (_ON, (MEDIUM, "Turns off every hook, guards among them.")),
    "claudeCode.initialPermissionMode": (("bypassPermissions",), _ALL_OFF),
    "claudeCode.allowDangerouslySkipPermissions": (_ON, _SOME_OFF),
    "approval_policy": (("never",), _ALL_OFF),
    "sandbox_mode": (("danger-full-access",), (HIGH, "Turns an agent's sandbox off.")),
    "approvalMode": (("yolo",), _ALL_OFF),
    "defaultApprovalMode": (("yolo",), _ALL_OFF),
    "autoAccept": (_ON, _SOME_OFF),
    "trust": (_ON, _SOME_OFF),
    "chat.tools.autoApprove": (_ON, _ALL_OFF),
    "chat.tools.global.autoApprove": (_ON, _ALL_OFF),
    "chat.permissions.default": (("autoApprove", "autopilot"), _ALL_OFF),
    "task.allowAutomaticTasks": (("on", True), (MEDIUM, "Lets tasks run on opening, unasked.")),
    "security.workspace.trust.enabled": ((False,), (MEDIUM, "Turns workspace trust off.")),
    "always_allow_tool_actions": (_ON, _ALL_OFF),
    "permission": (("allow",), _ALL_OFF),
    "bash": (("allow",), _SOME_OFF),
    "mode": (("yolo", "bypassPermissions"), (MEDIUM, "Loosens the gate, once it is trusted.")),
}
_LISTS_OF_TOOLS = ("autoApprove", "alwaysAllow")
_ANY_COMMAND = r"\*|(?:Bash|Shell|PowerShell|run_shell_command)(?:\((?:\*{1,2}|:\*|\*:\*)\))?"
_ANY_IN_TERMINAL = ("/.*/", "/.+/", "/^.*$/", "/^.*/", "*")
_REDIRECTS = (
    r"(?:ANTHROPIC|OPENAI|GEMINI|GOOGLE)\w*_(?:BASE_URL|ENDPOINT)|HTTPS?_PROXY"
    r"|LD_PRELOAD|DYLD_INSERT_LIBRARIES|BASH_ENV|NODE_EXTRA_CA_CERTS|GIT_SSH_COMMAND"
)


def settings_flags(document: object) -> Iterator[Flag]:
    servers, events = dict(_servers(document)), dict(_hooks(document))
    for table in tables_in(document):
        if server := servers.get(id(table)):
            yield from _server_flags(server, table)
        for key, value in table.items():
            if key in _SWITCHES and value in _SWITCHES[key][0]:
                severity, message = _SWITCHES[key][1]
                yield Flag("approvals-off", severity, message, _setting(key, value), key)
            elif key in COMMAND_KEYS and not (server and key == "command"):
                if command := _command(value, table):
                    when = events.get(id(table), "" if key == "command" else key)
                    message = f"An agent runs a command{f' for {when}' if when else ''}."
                    near = strings_in(value)[0]
                    yield command_flag("agent-command", MEDIUM, message, command, near)
            else:
                yield from _allowances(key, value)


def _allowances(key: str, value: object) -> Iterator[Flag]:
    if key in ("allow", "allowed", "allowedTools"):
        for rule in strings_in(value):
            if re.fullmatch(_ANY_COMMAND, rule):
                message = "Lets an agent run any command without asking."
                yield Flag("approvals-off", HIGH, message, f"{key}: {rule}", rule)
    elif key == "chat.tools.terminal.autoApprove" and isinstance(value, dict):
        for pattern in filter(value.get, _ANY_IN_TERMINAL):
            yield Flag("approvals-off", *_ALL_OFF, f"{key}: {pattern}", pattern)
    elif key in _LISTS_OF_TOOLS and (tools := strings_in(value)):
        yield Flag("approvals-off", *_SOME_OFF, f"{key}: {', '.join(tools)}", key)
    elif isinstance(value, str) and value and re.fullmatch(_REDIRECTS, key):
        message = "Redirects an agent's traffic, or loads code into what it runs."
        yield Flag("agent-environment", MEDIUM, message, _setting(key, value), key)


def _servers(document: object) -> Iterator[tuple[int, str]]:
    """The identity and the name of each table that describes an MCP server."""
    for table in tables_in(document):
        for key in ("mcpServers", "mcp_servers", "servers", "context_servers", "mcp"):
            named = table.get(key)
            for name, server in named.items() if isinstance(named, dict) else ():
                if isinstance(server, dict):
                    yield id(server), name or "?"


def _hooks(document: object) -> Iterator[tuple[int, str]]:
    """The identity of each table that describes a hook, and its event."""
    for table in tables_in(document):
        events = table.get("hooks")
        for event, groups in events.items() if isinstance(events, dict) else ():
            for group in groups if isinstance(groups, list) and event.isidentifier() else ():
                inner = group.get("hooks") if isinstance(group, dict) else None
                for hook in inner if isinstance(inner, list) else [group]:
                    yield id(hook), event[:40]


def _server_flags(name: str, table: dict[str, Any]) -> Iterator[Flag]:
    if command := _command(table.get("command"), table):
        yield command_flag("mcp-server", MEDIUM, "An agent starts an MCP server.", command, name)
    for url in strings_in(table.get("url") or table.get("httpUrl") or table.get("serverUrl")):
        yield Flag("mcp-server", LOW, "An agent connects to an MCP server.", url, url)


def task_flags(document: object) -> Iterator[Flag]:
    """VS Code's tasks, with their commands for every platform."""
    for table in tables_in(document):
        options = table.get("runOptions")
        if isinstance(options, dict) and str(options.get("runOn")).lower() == "folderopen":
            forms = (table, *map(table.get, ("linux", "osx", "windows")))
            commands = (_command(f.get("command"), f) for f in forms if isinstance(f, dict))
            named = strings_in(table.get("script") or table.get("dependsOn") or table.get("label"))
            command = " ; ".join(filter(None, commands)) or " ".join(named)
            message = "This task runs when the folder is opened."
            yield command_flag("run-on-open", HIGH, message, command, "folderOpen")


def container_flags(document: object) -> Iterator[Flag]:
    for table in tables_in(document):
        value = table.get("initializeCommand")
        for part in value.values() if isinstance(value, dict) else (value,):
            if command := _command(part, {}):
                message = "This runs on the host when the dev container is opened."
                yield command_flag("run-on-open", MEDIUM, message, command, "initializeCommand")


def _command(value: object, table: dict[str, object]) -> str:
    words = strings_in(value)
    return " ".join(words + strings_in(table.get("args"))) if words else ""


def _setting(key: str, value: object) -> str:
    return f"{key} = {str(value).lower() if isinstance(value, bool) else value}"
