"""Which files can hold pointers, by their paths alone."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from posixpath import basename, dirname
from typing import NamedTuple

from fsguard.protection.catalogue import Surface, classify, is_protected
from fsguard.protection.spelling import fold

Classify = Callable[[str, str], Surface | None]


class Syntax(StrEnum):
    GIT_FILE = "git-file"
    COMMONDIR = "commondir"
    GIT_CONFIG = "git-config"
    INSTRUCTIONS = "instructions"
    SKILL = "skill"
    JSON = "json"
    TOML = "toml"
    YAML = "yaml"
    SHELL = "shell"


class Holder(NamedTuple):
    """A file that can point at others."""

    path: str
    syntax: Syntax
    project: str
    """The folder in which its commands run."""


GIT_DIR_FILES = {
    "commondir": Syntax.COMMONDIR,
    "config": Syntax.GIT_CONFIG,
    "config.worktree": Syntax.GIT_CONFIG,
}

_SHELL_FILES = (".envrc", ".profile", ".bash", ".z")
_EDITOR_SETTINGS = (".vscode/mcp.json", ".vscode/settings.json", ".zed/settings.json")
_SETTINGS_FOLDERS = ("hooks", "copilot", "settings")
_SETTINGS_NAMES = ("settings", "config.toml", "hooks.", "mcp", ".mcp.", "plugin.")
_INSTRUCTION_NAMES = ("claude.", "agents.", "gemini.")

# Ordinary folders that hold protected files on behalf of the folder above.
_SHARED_FOLDERS = (".github", ".gitlab", ".config", ".ai", "hooks")


def holder_at(path: str, classify: Classify = classify) -> Holder | None:
    """What the file at an absolute or relative slash path is, if it can hold pointers."""
    surface = classify(path, "file")
    if surface is None or not is_protected(surface):
        return None
    folder, name = dirname(path), fold(basename(path))
    if name == ".git":
        return Holder(path, Syntax.GIT_FILE, folder)
    syntax = _syntax(surface, fold(folder), name)
    if syntax is None:
        return None
    while basename(folder) and is_protected(classify(folder, "folder")):
        folder = dirname(folder)
    if "/" in surface.pattern.removesuffix("/**") and fold(basename(folder)) in _SHARED_FOLDERS:
        folder = dirname(folder)
    return Holder(path, syntax, folder)


def _syntax(surface: Surface, folder: str, name: str) -> Syntax | None:
    if surface.category == "agent":
        return _agent_syntax(surface, folder, name)
    if surface.category == "git":
        return GIT_DIR_FILES.get(name)
    if surface.category == "git-settings" and name in (".gitconfig", "gitconfig", "config"):
        return Syntax.GIT_CONFIG
    if surface.category == "shell" and name.startswith(_SHELL_FILES):
        return Syntax.SHELL
    if surface.category == "hook-manager" and name.endswith((".yml", ".yaml")):
        return Syntax.YAML
    if f"{basename(folder)}/{name}" in _EDITOR_SETTINGS or name.endswith(".code-workspace"):
        return Syntax.JSON
    return None


def _agent_syntax(surface: Surface, folder: str, name: str) -> Syntax | None:
    named = not surface.pattern.endswith("/**")
    parent = basename(folder)
    if name.endswith((".json", ".jsonc", ".toml")):
        if (
            named
            or parent[:1] == "."
            or parent in _SETTINGS_FOLDERS
            or name.startswith(_SETTINGS_NAMES)
        ):
            return Syntax.TOML if name.endswith(".toml") else Syntax.JSON
    elif name.endswith((".md", ".mdc")):
        if named or name.startswith(_INSTRUCTION_NAMES) or "/rules/" in f"{folder}/":
            return Syntax.INSTRUCTIONS
        if name == "skill.md" or "/agents/" in f"{folder}/" or "/commands/" in f"{folder}/":
            return Syntax.SKILL
    elif name == ".aider.conf.yml":
        return Syntax.YAML
    return None
