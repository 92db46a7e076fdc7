"""Tell a caller whose text was not found what the file has instead."""

import operator
import re
from collections.abc import Iterator
from itertools import takewhile, zip_longest

from fsguard.editing.encoding import is_utf8
from fsguard.editing.lines import LF, excerpt, to_lf

# Each probe may scan the whole file, so a large file gets fewer of them.
_SCAN_BYTES = 512 << 20
_MAX_PROBES = 24
_PLACES_PER_PROBE = 12
_COMPARED_BYTES = 2048
_MIN_SIMILARITY = 0.3


def describe_nearest(data: bytes, wanted: bytes) -> str:
    """A sentence on the part of `data` that is most like `wanted`."""
    if b"\0" in data[:_COMPARED_BYTES]:
        return "The file holds NUL bytes: it is binary, or UTF-16 that needs encoding=."
    if not wanted.isascii() and not is_utf8(data):
        return "The file is not UTF-8, so non-ASCII text needs encoding=."
    if LF in wanted and LF not in data and b"\r" in data:
        return "The file's lines end in a lone CR, which does not count as a line ending."
    wanted = to_lf(wanted[:_COMPARED_BYTES])
    grams = _trigrams(wanted)

    def similarity(start: int) -> float:
        found = _trigrams(data[start : start + len(wanted)])
        return len(grams & found) / max(len(grams | found), 1)

    start = max(dict.fromkeys(_candidates(data, wanted)), key=similarity, default=None)
    if start is None or similarity(start) < _MIN_SIMILARITY:
        return "Nothing in the file is close to it."
    line = data.count(LF, 0, start) + 1
    found = to_lf(data[start : start + 2 * _COMPARED_BYTES])
    return f"The nearest match is at line {line}{_first_difference(found, wanted, line)}."


def _first_difference(found: bytes, wanted: bytes, first_line: int) -> str:
    pairs = zip_longest(found.split(LF), wanted.removesuffix(LF).split(LF))
    for line, (has, lacks) in enumerate(pairs, first_line):
        if lacks is None:
            break
        if has is None:
            return f": the file ends before {excerpt(lacks)}"
        if has != lacks:
            same = sum(takewhile(bool, map(operator.eq, has, lacks)))
            skip = max(same - 80, 0)
            return f": line {line} has {excerpt(has[skip:])}, not {excerpt(lacks[skip:])}"
    return ""


def _trigrams(text: bytes) -> set[bytes]:
    text = b" ".join(text.lower().split())
    return {text[at : at + 3] for at in range(len(text) - 2)}


def _candidates(data: bytes, wanted: bytes) -> Iterator[int]:
    """Where `wanted` would start, for each place at which a piece of it occurs."""
    lines = sorted((line.strip()[:80] for line in wanted.split(LF)), key=len, reverse=True)
    words = sorted(re.findall(rb"\w{2,40}", wanted), key=len, reverse=True)
    ends = [wanted.strip()[:6], wanted.strip()[-6:]]
    probes = [probe for probe in dict.fromkeys(lines[:8] + words[:14] + ends) if probe]
    allowed = min(_MAX_PROBES, max(3, _SCAN_BYTES // (len(data) + 1)))
    for probe in probes[:allowed]:
        before = wanted[: wanted.find(probe)]
        at = -1
        for _ in range(_PLACES_PER_PROBE):
            at = data.find(probe, at + 1)
            if at < 0:
                break
            yield _align(data, at, before)


def _align(data: bytes, at: int, before: bytes) -> int:
    """Step back over as many lines as `before` has, or as many bytes where lines are long."""
    floor = max(at - len(before) - 80, 0)
    start = at
    for _ in range(before.count(LF) + 1):
        start = data.rfind(LF, floor, start)
        if start < 0:
            return max(at - len(before), 0) if floor else 0
    return start + 1
