"""Reads each host's hook payload into one form."""

# Annotations are not postponed here: NamedTuple would compile each one at start-up.

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from fsguard.errors import GuardError

MAX_PAYLOAD_BYTES = 64 << 20

_BEFORE = ("pretooluse", "beforetool", "beforeshellexecution", "beforereadfile")
_AFTER = ("posttooluse", "posttoolusefailure", "aftertool", "aftershellexecution")
_CURSOR_TOOLS = {
    "beforeshellexecution": "Shell",
    "aftershellexecution": "Shell",
    "beforereadfile": "Read",
}
# Where the agent was started. The payload's own folder follows `cd`.
_PROJECT_VARIABLES = {
    "claude": "CLAUDE_PROJECT_DIR",
    "cursor": "CURSOR_PROJECT_DIR",
    "gemini": "GEMINI_PROJECT_DIR",
}
# A model words these anew on a retry, and they have no effect on what the call does.
_REMARKS = ("description", "explanation", "goal", "timeout", "wait_for_previous")


class HostCall(NamedTuple):
    host: str
    """`claude`, `codex`, `gemini`, `cursor`, or `copilot` for its CLI and for VS Code."""

    event: str
    session: str
    cwd: str
    project: str
    tool: str
    input: Mapping[str, Any]
    payload: Mapping[str, Any]

    @property
    def is_after(self) -> bool:
        return self.event.lower() in _AFTER

    @property
    def failed(self) -> bool:
        response = self.payload.get("tool_response")
        reported = isinstance(response, dict) and bool(response.get("error"))
        return reported or self.event.lower() == "posttoolusefailure"

    @property
    def key(self) -> str:
        """The same before and after one call."""
        # Gemini CLI has no id, and lets a person change an edit's content in between.
        edited = self.input.get("file_path") if self.host == "gemini" else None
        return self.key_for(self.payload.get("tool_use_id") or [self.tool, edited or self.input])

    def key_for(self, id: object) -> str:
        return sha256(json.dumps([self.session, id], sort_keys=True).encode()).hexdigest()[:32]


def bad_payload(fault: str) -> GuardError:
    return GuardError(
        f"The hook's input {fault}.",
        code="bad_payload",
        next_step="If this goes on, tell the person: the agent's hook format may have changed.",
    )


def decode(data: bytes) -> object:
    if len(data) > MAX_PAYLOAD_BYTES:
        raise bad_payload(f"is larger than the limit of {MAX_PAYLOAD_BYTES >> 20} MiB")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise bad_payload(f"is not JSON ({error})") from error


def read_call(payload: object, registered_for: str) -> HostCall | None:
    """The tool call that a payload is about, or None for an event of another kind."""
    if not isinstance(payload, dict):
        raise bad_payload("is not an object")
    event = _text(payload, "hook_event_name", "hookEventName")
    tool = _text(payload, "tool_name", "toolName") or _CURSOR_TOOLS.get(event.lower(), "")
    if event and event.lower() not in _BEFORE + _AFTER and not _may_be_before(event, tool):
        return None
    if not tool:
        raise bad_payload("names no tool")
    event = event or ("postToolUse" if "toolResult" in payload else "preToolUse")
    host = _host(payload, event, registered_for)
    project = _project(payload, host)
    cwd = os.path.join(project, _text(payload, "cwd") or ".")
    session = _text(payload, "session_id", "sessionId", "conversation_id") or host
    given = _input(payload, event)
    return HostCall(host, event, session, os.path.normpath(cwd), project, tool, given, payload)


def _may_be_before(event: str, tool: str) -> bool:
    """An event of unknown name that holds a tool call is judged, not waved through."""
    return bool(tool) and not event.lower().startswith(("permission", "post", "after"))


def _host(payload: Mapping[str, Any], event: str, registered_for: str) -> str:
    """Cursor, Copilot and VS Code run the hooks in Claude Code's settings too."""
    if "cursor_version" in payload or "workspace_roots" in payload:
        return "cursor"
    if event in ("BeforeTool", "AfterTool"):
        return "gemini"
    if registered_for != "claude":
        return registered_for
    if "turn_id" in payload:
        return "codex"
    return "copilot" if payload.keys() & {"toolName", "timestamp", "hookEventName"} else "claude"


def _project(payload: Mapping[str, Any], host: str) -> str:
    roots = payload.get("workspace_roots")
    # Codex starts its hooks in the project. A payload from no live session is replayed by hand.
    live = host == "codex" and os.path.lexists(_text(payload, "transcript_path"))
    candidates = (
        os.getcwd() if live else None,
        os.environ.get(_PROJECT_VARIABLES.get(host, "")),
        roots[0] if isinstance(roots, list) and roots else None,
        payload.get("workspace_cwd"),
        payload.get("cwd"),
    )
    return os.path.abspath(next((c for c in candidates if c and isinstance(c, str)), "."))


def _input(payload: Mapping[str, Any], event: str) -> Mapping[str, Any]:
    if event.lower() in _CURSOR_TOOLS:
        return {name: payload[name] for name in ("command", "file_path") if name in payload}
    given = payload.get("tool_input", payload.get("toolArgs"))
    if isinstance(given, str) and given.lstrip().startswith("*** Begin Patch"):
        return {"input": given}
    if isinstance(given, str):
        with suppress(ValueError):
            given = json.loads(given)
    if not isinstance(given, dict):
        # Some tools take free text. One that needs a path or a command is refused for lack of it.
        return {"input": given}
    return {name: value for name, value in given.items() if name not in _REMARKS}


def _text(payload: Mapping[str, Any], *names: str) -> str:
    for name in names:
        if (value := payload.get(name)) is not None:
            if not isinstance(value, str):
                raise bad_payload(f"has a {name} that is not text")
            if value:
                return value
    return ""
