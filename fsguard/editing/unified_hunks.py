"""Read the hunks of a unified diff, whose line counts may be wrong."""

import re

from fsguard.editing.hunks import ADD, BODY_END, KEEP, PREFIX_EACH_LINE, Hunk, Malformed, read_hunk
from fsguard.editing.lines import LF

_HEADER = re.compile(rb"@@ -(\d{1,12})(?:,(\d{1,12}))? \+\d{1,12}(?:,(\d{1,12}))? @@")
Counts = tuple[int, int]


def read_unified_hunk(text: bytes, position: int, *, cut_short: bool) -> tuple[Hunk, int]:
    """The hunk whose `@@` line is at `position`, and where it ends.

    The lines' first characters say how far a hunk goes. The counts settle only what those leave
    open. `cut_short` says that the patch's last line came without its newline.
    """
    header = _HEADER.match(text, position)
    stated = (int(header[2] or 1), int(header[3] or 1)) if header else None
    start = text.index(LF, position) + 1
    end = _find_end(text, start, stated)
    body = text[start:end].rstrip(LF)
    if not body:
        raise Malformed("this hunk is empty", PREFIX_EACH_LINE)
    blank_lines = end - start - len(body) - 1
    body += LF
    if not header or not stated:
        return read_hunk(body), end
    visible = body[: body.index(LF, len(body.rstrip()))] + LF
    if visible != body and _count(visible) == stated:
        body = visible  # The lines of white space that follow are no part of the hunk.
    old, new = _count(body)
    lacks_old, lacks_new = stated[0] - old, stated[1] - new
    if 0 <= lacks_old == lacks_new <= blank_lines:
        body += LF * lacks_old
    elif max(lacks_old, lacks_new) > 0 and not text.startswith((b"@@", b"diff ", b"--- "), end):
        only_context_lacks = lacks_old == lacks_new and not (cut_short and end == len(text))
        if not only_context_lacks and not body.startswith(KEEP, _last_line(body, 0, len(body))):
            raise Malformed(
                f"this hunk has {old} old and {new} new lines, but its header counts "
                f"{stated[0]} and {stated[1]}, so it may have been cut off",
                f"Send the whole hunk, with the right counts. {PREFIX_EACH_LINE}",
            )
    hunk = read_hunk(body)
    # With no old lines, the number is that of the line before. If the header and the body
    # disagree on whether there are any, an insertion could go on either side of that line.
    if not hunk.old:
        return hunk._replace(line=None if stated[0] else int(header[1])), end
    return hunk._replace(line=max(int(header[1]) - 1, 0)), end


def _find_end(text: bytes, start: int, stated: Counts | None) -> int:
    """Leave out the next file's header and a mail's signature, which look like changed lines."""
    found = BODY_END.search(text, start - 1)
    end = found.start() + 1 if found else len(text)
    last = _last_line(text, start, end)
    if text.startswith(b"@@", end):
        if last > start and text.startswith(b"+++ ", last):
            header = _last_line(text, start, last)
            body = text[start - 1 : end]
            # Only a diff without context ends a hunk in a change and then goes on.
            is_change = _count(body[1:]) == stated and LF + KEEP not in body
            if text.startswith(b"--- ", header) and not is_change:
                return header
    elif text[last:end] in (b"-- \n", b"--\n") and found and not text.startswith(b"diff ", end):
        return end if _count(text[start:end]) == stated else last
    return end


def _last_line(text: bytes, start: int, end: int) -> int:
    return max(text.rfind(LF, start, end - 1) + 1, start)


def _count(body: bytes) -> Counts:
    marked = LF + body
    lines = body.count(LF) - marked.count(b"\n\\")
    return lines - marked.count(LF + ADD), lines - marked.count(b"\n-")
