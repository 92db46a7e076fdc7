"""Workers that hand their asks to one leader process."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterator

from fsguard.approval.context import ABORTED, Answer, Claim, Context, invoke_now
from fsguard.approval.desk import Desk
from fsguard.approval.handlers import settle_by_hooks
from fsguard.approval.request import Request
from fsguard.errors import ConfigError
from fsguard.policy.calls import Decision, Reason
from fsguard.policy.terms import Answerer, Behavior, Capability

_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.05


class Worker:
    """Sends the ask to the gate that is in `lead`. No answer in time, or its death, is a deny."""

    def __init__(self, timeout: float = 300) -> None:
        if not (isinstance(timeout, int | float) and timeout > 0):
            raise ConfigError(f"The timeout is {timeout!r}.", next_step="Give it in seconds.")
        self._timeout = timeout

    def __call__(self, context: Context) -> None:
        if not settle_by_hooks(context):
            with context.mailbox.sent(_encode(context.request)) as id:
                context.settle(self._listen(context, id))

    def _listen(self, context: Context, id: str) -> Answer:
        deadline = time.monotonic() + self._timeout
        had_leader = False
        for pause in _pauses():
            # In this order, or a leader that answers and then leaves would count as dead.
            has_leader = context.mailbox.has_leader()
            if reply := context.mailbox.reply(id):
                allow, by, message, remember = json.loads(reply)
                return Answer(allow, Answerer(by), message, remember)
            if had_leader and not has_leader:
                return Answer(False, Answerer.FAILURE, "The leader is gone.")
            if time.monotonic() >= deadline:
                message = f"No leader answered within {self._timeout:g} seconds."
                return Answer(False, Answerer.TIMEOUT, message)
            had_leader = has_leader
            if context.wait(pause):
                break
        return ABORTED


def lead(desk: Desk, stop: Callable[[], bool]) -> None:
    """Each worker logs its own decision, so the leader logs none."""
    with desk.mailbox.leading():
        pauses = _pauses()
        while not stop():
            for id, question in desk.mailbox.questions():
                _answer(desk, id, _decode(question), stop)
                pauses = _pauses()
                if stop():
                    return
            time.sleep(next(pauses))


def _answer(desk: Desk, id: str, request: Request, stop: Callable[[], bool]) -> None:
    def reply(answer: Answer) -> Decision:
        desk.mailbox.send_reply(id, json.dumps(answer))
        return request.decision

    def abort_once_nobody_listens(claim: Claim) -> None:
        while not claim.wait(_LONGEST_PAUSE):
            if stop() or not desk.mailbox.is_awaited(id):
                claim.settle(ABORTED)

    with desk.opened(request, reply) as (_, claim):
        threading.Thread(target=abort_once_nobody_listens, args=(claim,), daemon=True).start()
        desk.handle(request, claim, invoke_now)
        claim.outcome()


def _pauses() -> Iterator[float]:
    pause = _FIRST_PAUSE
    while True:
        yield pause
        pause = min(pause * 1.3, _LONGEST_PAUSE)


def _encode(request: Request) -> str:
    ask = request.decision
    decision = [ask.reason[:3], ask.capability, ask.step, dict(ask.input), ask.immune]
    fields = [request.tool, request.paths, request.diff, request.offers, decision]
    return json.dumps(fields, default=repr)


def _decode(question: str) -> Request:
    tool, paths, diff, offers, (reason, capability, *rest) = json.loads(question)
    ask = Decision(Behavior.ASK, Reason(*reason), Capability(capability), *rest)
    return Request(tool, paths, ask, lambda: str(diff), tuple(offers))
