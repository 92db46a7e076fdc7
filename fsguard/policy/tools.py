"""How a runtime declares its tools."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fsguard.errors import ConfigError
from fsguard.policy.terms import Capability, one_of


class Verdict(NamedTuple):
    """What a tool's check, a hook or a classifier says."""

    behavior: str | None = None
    """`allow`, `deny`, `ask`, or None for no opinion."""

    message: str = ""
    input: Mapping[str, Any] | None = None
    """From a tool's check only: the input to judge and execute in place of the given one."""


class Tool(NamedTuple):
    name: str
    capability: str
    needs_person: bool = False
    """Makes every call an immune ask."""

    check: Callable[[dict[str, Any]], Verdict | str | bool | None] | None = None
    reads: tuple[str, ...] = ()
    """The input fields that name a path to read."""

    writes: tuple[str, ...] = ()
    command: str | None = None
    """The input field that holds a shell command."""

    confined: bool = False

    def checked(self) -> Tool:
        one_of(Capability, self.capability, "capability")
        if isinstance(self.reads, str) or isinstance(self.writes, str):
            raise ConfigError(
                f"The path fields of {self.name} must be a list.", next_step='Write ["path"].'
            )
        return self


def as_verdict(said: object) -> Verdict:
    """A `Verdict` from any of its short forms. Raises TypeError for anything else."""
    if isinstance(said, bool):
        said = "allow" if said else "deny"
    behavior = said.behavior if isinstance(said, Verdict) else said
    if behavior not in (None, "allow", "deny", "ask"):
        raise TypeError(f"{type(behavior).__name__} is not allow, deny, ask or None")
    return said if isinstance(said, Verdict) else Verdict(None if said is None else str(said))


BUILT_IN = {
    tool.name: tool
    for tool in (
        Tool("Read", "read_only", reads=("file_path",)),
        Tool("Glob", "read_only", reads=("path",)),
        Tool("Grep", "read_only", reads=("path",)),
        Tool("Edit", "reversible_local", writes=("file_path",)),
        Tool("Write", "reversible_local", writes=("file_path",)),
        Tool("MultiEdit", "reversible_local", writes=("file_path",)),
        Tool("NotebookEdit", "reversible_local", writes=("notebook_path",)),
        Tool("Bash", "code_executing", command="command"),
    )
}
