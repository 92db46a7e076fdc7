"""What a handler is given, and the claim by which exactly one answer settles an ask."""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from fsguard.approval.request import Request
from fsguard.policy.calls import Decision
from fsguard.policy.terms import Answerer
from fsguard.store.mailbox import Mailbox

Advisor = Callable[[Request], Any]
"""An approver, a hook or a classifier."""

Invoke = Callable[[Callable[[Any], Any], Any], Any]


class Answer(NamedTuple):
    allow: bool
    by: Answerer
    message: str = ""
    """For the model."""

    remember: str | None = None
    """`session`, or the source to save a rule in: `local`, `project` or `user`."""


NOBODY = Answer(False, Answerer.NOBODY)
ABORTED = Answer(False, Answerer.ABORT, "The call was aborted.")


class Context(NamedTuple):
    """A handler's only access to the gate. It may be used from any thread."""

    request: Request
    hooks: Sequence[Advisor]
    classifier: Advisor | None
    settle: Callable[[Answer], bool]
    """Claim the ask, then log the answer, save its rule, or queue it if it is `NOBODY`.

    False if the ask was claimed or aborted already, or if this answer may not lift it.
    """

    wait: Callable[[float | None], bool]
    """Wait up to so many seconds, and say whether the ask is settled or aborted."""

    invoke: Invoke
    """Call a function of the embedding program's with one argument, awaiting it if need be."""

    mailbox: Mailbox


Handler = Callable[[Context], Awaitable[None] | None]
"""Settles the ask before it returns. If it does not, the ask becomes a pending request."""


class Claim:
    def __init__(self, immune: bool, conclude: Callable[[Answer], Decision]) -> None:
        self.on_settled: Callable[[], object] = lambda: None
        self._immune = immune
        self._conclude = conclude
        self._taken = threading.Lock()
        self._settled = threading.Event()
        self._outcome: Decision | BaseException | None = None

    def settle(self, answer: Answer) -> bool:
        answer = answer._replace(allow=answer.allow is True, by=Answerer(answer.by))
        if answer.allow and self._immune and not answer.by.is_person:
            return False
        if not self._taken.acquire(blocking=False):
            return False
        try:
            self._outcome = self._conclude(answer)
        except BaseException as error:
            # It belongs to the caller who asked, whichever thread answered.
            self._outcome = error
        self._settled.set()
        self.on_settled()
        return True

    def wait(self, seconds: float | None = None) -> bool:
        return self._settled.wait(seconds) or self._taken.locked()

    def outcome(self) -> Decision:
        self.wait()
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        assert self._outcome
        return self._outcome


def failure(who: str, error: BaseException) -> Answer:
    return Answer(False, Answerer.FAILURE, f"The {who} failed: {type(error).__name__}: {error}")


def invoke_now(function: Callable[[Any], Any], argument: Any) -> Any:
    result = function(argument)
    if isinstance(result, Awaitable):
        getattr(result, "close", lambda: None)()
        raise TypeError("it is async, and this call is not")
    return result
