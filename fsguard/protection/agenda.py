"""The work list of one pass over pointers, which may lead in circles."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable


class Agenda:
    """Breadth first, so that a file is first reached by its fewest hops."""

    def __init__(self) -> None:
        self._seen: set[object] = set()
        self._steps: deque[Callable[[], None]] = deque()

    def once(self, key: object, step: Callable[[], None]) -> None:
        if key not in self._seen:
            self._seen.add(key)
            self._steps.append(step)

    def run(self) -> None:
        while self._steps:
            self._steps.popleft()()
