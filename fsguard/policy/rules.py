"""Reading one rule, in Claude Code's syntax."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from fsguard.errors import ConfigError
from fsguard.policy.globs import check_pattern
from fsguard.policy.terms import NEVER_AUTOMATIC, Behavior, Capability, Source, one_of

CAPABILITY = "Capability"
EDITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
READING_TOOLS = ("Read", "Glob", "Grep")

# For these, a rule's specifier is matched against this field of the input.
MAIN_FIELDS = {"Agent": "subagent_type", "Task": "subagent_type", "Skill": "skill"}
SHELL_PARAMETERS = ("run_in_background", "dangerouslyDisableSandbox", "timeout", "description")

KNOWN_TOOLS = (
    *(CAPABILITY, "Bash", *EDITING_TOOLS, *READING_TOOLS, *MAIN_FIELDS, "WebFetch", "WebSearch"),
    *("AskUserQuestion", "ExitPlanMode", "LSP", "Monitor", "PowerShell", "TodoWrite"),
)


class Rule(NamedTuple):
    behavior: Behavior
    text: str
    """As it was written."""

    tool: str
    specifier: str | None
    source: Source
    file: str | None = None
    base: str | None = None
    """What a leading slash stands for, if not the workspace."""

    group: int = 0
    """Tells apart the lists of one source, since a `!` rule acts on its own list alone."""


def parse_rule(
    text: str,
    behavior: Behavior,
    source: Source,
    file: str | None = None,
    tools: Collection[str] | None = (),
) -> Rule:
    """Raises `ConfigError` for a rule that could never match.

    `tools` are the names known besides the built-in ones. With None, any name is taken.
    """
    shape = re.fullmatch(r"([\w*.:-]+)(?:\((.+)\))?", text.strip(), re.S)
    if not shape:
        raise ConfigError(
            f"{text[:80]!r} is not a rule.", next_step="Write Tool, or Tool(specifier)."
        )
    tool, specifier = shape.groups()
    specifier = specifier and _unpadded(specifier)
    _check_tool(tool, behavior, tools)
    tool = "Edit" if tool in EDITING_TOOLS else tool
    if tool == CAPABILITY:
        _check_capability(specifier, behavior)
    elif specifier == "*" and tool not in ("Edit", *READING_TOOLS):
        specifier = None
    elif specifier is not None:
        tool = "Read" if tool in READING_TOOLS else tool
        _check_specifier(tool, specifier, behavior)
    return Rule(behavior, text, tool, specifier, source, file)


def _unpadded(specifier: str) -> str:
    """Spaces inside the parentheses would leave a rule that matches nothing."""
    bare = specifier.strip()
    return specifier.lstrip() if bare.endswith("\\") else bare


def is_own_tool(tool: str) -> bool:
    """Whether a rule for this tool passes only where a runtime or the setting `tools` names it."""
    return not (tool in KNOWN_TOOLS or tool.startswith("mcp__") or "*" in tool)


def _check_tool(tool: str, behavior: Behavior, tools: Collection[str] | None) -> None:
    if "*" in tool:
        if behavior is Behavior.ALLOW and not re.match(r"mcp__[^*]+__", tool):
            raise ConfigError(
                f"An allow rule cannot match the tools {tool}.", next_step="Name each tool."
            )
    elif tools is not None and is_own_tool(tool) and tool not in tools:
        try:
            one_of((*KNOWN_TOOLS, *tools), tool, "tool")
        except ConfigError as error:
            error.next_step += " The setting `tools` lists a runtime's own."
            raise


def _check_capability(name: str | None, behavior: Behavior) -> None:
    one_of(Capability, name or "", "capability")
    if name == Capability.READ_ONLY and behavior is not Behavior.ALLOW:
        raise ConfigError(
            "Reading cannot be switched off as a capability.", next_step="Use Read(path) rules."
        )
    if name in NEVER_AUTOMATIC and behavior is Behavior.ALLOW:
        raise ConfigError(
            f"{name} cannot be made automatic.", next_step="Use `fsguard grant` for a while."
        )


def _check_specifier(tool: str, specifier: str, behavior: Behavior) -> None:
    field, colon, _ = specifier.partition(":")
    if colon and field in ("command", "file_path", "notebook_path", "path", "url"):
        raise ConfigError(
            f"{tool}({field}:...) can never match.", next_step=f"Leave out `{field}:`."
        )
    if tool in ("Edit", "Read"):
        if specifier.startswith("!") and behavior is Behavior.ALLOW:
            raise ConfigError("An allow rule cannot be negated.", next_step="Add an ask rule.")
        check_pattern(specifier.removeprefix("!"))
    elif not specifier.strip():
        raise ConfigError(f"{tool}( ) can never match.", next_step=f"Write {tool} alone.")
    elif not (
        tool in ("Bash", *MAIN_FIELDS)
        or (tool, field) == ("WebFetch", "domain")
        or (colon and behavior is not Behavior.ALLOW)
    ):
        raise ConfigError(
            f"{tool}({specifier[:80]}) can never match.",
            next_step=f"Write {tool} alone, or, to deny or ask, {tool}(field:value).",
        )
