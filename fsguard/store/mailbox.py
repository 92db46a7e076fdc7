"""Carries asks from workers to their leader, and answers back.

Each message is a file in the store, so that no diff ever enters the database or its log.
"""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fsguard.errors import GuardError
from fsguard.store.database import Store
from fsguard.store.files import make_private

# Workers take the leader's lock for an instant, to see whether it is held.
_LOCK_ATTEMPTS = 50


class Mailbox:
    """A sender locks its question while it listens, so the death of either side shows."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.file("mailbox")

    @contextmanager
    def sent(self, question: str) -> Iterator[str]:
        """The question's id. It is withdrawn on leaving."""
        id = f"{time.time_ns()}-{os.urandom(4).hex()}"
        try:
            with open(self._open(f"{id}.draft"), "w", encoding="utf-8") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                file.write(question)
                file.flush()
                os.rename(f"{self._folder}/{id}.draft", f"{self._folder}/{id}.ask")
                yield id
        finally:
            self._discard(id)

    def reply(self, id: str) -> str | None:
        return self._read(f"{id}.reply")

    def has_leader(self) -> bool:
        return self._is_locked("leader")

    @contextmanager
    def leading(self) -> Iterator[None]:
        with open(self._open("leader"), "wb") as file:
            for _ in range(_LOCK_ATTEMPTS):
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.01)
            else:
                raise GuardError(
                    "This workspace has a leader already.",
                    code="has_leader",
                    next_step="Stop that one first.",
                )
            yield

    def questions(self) -> Iterator[tuple[str, str]]:
        """Those that have no reply and whose sender still listens, oldest first."""
        for name in sorted(os.listdir(self._folder)):
            id, _, part = name.partition(".")
            if part == "ask" and not self.is_awaited(id):
                self._discard(id)
            # In this order: a sender removes its question before the reply.
            elif part == "ask" and not self.reply(id) and (question := self._read(name)):
                yield id, question

    def is_awaited(self, id: str) -> bool:
        return self._is_locked(f"{id}.ask")

    def send_reply(self, id: str, reply: str) -> None:
        with open(self._open(f"{id}.answer"), "w", encoding="utf-8") as file:
            file.write(reply)
        os.rename(f"{self._folder}/{id}.answer", f"{self._folder}/{id}.reply")
        if not self.is_awaited(id):
            self._discard(id)

    def sweep(self) -> None:
        """Remove what killed senders left."""
        with suppress(FileNotFoundError):
            list(self.questions())

    def _open(self, name: str) -> int:
        self._store.connect()
        with self._store.failing():
            make_private(self._folder)
            return os.open(f"{self._folder}/{name}", os.O_WRONLY | os.O_CREAT, 0o600)

    def _read(self, name: str) -> str | None:
        try:
            with open(f"{self._folder}/{name}", encoding="utf-8") as file:
                return file.read()
        except FileNotFoundError:
            return None

    def _is_locked(self, name: str) -> bool:
        try:
            with open(f"{self._folder}/{name}", "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def _discard(self, id: str) -> None:
        for part in ("draft", "ask", "reply"):
            with suppress(FileNotFoundError):
                os.unlink(f"{self._folder}/{id}.{part}")
