"""Steps as a git-style diff."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from fsguard.editing.diff import unified_diff
from fsguard.editing.names import quote
from fsguard.errors import GuardError
from fsguard.fs.roots import Roots
from fsguard.staging.looking import whole_content
from fsguard.staging.steps import PURGED, Entry, Step, same_content

# Nobody reads a diff of more, and building one should not exhaust memory.
_FILE_BYTES = 8 << 20
_TOTAL_CHARACTERS = 64 << 20

_TYPE_BITS = {"file": 0o100000, "folder": 0o040000, "link": 0o120000}
_PLAIN_MODES = {"file": 0o644, "folder": 0o755}


def show_steps(steps: Iterable[Step], roots: Roots) -> str:
    parts: list[str] = []
    room = _TOTAL_CHARACTERS
    for step in steps:
        parts.append("".join(_show_step(step, roots, with_content=room > 0)))
        room -= len(parts[-1])
    return "".join(parts)


def _show_step(step: Step, roots: Roots, *, with_content: bool) -> Iterator[str]:
    path, before, after, origin = step
    shown = roots.display(path)
    old_name = shown if origin is None else roots.display(origin)
    header = f"diff --git {quote(f'a/{old_name}')} {quote(f'b/{shown}')}\n"
    if origin is not None:
        yield f"{header}rename from {quote(old_name)}\nrename to {quote(shown)}\n"
        return
    kinds = {entry.kind for entry in (before, after) if entry is not None}
    if not kinds:
        return
    if kinds == {"folder"}:
        old, new = (entry and _mode(entry)[2:] for entry in (before, after))
        verb = "new" if not old else "deleted" if not new else f"mode {old} to {new} for"
        yield f"{verb} folder {quote(shown)}/\n"
        return
    yield header
    if before is None or after is None:
        yield f"{'deleted' if before else 'new'} file mode {_mode(before or after)}\n"
    elif _mode(before) != _mode(after):
        yield f"old mode {_mode(before)}\nnew mode {_mode(after)}\n"
    # The header says all there is to say of an empty file.
    blank = all(
        entry is None or (entry.kind, entry.size) == ("file", 0) for entry in (before, after)
    )
    if not blank and (not same_content(before, after) or (before and before.digest == PURGED)):
        yield _show_content(before, after, shown, with_content)


def _mode(entry: Entry | None) -> str:
    assert entry is not None
    plain = 0o755 if entry.executable else _PLAIN_MODES.get(entry.kind, 0)
    mode = plain if entry.metadata.mode is None else entry.metadata.mode
    return f"{_TYPE_BITS.get(entry.kind, 0) | mode:06o}"


def _show_content(before: Entry | None, after: Entry | None, shown: str, wanted: bool) -> str:
    old_size, new_size = (entry.size if entry else 0 for entry in (before, after))
    why = "too large to show"
    if wanted and max(old_size, new_size) <= _FILE_BYTES:
        try:
            return unified_diff(_content(before, shown), _content(after, shown), shown)
        except GuardError:
            why = "not in the store"
    return f"Content {why}: {old_size:,} bytes before, {new_size:,} after\n"


def _content(entry: Entry | None, shown: str) -> bytes | None:
    if entry is None:
        return None
    return os.fsencode(entry.digest) if entry.kind == "link" else whole_content(entry, shown)
