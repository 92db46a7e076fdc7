import asyncio
import re
import sys
from pathlib import Path
from types import SimpleNamespace

from fsguard import Guard
from fsguard.hosts.claude_sdk import guard_hook
from tests.hosts.agents import Claude


def decision(callback, payload):
    reply = asyncio.run(callback(payload, "id", {"signal": None}))
    return reply and reply["hookSpecificOutput"]["permissionDecision"]


def from_the_documented_example(root, monkeypatch):
    """The SDK bundles a whole CLI, so plain records stand in for its two option classes."""
    sdk = SimpleNamespace(ClaudeAgentOptions=SimpleNamespace, HookMatcher=SimpleNamespace)
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", sdk)
    page = (Path(__file__).parents[2] / "docs/agents.md").read_text()
    example = re.search(r"```py\n(.*?)```", page, re.DOTALL)[1]
    exec(example.replace("my/workspace", str(root)), names := {})
    return names["options"].hooks["PreToolUse"][0].hooks[0]


def test_an_agent_edits_hits_a_protected_path_and_is_undone(root, monkeypatch):
    callback = from_the_documented_example(root, monkeypatch)
    claude = Claude(root, permission_mode="default")
    edit = claude.payload("Write", file_path=str(root / "a"), content="x")
    assert decision(callback, edit) == {}
    (root / "a").write_text("x")
    assert decision(callback, edit | {"hook_event_name": "PostToolUse"}) == {}
    assert decision(callback, claude.payload("Bash", command="touch AGENTS.md")) == "deny"
    with Guard(root) as guard:
        guard.undo(session="s1")
    assert not (root / "a").exists()


def test_an_approver_stands_for_the_person(root):
    callback = guard_hook(root, approver=lambda request: "+fine" in request.diff)
    writes = [
        Claude(root).payload("Write", file_path="AGENTS.md", content=c) for c in ("fine", "x")
    ]
    assert [decision(callback, payload) for payload in writes] == [{}, "deny"]


def test_a_failure_denies(root):
    assert decision(guard_hook(root), None) == "deny"
    assert (
        decision(guard_hook(root / "gone"), Claude(root).payload("Write", file_path="a")) == "deny"
    )
