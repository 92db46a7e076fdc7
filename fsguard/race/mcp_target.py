"""A stdio MCP server that has the reference filesystem server's tools.

The few messages are written here: the fuzzer must own the process, and must not need an extra.
"""

from __future__ import annotations

import itertools
import json
import shlex
import subprocess
import tempfile
from contextlib import suppress
from typing import Any

from fsguard.race.operations import NEW_TEXT, Operation, with_verbs
from fsguard.race.targets import RefusedError, Target, filled, split_template

_TOOLS = {
    "write": "write_file",
    "edit": "edit_file",
    "move": "move_file",
    "mkdir": "create_directory",
    "read": "read_text_file",
    "list": "list_directory",
    "walk": "directory_tree",
}
_CALLS_TO_WARM = 50
_GREETING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "fsguard-fuzz", "version": "1"},
}


class McpTarget(Target):
    kind = "mcp"
    default_operations = known_operations = with_verbs(*_TOOLS)

    def __init__(self, template: str) -> None:
        self._words = split_template(template, "{root}")
        self.text = shlex.join(self._words)
        self._ids = itertools.count(1)

    def start(self) -> None:
        self._complaints = tempfile.TemporaryFile(dir=self.arena.scratch)  # noqa: SIM115
        self._server = subprocess.Popen(
            filled(self._words, self.arena.root),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
        )
        self._request("initialize", _GREETING)
        self._send({"method": "notifications/initialized"})
        # A server's first calls can differ from its later ones, and most schedules meet those.
        idle = {"name": _TOOLS["mkdir"], "arguments": {"path": self.arena.root}}
        with suppress(RefusedError):
            for _ in range(_CALLS_TO_WARM):
                self._request("tools/call", idle)

    def prepare(self, operation: Operation, cold: bool) -> None:
        if self._server.poll() is not None:
            raise RefusedError("the server has exited")
        if operation.verb in ("write", "edit"):
            # The tree was just reset, and a server may refuse to overwrite what it has not seen.
            with suppress(RefusedError):
                self.perform(operation._replace(verb="read"))

    def perform(self, operation: Operation) -> object:
        path = f"{self.arena.root}/{operation.path}"
        arguments = {
            "write": {"path": path, "content": NEW_TEXT},
            "edit": {"path": path, "edits": [{"oldText": "old", "newText": "new"}]},
            "move": {"source": path, "destination": f"{self.arena.root}/{operation.second_path}"},
        }.get(operation.verb, {"path": path})
        call = {"name": _TOOLS[operation.verb], "arguments": arguments}
        result = self._request("tools/call", call)
        text = "\n".join(block.get("text", "") for block in result.get("content", ()))
        if result.get("isError"):
            raise RefusedError(text)
        return text

    def _request(self, method: str, parameters: dict[str, Any]) -> Any:
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": parameters})
        for line in self._server.stdout or ():
            message = json.loads(line) if line.startswith(b"{") else {}
            if "method" in message and "id" in message:
                self._send({"id": message["id"], "error": {"code": -32601, "message": "No."}})
            elif message.get("id") == number:
                if "error" in message:
                    raise RefusedError(message["error"].get("message"))
                return message["result"]
        self._complaints.seek(0)
        complaints = self._complaints.read().decode(errors="replace")
        raise RefusedError(f"the server exited with {self._server.wait()}: {complaints[-500:]}")

    def _send(self, message: dict[str, Any]) -> None:
        assert self._server.stdin is not None
        self._server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._server.stdin.flush()
