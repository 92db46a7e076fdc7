"""Assert in one line of a test that a file tool withstands symlink races."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from fsguard.race.engine import fuzz
from fsguard.race.findings import Report
from fsguard.race.mcp_target import McpTarget
from fsguard.race.plan import SCHEDULE, STRESS, Plan
from fsguard.race.targets import CommandTarget, PythonTarget, Target
from fsguard.race.worker import can_step

__all__ = ["assert_race_safe"]

_STRESS_SECONDS = 10.0


def assert_race_safe(
    function: Callable[..., object] | str | None = None,
    *,
    cmd: str | None = None,
    mcp: str | None = None,
    operations: Iterable[str] = (),
    strict: bool = False,
    budget: float | None = None,
) -> Report:
    """Fuzz `function(root, path, content)`, a command or an MCP server, in a scratch folder.

    Raises AssertionError with the first finding's timeline, or with the reason why the run proves
    nothing. Where processes cannot be stepped, it uses stress mode.
    """
    __tracebackhide__ = True
    target: Target
    match function, cmd, mcp:
        case _, None, None if function is not None:
            target = PythonTarget(function)
        case None, str(), None:
            target = CommandTarget(cmd)
        case None, None, str():
            target = McpTarget(mcp)
        case _:
            raise TypeError("Give exactly one of a function, cmd= and mcp=.")
    mode = SCHEDULE if can_step() else STRESS
    if mode == STRESS and budget is None:
        budget = _STRESS_SECONDS
    report = fuzz(target, Plan(mode, tuple(operations), strict=strict, budget=budget, first=True))
    if report.findings:
        raise AssertionError(f"{target.text} lost a race\n{report.findings[0]}")
    if report.doubts:
        raise AssertionError("\n".join([f"Fuzzing {target.text} proved nothing", *report.doubts]))
    return report
