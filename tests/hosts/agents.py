"""Plays an agent's part: calls the hook, does the work itself, and calls the hook again."""

import io
import itertools
import json
import subprocess
from contextlib import closing, redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from fsguard.cli.main import main
from fsguard.fs.roots import Roots
from fsguard.store import requests
from fsguard.store.database import Store

_IDS = itertools.count()


class Reply(NamedTuple):
    code: int
    stdout: str
    stderr: str

    @property
    def verdict(self):
        if self.code == 2 and self.stderr.strip() and not self.stdout:
            return "pending" if "run `fsguard approve" in self.stderr else "deny"
        assert self.code == 0, self
        if not self.stdout:
            return "silent"
        return json.loads(self.stdout)["hookSpecificOutput"].get("permissionDecision", "report")


def call_hook(payload, host="claude", *options):
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    out, err = io.StringIO(), io.StringIO()
    stdin = io.TextIOWrapper(io.BytesIO(data))
    with patch("sys.stdin", stdin), redirect_stdout(out), redirect_stderr(err):
        code = main(["hook", host, *options])
    return Reply(code, out.getvalue(), err.getvalue())


class Claude:
    """In bypass mode unless told otherwise, so that an ask leaves a pending request."""

    def __init__(self, root, **fields):
        self.root = root
        self.fields = {"session_id": "s1", "permission_mode": "bypassPermissions", **fields}

    def payload(self, tool, **given):
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"t{next(_IDS)}"}
        return {"hook_event_name": "PreToolUse", "cwd": str(self.root), **call, **self.fields}

    def before(self, tool, **given):
        self.last = self.payload(tool, **given)
        return call_hook(self.last)

    def after(self, event="PostToolUse"):
        return call_hook(self.last | {"hook_event_name": event})

    def would_write(self, path, content="x"):
        return self.before("Write", file_path=str(self.root / path), content=content).verdict

    def would_run(self, command):
        return self.before("Bash", command=command).verdict

    def write(self, path, content):
        assert self.would_write(path, content) == "silent"
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(content)
        assert self.after().verdict == "silent"

    def run(self, command):
        reply = self.before("Bash", command=command)
        assert reply.verdict == "silent", reply.stderr
        subprocess.run(["bash", "-c", command], cwd=self.root, capture_output=True, timeout=30)
        return self.after()


def _in_store(root, use):
    with closing(Roots(root)) as roots, closing(Store(roots)) as store:
        return use(store)


def pending(root):
    return [request.id for request in _in_store(root, requests.listing)]


def shown(root, request):
    return _in_store(root, lambda store: requests.read_diff(store, request))


def approve(root, request):
    """What `fsguard approve` does once a person has said yes."""
    assert _in_store(root, lambda store: requests.answer(store, request, "approved"))
