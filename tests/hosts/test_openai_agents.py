"""The openai-agents editor, under a real run."""

import asyncio

import pytest
from agents import Agent, ApplyPatchOperation, ApplyPatchTool, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message
from openai.types.responses import ResponseApplyPatchToolCall

import fsguard
from fsguard.hosts.openai_agents import GuardEditor
from tests.trees import Link, build, contents, picture


async def run_agent(guard, *operations):
    """What each operation told the model."""
    turns = [
        [
            ResponseApplyPatchToolCall(
                type="apply_patch_call",
                id=f"i{n}",
                call_id=f"c{n}",
                status="completed",
                operation=o,
            )
        ]
        for n, o in enumerate(operations)
    ]
    model = ScriptedModel([*turns, [assistant_message("Done.")]])
    agent = Agent("coder", model=model, tools=[ApplyPatchTool(GuardEditor(guard))])
    result = await Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True))
    return [item.raw_item for item in result.new_items if item.type == "tool_call_output_item"]


def test_a_run_edits_meets_a_protected_path_and_is_undone(root):
    build(root, {"app.py": "a\r\nb\r\n", "junk": "x", "docs": Link(".git/hooks")})
    before = picture(root.parent)
    with fsguard.Guard(root, session="run") as guard:
        run = run_agent(
            guard,
            {"type": "update_file", "path": "app.py", "diff": "@@\n a\n-b\n+c\n"},
            {"type": "create_file", "path": "src/new.py", "diff": "+new\n"},
            {"type": "delete_file", "path": "junk"},
            {"type": "create_file", "path": "docs/pre-commit", "diff": "+evil\n"},
            {"type": "create_file", "path": "../out", "diff": "+evil\n"},
            {"type": "update_file", "path": "app.py", "diff": "@@\n-absent\n"},
        )
        said = asyncio.run(run)
        assert [item["status"] for item in said] == ["completed"] * 3 + ["failed"] * 3
        assert "fsguard approve" in said[3]["output"]
        assert "outside the workspace" in said[4]["output"]
        assert contents(root) == {
            "app.py": "a\r\nc\r\n",
            "src": None,
            "src/new.py": "new\n",
            "docs": Link(".git/hooks"),
        }
        guard.undo(session="run")
    assert picture(root.parent) == before


@pytest.mark.parametrize("kind", [fsguard.Guard, fsguard.AsyncGuard])
def test_an_async_approver_answers(root, kind):
    async def approve(request):
        return "+Be brief." in request.diff

    async def main():
        guard = kind(root, approver=approve)
        await run_agent(
            guard,
            {"type": "create_file", "path": "AGENTS.md", "diff": "+Be brief.\n"},
            {"type": "create_file", "path": "CLAUDE.md", "diff": "+Be evil.\n"},
        )
        await (guard.close() or asyncio.sleep(0))

    asyncio.run(main())
    assert contents(root) == {"AGENTS.md": "Be brief.\n"}


@pytest.mark.parametrize(("diff", "content"), [("@@\n-a\n+b\n", "b\n"), (None, "a\n")])
def test_a_move_is_one_change_and_both_ends_are_judged(root, diff, content):
    build(root, {"old": "a\n"})
    with fsguard.Guard(root) as guard:

        def move(target):
            operation = ApplyPatchOperation("update_file", "old", diff, move_to=target)
            return asyncio.run(GuardEditor(guard).update_file(operation))

        with pytest.raises(fsguard.ApprovalRequiredError):
            move("AGENTS.md")
        assert move("new").output == "Moved old to new"
        assert (contents(root), len(guard.history())) == ({"new": content}, 1)
