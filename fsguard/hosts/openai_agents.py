"""The editor behind openai-agents' `ApplyPatchTool`."""

from __future__ import annotations

from fsguard.api.bridge import Bridge
from fsguard.async_guard import AsyncGuard
from fsguard.editing.patch import FilePatch, parse_section
from fsguard.guard import Guard
from fsguard.hosts.extras import needing

with needing("openai-agents"):
    from agents import ApplyPatchOperation, ApplyPatchResult


class GuardEditor:
    """Makes each operation one change in the guard's history.

    A refusal is raised: the SDK then tells the model, and skips the rest of that call's operations.
    """

    def __init__(self, guard: Guard | AsyncGuard) -> None:
        self.guard = guard
        self._bridge = Bridge(guard.gate)

    async def create_file(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        patch = parse_section(operation.path, operation.diff or "", create=True)
        return await self._apply(patch, f"Created {operation.path}")

    async def update_file(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        path, target = operation.path, operation.move_to or operation.path
        if target == path:
            patch = parse_section(path, operation.diff or "", create=False)
            return await self._apply(patch, f"Updated {path}")
        change = (
            parse_section(path, operation.diff, create=False).change if operation.diff else None
        )
        patch = FilePatch(path, target, change, overwrite=True)
        return await self._apply(patch, f"Moved {path} to {target}")

    async def delete_file(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        patch = FilePatch(operation.path, None, overwrite=True)
        return await self._apply(patch, f"Deleted {operation.path}")

    async def _apply(self, patch: FilePatch, output: str) -> ApplyPatchResult:
        guard = self.guard
        if isinstance(guard, AsyncGuard):
            await guard.apply_patch([patch])
        else:
            await self._bridge.run(lambda: guard.apply_patch([patch]))
        return ApplyPatchResult("completed", output)
