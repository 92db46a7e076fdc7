"""A hook callback for the Claude Agent SDK. It takes and returns plain dicts."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any

from fsguard.errors import GuardError
from fsguard.fs.paths import StrPath
from fsguard.hosts.hook import permission, respond
from fsguard.hosts.payloads import read_call

EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
"""Register the callback for each of these."""

Callback = Callable[[dict[str, Any], str | None, object], Awaitable[dict[str, Any]]]


def guard_hook(root: StrPath, **gate_options: Any) -> Callback:
    """A callback that does what `fsguard hook claude` does. The options are those of `Gate`.

    An ask goes to `approver`, or else leaves a pending request. It never goes to `can_use_tool`,
    which need not be a person.
    """
    root = os.path.abspath(root)

    def answer(payload: dict[str, Any], tool_use_id: str | None) -> dict[str, Any]:
        call = read_call({"tool_use_id": tool_use_id, **payload}, "claude")
        return respond(call, root, gate_options, host_asks=False) if call else {}

    async def callback(
        payload: dict[str, Any], tool_use_id: str | None, context: object
    ) -> dict[str, Any]:
        try:
            return await asyncio.to_thread(answer, payload, tool_use_id)
        except Exception as error:
            # The SDK takes a callback that raises for one with no objection.
            reason = str(error) if isinstance(error, GuardError) else f"It failed: {error!r}."
            if isinstance(payload, dict) and payload.get("hook_event_name") in EVENTS[1:]:
                return {"systemMessage": f"fsguard: This call cannot be undone. {reason}"}
            return permission("deny", reason)

    return callback
