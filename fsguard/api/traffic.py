"""Keeps a guard from closing descriptors that another thread is still using.

Their numbers would be reused at once, and a call would go on in some other folder.
"""

from __future__ import annotations

import time
from _thread import get_ident
from collections.abc import Iterator
from contextlib import contextmanager

from fsguard.store.database import closed_error


class Traffic:
    """A context manager around each call. Each thread changes only its own count."""

    def __init__(self) -> None:
        self._depths: dict[int, int] = {}
        self._closed = False

    def __enter__(self) -> None:
        thread = get_ident()
        self._depths[thread] = self._depths.get(thread, 0) + 1
        if self._closed:
            self.__exit__()
            raise closed_error()

    def __exit__(self, *_: object) -> None:
        thread = get_ident()
        if self._depths[thread] > 1:
            self._depths[thread] -= 1
        else:
            del self._depths[thread]

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Step out while a person thinks, whom `close` should not wait for."""
        depth = self._depths.pop(get_ident(), 0)
        try:
            yield
        finally:
            if depth:
                self._depths[get_ident()] = depth
        if self._closed:
            raise closed_error()

    def close(self) -> None:
        """Refuse new calls, and wait for those of other threads."""
        self._closed = True
        while self._depths.copy().keys() - {get_ident()}:
            time.sleep(0.001)
