"""The settings that apply to a tree: its own files, and this machine's."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from fsguard.check.trees import Tree
from fsguard.errors import ConfigError
from fsguard.git import SUBMODULE
from fsguard.settings.places import POLICY_FILE, user_file

if TYPE_CHECKING:
    from fsguard.settings.merging import Layer

WORKSPACE_FILES = {".fsguard.toml": "project", ".fsguard.local.toml": "local"}

# Past the parser's limit, so that it is the one to refuse a long file.
_READ_BYTES = 2 << 20


class SettingsFile(NamedTuple):
    folder: str
    """The absolute slash path from which its patterns start."""

    layer: Layer
    content: bytes


def machine_settings(checkout: str, top: str) -> list[SettingsFile]:
    paths = {
        "policy": POLICY_FILE,
        "user": user_file(),
        "local": f"{checkout}/.fsguard.local.toml",
    }
    contents = ((source, path, read_plainly(path, _READ_BYTES)) for source, path in paths.items())
    return [_parsed(top, data, path, source) for source, path, data in contents if data]


def tree_settings(tree: Tree, folders: set[str]) -> list[SettingsFile]:
    """The files of each workspace among `folders`. One repository may hold several."""
    found = []
    for path in tree.holders:
        folder, _, name = path.rpartition("/")
        name = name.lower()
        if name in WORKSPACE_FILES and (folder or "/") in folders:
            shown = path.removeprefix(tree.prefix)
            blob = tree.get(tree.resolve(path)[0])
            if blob is None or blob.mode == SUBMODULE:
                message = f"{shown} leads to no file in the repository."
                raise ConfigError(message, path=shown, next_step="Make it a regular file.")
            data = tree.git.read(blob.id, _READ_BYTES)
            found.append(_parsed(folder or "/", data, shown, WORKSPACE_FILES[name]))
    return found


def read_plainly(path: str, limit: int) -> bytes:
    """The start of a file that is in no tree, or nothing if it is absent."""
    try:
        with open(os.open(path, os.O_RDONLY | _NO_WAIT_OR_TRANSLATION), "rb") as file:
            return file.read(limit) or b""
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}."
        raise ConfigError(message, path=path, next_step="Make it a readable file.") from error


# POSIX has the first flag and Windows the second.
_NO_WAIT_OR_TRANSLATION = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def _parsed(folder: str, data: bytes, file: str, source: str) -> SettingsFile:
    from fsguard.policy.terms import Source
    from fsguard.settings.parsing import parse_settings

    layer = parse_settings(data, file, Source(source), tools=None)
    return SettingsFile(folder, layer, data)
