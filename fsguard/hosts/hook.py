"""One hook call, from its payload to what the host is told."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from fsguard.fs.paths import StrPath
from fsguard.hosts.payloads import HostCall

# In its other modes Claude Code may settle a hook's ask without a person.
_PROMPTING_MODES = ("default", "acceptEdits")


def shows_asks(call: HostCall) -> bool:
    """Whether a person is sure to see an ask.

    Codex and Cursor run the call anyway. In Gemini CLI an ask overrides the user's own denies.
    """
    unattended = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    prompts = call.payload.get("permission_mode") in _PROMPTING_MODES
    return call.host == "claude" and call.event == "PreToolUse" and prompts and not unattended


def respond(
    call: HostCall, root: StrPath, options: Mapping[str, Any], *, host_asks: bool
) -> dict[str, Any]:
    """The host's reply, which is empty for no objection. A refusal is raised.

    `options` are those of `Gate`.
    """
    if call.is_after:
        from fsguard.hosts.after import conclude

        report = conclude(root, call, options.get("state_dir"))
        return _told(call, f"fsguard: {report}") if report else {}
    from fsguard.gate import Gate
    from fsguard.hosts.before import admit

    with Gate(root, **{"session": call.session, **options}) as gate:
        question = admit(gate, call, host_asks=host_asks)
    if question:
        return permission("ask", question)
    # Anywhere else, an allow would skip the prompt that the person has chosen to get.
    return {"permission": "allow"} if call.host == "cursor" else {}


def permission(decision: str, reason: str) -> dict[str, Any]:
    """In Claude Code's form."""
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": f"fsguard: {reason}",
        }
    }


def _told(call: HostCall, report: str) -> dict[str, Any]:
    """For both the person and the model, leaving the tool's own result as it is."""
    for_model = {"hookEventName": call.event, "additionalContext": report}
    return {"systemMessage": report, "hookSpecificOutput": for_model}
