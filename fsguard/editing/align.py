"""Find which lines differ between two texts, with a bound on the work."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

# difflib is cubic at worst, so it gets only small gaps, and this many steps in all.
_DIFFLIB_STEPS = 10_000_000
_MAX_DEPTH = 4

Span = tuple[int, int, int, int]
"""Start and end in the old lines, then in the new."""


class Aligner:
    """Patience diff: lines that occur once on each side pin the two texts together."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        self._old = old
        self._new = new
        self._steps_left = _DIFFLIB_STEPS

    def differences(self) -> Iterator[Span]:
        return self._compare(0, len(self._old), 0, len(self._new), 0)

    def _compare(self, i: int, i_end: int, j: int, j_end: int, depth: int) -> Iterator[Span]:
        while i < i_end and j < j_end and self._old[i] == self._new[j]:
            i, j = i + 1, j + 1
        while i < i_end and j < j_end and self._old[i_end - 1] == self._new[j_end - 1]:
            i_end, j_end = i_end - 1, j_end - 1
        old, new = self._old[i:i_end], self._new[j:j_end]
        if set(old).isdisjoint(new):
            if old or new:
                yield i, i_end, j, j_end
        elif depth < _MAX_DEPTH and (pins := _pins(old, new)):
            a = b = 0
            for a_pin, b_pin in [*pins, (len(old), len(new))]:
                if a < a_pin or b < b_pin:
                    yield from self._compare(i + a, i + a_pin, j + b, j + b_pin, depth + 1)
                a, b = a_pin + 1, b_pin + 1
        elif (steps := len(old) * len(new) * min(len(old), len(new))) <= self._steps_left:
            self._steps_left -= steps
            for tag, a, a_end, b, b_end in SequenceMatcher(None, old, new, False).get_opcodes():
                if tag != "equal":
                    yield i + a, i + a_end, j + b, j + b_end
        else:
            yield i, i_end, j, j_end


def _pins(old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
    """The longest series of lines that are unique on both sides and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old.get(line)}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        lengths.append(length)
    series: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(series) - 1:
            series.append(pair)
    return series[::-1]
