"""News of changes from the operating system, by way of watchdog. Any of it may be lost."""

from __future__ import annotations

import logging
import os
import queue
import threading
import warnings
from collections.abc import Iterable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer

_WANTED: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileAttribEvent),
    *(events.FileMovedEvent, events.FileDeletedEvent, events.EventsLostEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent, events.DirAttribEvent),
]

Hint = tuple[str, bool]
"""A path, and whether it is a folder's."""


class Hints(events.FileSystemEventHandler):
    def __init__(self) -> None:
        self.lost = False
        """Some news has been dropped. Whoever rescans clears this."""
        self.failure: str | None = None
        """Why news cannot be relied on at all."""
        self._queue: queue.SimpleQueue[Hint | None] = queue.SimpleQueue()
        self._observer = Observer()
        self._complaints = _Complaints(self)
        self._excepthook = threading.excepthook

    def start(self, tops: Iterable[str]) -> None:
        # It warns of its own bookkeeping when a new folder is moved at once.
        warnings.filterwarnings("ignore", category=RuntimeWarning, module="watchdog")
        logging.getLogger("watchdog").addHandler(self._complaints)
        threading.excepthook = lambda crash: self.fail(crash.exc_value or crash.exc_type())
        try:
            for top in tops:
                self._observer.schedule(self, top, recursive=True, event_filter=_WANTED)
            self._observer.start()
        except (OSError, RecursionError) as error:
            self.fail(error)

    def stop(self) -> None:
        self._observer.stop()
        threading.excepthook = self._excepthook
        logging.getLogger("watchdog").removeHandler(self._complaints)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self.lost = True
            self.wake()
        # Those made up for the content of a moved folder add nothing: it is rescanned whole.
        elif not (event.is_synthetic and event.dest_path):
            for path in filter(None, (event.src_path, event.dest_path)):
                self._queue.put((os.fsdecode(path), event.is_directory))

    def fail(self, cause: BaseException) -> None:
        self.failure = getattr(cause, "strerror", None) or str(cause)
        self.wake()

    def wake(self) -> None:
        """Safe in a signal handler."""
        self._queue.put(None)

    def wait(self, seconds: float) -> bool:
        """Whether there is news within that time."""
        with suppress(queue.Empty):
            self._queue.put(self._queue.get(timeout=max(seconds, 0)))
            return True
        return False

    def take(self) -> set[Hint]:
        return set(filter(None, (self._queue.get() for _ in range(self._queue.qsize()))))


class _Complaints(logging.Handler):
    """Once it runs, watchdog tells of a folder that it cannot watch only in its log."""

    def __init__(self, hints: Hints) -> None:
        super().__init__(logging.WARNING)
        self._hints = hints

    def emit(self, record: logging.LogRecord) -> None:
        for cause in (*(record.args or ()), *(record.exc_info or ())):
            if isinstance(cause, OSError):
                self._hints.fail(cause)
