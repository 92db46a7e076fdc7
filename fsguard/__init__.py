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
    from fsguard.api.transaction import Transaction
    from fsguard.async_guard import AsyncGuard
    from fsguard.gate import Gate
    from fsguard.guard import Guard
    from fsguard.policy.calls import Decision
    from fsguard.receipts import Change, Receipt

# Imported on first use, so that a hook does not pay for asyncio, and `check` works on Windows.
_HOMES = {
    "AsyncGuard": "async_guard",
    "Change": "receipts",
    "Decision": "policy.calls",
    "Gate": "gate",
    "Guard": "guard",
    "Receipt": "receipts",
    "Transaction": "api.transaction",
}

__all__ = [
    "ApprovalRequiredError",
    "AsyncGuard",
    "Change",
    "ConfigError",
    "ConflictError",
    "Decision",
    "DeniedError",
    "EditError",
    "EscapeError",
    "Gate",
    "Guard",
    "GuardError",
    "Receipt",
    "StoreError",
    "Transaction",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fsguard' has no attribute {name!r}")
    from fsguard.loading import load

    value = globals()[name] = getattr(load(_HOMES[name]), name)
    return value
