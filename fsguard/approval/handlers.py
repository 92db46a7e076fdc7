"""The ways to settle an ask within one process. `swarm.Worker` hands it to another."""

from __future__ import annotations

import threading

from fsguard.approval.context import NOBODY, Advisor, Answer, Context, failure
from fsguard.policy.terms import Answerer


class Headless:
    """Runs the hooks, then refuses at once and leaves a pending request."""

    def __call__(self, context: Context) -> None:
        if not settle_by_hooks(context):
            context.settle(NOBODY)


class Coordinator:
    """Runs the hooks, then the classifier, and only then troubles a person.

    The question goes to `approver`, or without one to the terminal.
    """

    def __init__(self, approver: Advisor | None = None) -> None:
        self._approver = approver

    def __call__(self, context: Context) -> None:
        if not (settle_by_hooks(context) or _offer(context, _classified(context))):
            _offer(context, _from_person(context, self._approver))


class Interactive:
    """Asks a person at once, and races them against the hooks and the classifier.

    The question goes to `approver`, or without one to the terminal.
    """

    def __init__(self, approver: Advisor | None = None) -> None:
        self._approver = approver

    def __call__(self, context: Context) -> None:
        hooks = threading.Thread(target=settle_by_hooks, args=(context,), daemon=True)

        def classify() -> None:
            answer = _classified(context)
            # A quick yes must not outrun a hook's no.
            if answer and answer.allow and context.hooks:
                hooks.join()
            _offer(context, answer)

        def ask() -> None:
            _offer(context, _from_person(context, self._approver))

        advisors = [hooks] if context.hooks else []
        advisors += [threading.Thread(target=classify, daemon=True)] if context.classifier else []
        for advisor in advisors:
            advisor.start()
        if self._approver is None:
            ask()
            # Without a terminal the others still get their say.
            while any(advisor.is_alive() for advisor in advisors) and not context.wait(0.01):
                pass
        else:
            # Unlike the prompt, an approver cannot be told that it has lost.
            threading.Thread(target=ask, daemon=True).start()
            context.wait(None)


def settle_by_hooks(context: Context) -> bool:
    """Whether the ask is settled once the hooks have had their say."""
    return _offer(context, _from_hooks(context))


def _offer(context: Context, answer: Answer | None) -> bool:
    """Whether the ask is settled now, by this answer or by another."""
    return bool(answer and context.settle(answer)) or context.wait(0)


def _from_hooks(context: Context) -> Answer | None:
    """One hook's deny outweighs the others' allows."""
    allowed = None
    for hook in context.hooks:
        answer = _consult(context, hook, Answerer.HOOK)
        if answer and not answer.allow:
            return answer
        allowed = allowed or answer
    return allowed


def _classified(context: Context) -> Answer | None:
    if context.classifier is None:
        return None
    return _consult(context, context.classifier, Answerer.CLASSIFIER)


def _consult(context: Context, advisor: Advisor, role: Answerer) -> Answer | None:
    from fsguard.policy.tools import as_verdict

    if context.wait(0):
        return None
    try:
        verdict = as_verdict(context.invoke(advisor, context.request))
    except Exception as error:
        return failure(role, error)
    if verdict.behavior in (None, "ask"):
        return None
    return Answer(verdict.behavior == "allow", role, verdict.message)


def _from_person(context: Context, approver: Advisor | None) -> Answer | None:
    if approver is None:
        from fsguard.approval.prompt import prompt

        return prompt(context)
    try:
        said = context.invoke(approver, context.request)
    except BaseException as error:
        context.settle(failure("approver", error))
        if isinstance(error, Exception):
            return None
        raise
    return Answer(said is True, Answerer.PERSON)
