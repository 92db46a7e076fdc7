"""The paths that settings add to the protected ones."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from fsguard.policy.patterns import Pattern, PatternSet, Places, with_exceptions
from fsguard.policy.targets import Target


class ProtectedPatterns:
    def __init__(self, lists: Iterable[Sequence[str]], places: Places) -> None:
        patterns = [
            Pattern(texts[place], texts[place], exceptions)
            for texts in lists
            for place, exceptions in with_exceptions(texts)
        ]
        self._patterns = PatternSet(patterns, places, wide=True)
        self.follow_links = self._patterns.follow_links
        self.follow_links()

    def match(self, target: Target) -> str | None:
        """A pattern that protects the target."""
        return self._patterns.first(target, writing=True)
