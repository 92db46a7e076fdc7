"""What the gate is asked, and what it answers."""

# Annotations are not postponed here: NamedTuple would compile each one at start-up.

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from fsguard.policy.targets import Concern, Proposal, Target
from fsguard.policy.terms import Answerer, Behavior, Capability, Source

if TYPE_CHECKING:
    from fsguard.policy.rules import Rule
    from fsguard.policy.scripts import Script

NO_INPUT: Mapping[str, Any] = MappingProxyType({})

STEPS = (
    "roots, ceiling, plan mode and budgets",
    "deny rules",
    "ask rules",
    "the tool's own check",
    "protected paths and the two highest capabilities",
    "mode and bypass",
    "allow rules",
    "otherwise",
)


class Reason(NamedTuple):
    kind: str
    """Stable, for programs. docs/gate.md lists the kinds."""

    message: str
    path: str | None = None
    inner: "Reason | None" = None
    """Why it asked, when `dontAsk` or an answer has settled the ask."""

    def __str__(self) -> str:
        return self.message


class Call(NamedTuple):
    """One use of a tool, with everything that the disk had to say about it."""

    tool: str
    capability: Capability
    writes: Sequence[Target] = ()
    reads: Sequence[Target] = ()
    barred: Reason | None = None
    """Why no setting and no person can let it through."""

    protected: Sequence[tuple[Target, str]] = ()
    """The writes that are protected, each with why."""

    scaffolding: frozenset[str] = frozenset()
    """New folders that are only there to hold other writes, and so need no allow of their own."""

    concerns: Sequence[Concern] = ()
    proposal: Proposal | None = None
    files: int = 0
    size: int = 0
    scope: tuple["Rule", ...] = ()
    """The rules of the `with` scopes in which the call was made."""

    input: Mapping[str, Any] = NO_INPUT
    script: "Script | None" = None
    cwd: str = ""
    confined: bool = False
    declared: bool = True
    verdict: tuple[Behavior, str] | None = None
    """An allow or a deny from the tool's own check. Its asks are `concerns`."""


class Decision(NamedTuple):
    behavior: Behavior
    reason: Reason
    capability: Capability
    step: int
    """Which of the eight steps decided."""

    input: Mapping[str, Any] = NO_INPUT
    """What to execute: the tool's input after its own check, with paths resolved."""

    immune: bool = False
    rule: "Rule | None" = None
    answered_by: Answerer | None = None
    saved: bool | None = None
    """Whether a remembered answer reached the disk. None if there was none to remember."""

    @property
    def source(self) -> Source | None:
        """Where the winning rule came from."""
        return None if self.rule is None else self.rule.source

    @property
    def by_person(self) -> bool:
        """Whether a person settled it: at a prompt, by an approval or by a grant."""
        return self.answered_by is not None and self.answered_by.is_person

    @property
    def steps(self) -> list[tuple[str, str]]:
        """Each step of the chain, with its outcome."""
        outer = self.reason.kind == "dont_ask"
        own = "ask" if self.reason.inner else str(self.behavior)
        outcomes = [*["no match"] * (self.step - 1), own, *["not reached"] * (8 - self.step)]
        return [*zip(STEPS, outcomes, strict=True), *[("dontAsk", "deny")] * outer]

    def as_dict(self) -> dict[str, object]:
        """The decision as `explain --json` prints it."""
        rule, inner = self.rule, self.reason.inner
        return {
            "behavior": self.behavior,
            "reason": self.reason.message,
            "reason_kind": self.reason.kind,
            "inner_reason_kind": inner and inner.kind,
            "path": self.reason.path,
            "capability": self.capability,
            "immune": self.immune,
            "source": self.source,
            "rule": rule and rule.text,
            "file": rule and rule.file,
            "steps": [{"step": step, "outcome": outcome} for step, outcome in self.steps],
        }
