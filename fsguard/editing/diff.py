"""Show a change to one file as a unified diff."""

import io
from collections.abc import Iterator

from fsguard.editing.align import Aligner, Span
from fsguard.editing.encoding import BOM, find_bom
from fsguard.editing.lines import LF, skip_lines
from fsguard.editing.names import quote

_CONTEXT = 3
# Past this many lines between the first and the last change, they make one plain hunk.
_MAX_ALIGNED_LINES = 500_000
_BLOCK_BYTES = 1 << 16


def unified_diff(old: bytes | None, new: bytes | None, path: str) -> str:
    """The diff between two contents, where None is an absent file. Empty if they are equal."""
    if old == new:
        return ""
    a, b = quote(f"a/{path}"), quote(f"b/{path}")
    if not old and not new:  # Only git's header can tell of an empty file.
        return f"diff --git {a} {b}\n{'new' if old is None else 'deleted'} file mode 100644\n"
    a, b = "/dev/null" if old is None else a, "/dev/null" if new is None else b
    (before, old_codec), (after, new_codec) = _as_text(old or b""), _as_text(new or b"")
    if b"\0" in before or b"\0" in after:
        return f"Binary files {a} and {b} differ\n"
    note = ""
    if old is not None and new is not None and old_codec != new_codec:
        note = f"Encoding of {b} changes from {old_codec} to {new_codec}\n"
    # As in git, a tab ends a name that holds a space.
    a, b = (name + "\t" * (" " in name) for name in (a, b))
    hunks = b"".join(_hunks(before, after)).decode(errors="backslashreplace")
    return f"{note}--- {a}\n+++ {b}\n{hunks}"


def _as_text(data: bytes) -> tuple[bytes, str]:
    codec = find_bom(data)[1] or "utf-8"
    if codec == "utf-8":
        return data, codec
    try:
        return data.decode(codec).removeprefix(BOM).encode(), codec
    except UnicodeDecodeError:
        return b"\0", codec


def _hunks(old: bytes, new: bytes) -> Iterator[bytes]:
    if old == new:
        return
    head = old.rfind(LF, 0, _common_length(old, new, min(len(old), len(new)), from_end=False)) + 1
    tail = _common_length(old, new, min(len(old), len(new)) - head, from_end=True)
    start = head
    for _ in range(_CONTEXT):
        start = old.rfind(LF, 0, max(start - 1, 0)) + 1
    # The common tail may begin in the middle of a line, so that line counts as changed.
    tail = len(old) - skip_lines(old, len(old) - tail, 1)
    end = skip_lines(old, len(old) - tail, _CONTEXT)
    first_line = old.count(LF, 0, start)
    lead, trail = old[start:head], old[len(old) - tail : end]
    removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
    if not removed or not added or removed.count(LF) + added.count(LF) > _MAX_ALIGNED_LINES:
        runs = [(b" ", lead), (b"-", removed), (b"+", added), (b" ", trail)]
        yield _format(first_line, first_line, runs)
        return
    before, after = (io.BytesIO(lead + text + trail).readlines() for text in (removed, added))
    for group in _groups(Aligner(before, after).differences()):
        context = min(group[0][0], _CONTEXT)
        i, j = group[0][0] - context, group[0][2] - context
        runs, shown = [], i
        for a, a_end, b, b_end in group:
            pieces = (b" ", before[shown:a]), (b"-", before[a:a_end]), (b"+", after[b:b_end])
            runs += [(kind, b"".join(lines)) for kind, lines in pieces]
            shown = a_end
        runs.append((b" ", b"".join(before[shown : shown + _CONTEXT])))
        yield _format(first_line + i, first_line + j, runs)


def _common_length(old: bytes, new: bytes, limit: int, *, from_end: bool) -> int:
    length, step = 0, _BLOCK_BYTES
    while step := min(step, limit - length):
        part = slice(-length - step, -length or None) if from_end else slice(length, length + step)
        if old[part] == new[part]:
            length += step
        else:
            step //= 2
    return length


def _groups(spans: Iterator[Span]) -> list[list[Span]]:
    """Gather changes whose context would touch."""
    groups: list[list[Span]] = []
    for span in spans:
        if groups and span[0] - groups[-1][-1][1] <= 2 * _CONTEXT:
            groups[-1].append(span)
        else:
            groups.append([span])
    return groups


def _format(old_start: int, new_start: int, runs: list[tuple[bytes, bytes]]) -> bytes:
    body = []
    counts = dict.fromkeys((b" ", b"-", b"+"), 0)
    for kind, text in runs:
        if text:
            ended = text.endswith(LF)
            counts[kind] += text.count(LF) + (not ended)
            body += [kind, text.removesuffix(LF).replace(LF, LF + kind), LF]
            body.append(b"" if ended else b"\\ No newline at end of file\n")
    old = _range(old_start, counts[b" "] + counts[b"-"])
    new = _range(new_start, counts[b" "] + counts[b"+"])
    return b"".join([b"@@ -%s +%s @@\n" % (old, new), *body])


def _range(start: int, count: int) -> bytes:
    return b"%d" % (start + 1) if count == 1 else b"%d,%d" % (start + bool(count), count)
