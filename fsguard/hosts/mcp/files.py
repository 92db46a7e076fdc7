"""The tools that read files."""

from __future__ import annotations

import os
import stat
import time
from base64 import b64encode
from typing import Any
from urllib.parse import quote

from fsguard.errors import GuardError
from fsguard.hosts.mcp.tool import READS, STRING, STRINGS, described, record, tool
from fsguard.hosts.mcp.workspace import Workspace
from fsguard.hosts.reading import MAX_READ_BYTES, as_text, check_size, whole_file

_EXCERPT = {
    "path": STRING,
    "tail": described("number", "Give only this many lines from the end."),
    "head": described("number", "Give only this many lines from the start."),
}
_FIRST_WINDOW_BYTES = 1 << 16

# The kinds that clients of the reference server expect to show or play.
_MEDIA = {
    **{kind: f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "bmp")},
    **{kind: f"audio/{kind}" for kind in ("wav", "ogg", "flac")},
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",
    "mp3": "audio/mpeg",
}
_BLOCK = {
    "anyOf": [
        record(type=STRING | {"enum": ["image", "audio"]}, data=STRING, mimeType=STRING),
        record(
            type=STRING | {"const": "resource"},
            resource=record(uri=STRING, mimeType=STRING, blob=STRING),
        ),
    ]
}


@tool("Read Text File", READS, **_EXCERPT)
def read_text_file(
    workspace: Workspace, path: str, tail: float | None = None, head: float | None = None
) -> str:
    """Read a file as text: all of it, its first lines (head) or its last lines (tail)."""
    if (head and tail) or (head or tail or 0) < 0:
        raise GuardError(
            "head and tail cannot be negative, or be given together.",
            code="bad_arguments",
            next_step="Give one of them, as a count of lines.",
        )
    if lines := int(min(head or tail or 0, MAX_READ_BYTES)):
        return _excerpt(workspace, workspace.place(path), lines, from_end=bool(tail))
    return as_text(whole_file(workspace, workspace.place(path)))


@tool("Read File (Deprecated)", READS, **_EXCERPT)
def read_file(
    workspace: Workspace, path: str, tail: float | None = None, head: float | None = None
) -> str | dict[str, Any]:
    """Deprecated: the old name of read_text_file."""
    return read_text_file.function(workspace, path, tail, head)


def _excerpt(workspace: Workspace, path: str, count: int, *, from_end: bool) -> str:
    with workspace.peek(path) as file:
        mark, size = file.read(4), file.seek(0, os.SEEK_END)
        window = _FIRST_WINDOW_BYTES
        while True:
            # A multiple of four keeps UTF-16 and UTF-32 in step.
            start = file.seek(max(size - window, 0) // 4 * 4 if from_end else 0)
            text = as_text(file.read(size - start if from_end else window), mark)
            if window >= size or text.count("\n") >= count:
                break
            window *= 4
            check_size(min(window, size), path)
    if from_end:
        return "\n".join(text.replace("\r\n", "\n").rsplit("\n", count)[-count:])
    return "\n".join(text.removesuffix("\n").split("\n", count)[:count])


@tool("Read Media File", READS, {"type": "array", "items": _BLOCK}, path=STRING)
def read_media_file(workspace: Workspace, path: str) -> dict[str, Any]:
    """Read a file as base64: an image or audio block, or else an embedded resource."""
    data = b64encode(whole_file(workspace, workspace.place(path))).decode()
    real = workspace.resolve(workspace.place(path))
    if kind := _MEDIA.get(os.path.splitext(real)[1][1:].lower()):
        return {"type": kind.partition("/")[0], "data": data, "mimeType": kind}
    uri = f"file://{quote(os.fsencode(real))}"
    resource = {"uri": uri, "mimeType": "application/octet-stream", "blob": data}
    return {"type": "resource", "resource": resource}


@tool("Read Multiple Files", READS, paths=STRINGS | {"minItems": 1})
def read_multiple_files(workspace: Workspace, paths: list[str]) -> str:
    """Read several text files in one call. A file that fails does not stop the others."""
    parts, total = [], 0
    for path in paths:
        try:
            data = whole_file(workspace, workspace.place(path), total)
            total += len(data)
            parts.append(f"{path}:\n{as_text(data)}\n")
        except GuardError as error:
            parts.append(f"{path}: Error - {error}")
    return "\n---\n".join(parts)


@tool("Get File Info", READS, path=STRING)
def get_file_info(workspace: Workspace, path: str) -> str:
    """Give the size, times, kind and permissions of a file or directory, without reading it."""
    status = workspace.stat(workspace.place(path))
    facts = {
        "size": status.st_size,
        "created": _moment(getattr(status, "st_birthtime", None)),
        "modified": _moment(status.st_mtime),
        "accessed": _moment(status.st_atime),
        "isDirectory": str(stat.S_ISDIR(status.st_mode)).lower(),
        "isFile": str(stat.S_ISREG(status.st_mode)).lower(),
        "permissions": f"{status.st_mode & 0o777:03o}",
    }
    return "\n".join(f"{name}: {value}" for name, value in facts.items())


def _moment(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    return time.strftime("%a %b %d %Y %H:%M:%S GMT%z (%Z)", time.localtime(seconds))


TOOLS = (read_file, read_text_file, read_media_file, read_multiple_files, get_file_info)
