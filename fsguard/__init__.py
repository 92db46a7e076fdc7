"""A race-proof write guard and protected-path auditor for coding agents."""

from __future__ import annotations

from fsguard.errors import (
    ApprovalRequiredError,
    ConfigError,
    ConflictError,
    DeniedError,
    EditError,
    EscapeError,
    GuardError,
    StoreError,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fsguard.api.running import RunResult
    from fsguard.api.transaction import Transaction
    from fsguard.approval.context import Answer
    from fsguard.approval.handlers import Coordinator, Headless, Interactive
    from fsguard.approval.request import Request
    from fsguard.approval.swarm import Worker
    from fsguard.async_guard import AsyncGuard
    from fsguard.gate import Gate
    from fsguard.guard import Guard
    from fsguard.policy.calls import Decision
    from fsguard.policy.tools import Tool, Verdict
    from fsguard.receipts import Change, Receipt

# Imported on first use, so that a hook does not pay for asyncio, and `check` works on Windows.
_HOMES = {
    "Answer": "approval.context",
    "AsyncGuard": "async_guard",
    "Change": "receipts",
    "Coordinator": "approval.handlers",
    "Decision": "policy.calls",
    "Gate": "gate",
    "Guard": "guard",
    "Headless": "approval.handlers",
    "Interactive": "approval.handlers",
    "Receipt": "receipts",
    "Request": "approval.request",
    "RunResult": "api.running",
    "Tool": "policy.tools",
    "Transaction": "api.transaction",
    "Verdict": "policy.tools",
    "Worker": "approval.swarm",
}

__all__ = [
    "Answer",
    "ApprovalRequiredError",
    "AsyncGuard",
    "Change",
    "ConfigError",
    "ConflictError",
    "Coordinator",
    "Decision",
    "DeniedError",
    "EditError",
    "EscapeError",
    "Gate",
    "Guard",
    "GuardError",
    "Headless",
    "Interactive",
    "Receipt",
    "Request",
    "RunResult",
    "StoreError",
    "Tool",
    "Transaction",
    "Verdict",
    "Worker",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fsguard' has no attribute {name!r}")
    from fsguard.loading import load

    value = globals()[name] = getattr(load(_HOMES[name]), name)
    return value
