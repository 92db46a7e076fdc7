"""Which paths a host's file tool names, and what it does to each."""

# Annotations are not postponed here: NamedTuple would compile each one at start-up.

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fsguard.errors import GuardError
from fsguard.hosts.payloads import HostCall, bad_payload


class Touch(NamedTuple):
    verb: str
    """`read`, `write`, `remove`, `mkdir`, `link`, or for what arrives `copy` or `move`."""

    path: str
    """Absolute, and otherwise as it was typed."""

    source: str = ""
    """What is copied or moved to it."""

    deep: bool = False
    """A write that goes on into a folder, as `chmod -R` does."""

    aliases: tuple[str, ...] = ()
    """Where it would be if a `cd` before it failed."""

    content: str | None = None


_SHELLS = (
    *("bash", "powershell", "monitor", "shell", "run_shell_command", "run_in_terminal"),
    *("exec_command", "shell_command"),
)
_VERBS = {
    **dict.fromkeys(("read", "grep", "view", "read_file", "grep_search"), "read"),
    **dict.fromkeys(("write", "edit", "multiedit", "notebookedit", "apply_patch"), "write"),
    **dict.fromkeys(("write_file", "replace", "create", "create_file"), "write"),
    **dict.fromkeys(("str_replace_editor", "replace_string_in_file"), "write"),
    **dict.fromkeys(("multi_replace_string_in_file", "insert_edit_into_file"), "write"),
    "delete": "remove",
    "create_directory": "mkdir",
}
# Hosts keep adding tools. One with such a word in its name is judged by the paths that it names.
_GUESSES = {
    **dict.fromkeys(("delete", "remove", "rename", "move"), "remove"),
    **dict.fromkeys(("write", "edit", "create", "replace", "insert", "patch"), "write"),
}
_PATH_FIELDS = (
    *("file_path", "filePath", "path", "notebook_path", "target_file", "dirPath"),
    *("old_path", "new_path", "oldPath", "newPath", "source", "destination"),
)
_PATH_LISTS = ("files", "paths", "filePaths", "file_paths")
_FOLDER_FIELDS = ("dir_path", "working_directory", "workdir", "cwd")
_BACKGROUND_FIELDS = ("run_in_background", "is_background", "isBackground")
_CONTENT_FIELDS = ("content", "contents", "file_text")


def command_of(call: HostCall) -> tuple[object, str] | None:
    """The command and its starting folder, if this is a shell call."""
    if call.tool.lower() not in _SHELLS or (call.tool == "Monitor" and "ws" in call.input):
        return None
    command = call.input.get("command", call.input.get("cmd"))
    return command, os.path.join(call.cwd, _first(call.input, _FOLDER_FIELDS))


def is_detached(call: HostCall) -> bool:
    """Whether the hook after a shell call comes before the command's end."""
    return call.tool == "Monitor" or any(map(call.input.get, _BACKGROUND_FIELDS))


def touches_of(call: HostCall) -> list[Touch]:
    name, given = call.tool.lower(), call.input
    known = _VERBS.get(name)
    verb = known or next((verb for word, verb in _GUESSES.items() if word in name), None)
    # An MCP server's paths need not be on this machine.
    if verb is None or name.startswith(("mcp_", "mcp:")):
        return []
    if name == "str_replace_editor" and given.get("command") == "view":
        verb = "read"
    content = next((given[f] for f in _CONTENT_FIELDS if isinstance(given.get(f), str)), None)
    touches = [
        Touch(verb, os.path.join(call.cwd, reading), content=content)
        for path in _paths_in(given)
        for reading in _readings(path, call.host)
    ]
    patch = patch_in(given) if verb == "write" and (name == "apply_patch" or not touches) else ""
    # What a tool such as `write_bash` takes as its input is no patch.
    if patch and (known or "patch" in name or "*** Begin Patch" in patch):
        touches += touches_of_patch(patch, call.cwd)
    if not touches and known not in (None, "read"):
        raise bad_payload(f"gives {call.tool} no path")
    return touches


def patch_in(given: Mapping[str, Any]) -> str:
    return _first(given, ("command", "input", "patch"))


def touches_of_patch(text: str, cwd: str) -> Iterator[Touch]:
    from fsguard.editing.patch import parse_patch

    for patch in parse_patch(text):
        if patch.source is not None and patch.source != patch.path:
            yield Touch("remove", os.path.join(cwd, patch.source))
        if patch.path is not None:
            yield Touch("write", os.path.join(cwd, patch.path))


def searched_path(call: HostCall) -> str | None:
    """The path for which Gemini CLI would edit any file of a like name, should it be missing."""
    path = _first(call.input, ("file_path",))
    searches = call.tool == "replace" and call.input.get("old_string") and not os.path.isabs(path)
    return os.path.join(call.cwd, path) if searches else None


def not_where_it_says(path: str) -> GuardError:
    return GuardError(
        f"There is no {path}, so another file might be edited in its place.",
        code="not_found",
        path=path,
        next_step="Give the file's absolute path.",
    )


def _paths_in(given: Mapping[str, Any]) -> Iterator[str]:
    listed = [item for value in given.values() if isinstance(value, list) for item in value]
    for holder in (given, *(item for item in listed if isinstance(item, dict))):
        yield from filter(None, (_first(holder, (field,)) for field in _PATH_FIELDS))
    for paths in map(given.get, _PATH_LISTS):
        if isinstance(paths, list):
            yield from (path for path in paths if isinstance(path, str))


def _readings(path: str, host: str) -> list[str]:
    """Every file that a host may take a path to mean."""
    readings = [path, os.path.expanduser(path)] if host in ("codex", "gemini") else []
    readings = readings or [os.path.expanduser(path), os.path.expanduser(path.strip())]
    if host == "gemini" and path.startswith("@"):
        readings.append(path[1:].lstrip("/\\"))
    if "://" in path or (host == "gemini" and "%" in path):
        from urllib.parse import unquote

        # Gemini CLI decodes a path each time that it resolves it.
        for _ in range(3):
            readings += [unquote(reading.removeprefix("file://")) for reading in set(readings)]
    # Node drops `a/..` from the text, where the kernel would follow a link `a`.
    readings += [os.path.normpath(reading) for reading in readings if ".." in reading]
    return sorted(set(filter(None, readings)))


def _first(given: Mapping[str, Any], fields: tuple[str, ...]) -> str:
    return next((given[f] for f in fields if given.get(f) and isinstance(given[f], str)), "")
