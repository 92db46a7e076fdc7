"""The table's patterns, indexed by their first name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Generic, TypeVar

from fsguard.protection.spelling import is_short_name_of
from fsguard.protection.table import TEMPLATE_ENDINGS

T = TypeVar("T")


def expand(patterns: str) -> list[str]:
    """Each of several space-separated patterns, with its `{a,b}` choices written out."""
    expanded = patterns.split()
    for pattern in [pattern for pattern in expanded if "{" in pattern]:
        before, _, rest = pattern.partition("{")
        choices, _, after = rest.partition("}")
        place = expanded.index(pattern)
        written_out = [before + choice + after for choice in choices.split(",")]
        expanded[place : place + 1] = expand(" ".join(written_out)) if "{" in after else written_out
    return expanded


class Index(Generic[T]):
    """Folded patterns, each with a value. Matching a name gives what is left of the patterns."""

    __slots__ = ("_ends", "_wildcards", "names", "prefixes", "suffixes")

    def __init__(self, patterns: Iterable[tuple[str, T]]) -> None:
        self.names: dict[str, list[tuple[str, T]]] = {}
        for pattern, value in patterns:
            name, _, rest = pattern.partition("/")
            self.names.setdefault(name, []).append((rest, value))
        self._wildcards: list[tuple[str, str, list[tuple[str, T]]]] = []
        for name in [name for name in self.names if "*" in name]:
            prefix, _, suffix = name.partition("*")
            self._wildcards.append((prefix, suffix, self.names.pop(name)))
        self.prefixes = tuple({prefix for prefix, _, _ in self._wildcards if prefix})
        self.suffixes = tuple({suffix for prefix, suffix, _ in self._wildcards if not prefix})
        self._ends: tuple[int, set[str], set[str]] | None = None

    def may_match(self, name: str) -> bool:
        return (
            name in self.names
            or name.startswith(self.prefixes)
            or name.endswith(self.suffixes)
            or "~" in name
        )

    def sift(self, names: list[str]) -> set[str]:
        """Those of some folded long names that `may_match`, found with few calls."""
        found = self.names.keys() & names
        if self._ends is None:
            width = min(map(len, (*self.prefixes, *self.suffixes)), default=1)
            heads = {prefix[:width] for prefix in self.prefixes}
            self._ends = width, heads, {suffix[-width:] for suffix in self.suffixes}
        width, heads, tails = self._ends
        if not width:
            return set(names)
        head, tail = slice(width), slice(-width, None)
        if likely := [name for name in names if name[tail] in tails or name[head] in heads]:
            found.update(filter(self.may_match, likely))
        return found

    def match(self, name: str) -> list[tuple[str, T]]:
        """The rest of each pattern that starts with this folded name."""
        if not self.may_match(name):
            return []
        found = list(self.names.get(name, ()))
        short = "~" in name
        for prefix, suffix, rests in self._wildcards:
            if name.startswith(prefix) and name.endswith(suffix, len(prefix)):
                if not (prefix and name.endswith(TEMPLATE_ENDINGS)):
                    found += rests
            elif short and is_short_name_of(name, f"{prefix}*{suffix}"):
                found += rests
        if short:
            for long_name, rests in self.names.items():
                if is_short_name_of(name, long_name):
                    found += rests
        return found
