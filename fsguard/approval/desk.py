"""Puts an ask to the handler, and carries out whichever answer wins."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from fsguard.approval import handlers
from fsguard.approval.context import (
    ABORTED,
    NOBODY,
    Advisor,
    Answer,
    Claim,
    Context,
    Handler,
    Invoke,
    failure,
    invoke_now,
)
from fsguard.approval.referee import Referee
from fsguard.approval.request import Request, describe, fingerprint, paths_of
from fsguard.approval.standing import Standing, answered, session_grants
from fsguard.errors import ApprovalRequiredError, ConfigError
from fsguard.policy.calls import Call, Decision
from fsguard.policy.suggestions import suggested_rules
from fsguard.policy.terms import Answerer
from fsguard.store import requests
from fsguard.store.mailbox import Mailbox

# An approver may keep its request and read the diff after the call. Up to here that works.
_KEPT_DIFF_BYTES = 1 << 20
_KEPT_DIFF_PATHS = 100


class Desk:
    def __init__(
        self,
        referee: Referee,
        handler: Handler | None,
        approver: Advisor | None,
        hooks: Sequence[Advisor],
        classifier: Advisor | None,
    ) -> None:
        self.referee = referee
        self.standing = Standing(referee.store, referee.session)
        self.mailbox = Mailbox(referee.store)
        self.handler: Handler = handler or (
            handlers.Coordinator(approver) if approver else handlers.Headless()
        )
        self._has_approver = approver is not None
        self._hooks, self._classifier = hooks, classifier
        self._open: set[Claim] = set()

    def answer(self, call: Call, ask: Decision) -> Decision:
        with self.opened(self.request(call, ask), partial(self.conclude, call, ask)) as opened:
            self.handle(*opened, invoke_now)
            return opened[1].outcome()

    def request(self, call: Call, ask: Decision) -> Request:
        display = self.referee.live.stance.display
        offers = ("session",) * bool(session_grants(call))
        offers += ("local",) * bool(suggested_rules(call, ask, display))
        paths = list(map(display, paths_of(call)))
        request = Request(call.tool, paths, ask, partial(describe, call), offers)
        if self._has_approver and call.size <= _KEPT_DIFF_BYTES and len(paths) <= _KEPT_DIFF_PATHS:
            _ = request.diff
        return request

    @contextmanager
    def opened(
        self, request: Request, conclude: Callable[[Answer], Decision]
    ) -> Iterator[tuple[Request, Claim]]:
        """However this is left, the ask is settled, and no thread still uses its change."""
        claim = Claim(request.decision.immune, conclude)
        self._open.add(claim)
        try:
            yield request, claim
        finally:
            claim.settle(ABORTED)
            claim.wait()
            request.detach()
            self._open.discard(claim)

    def context(self, request: Request, claim: Claim, invoke: Invoke) -> Context:
        return Context(
            request, self._hooks, self._classifier, claim.settle, claim.wait, invoke, self.mailbox
        )

    def handle(self, request: Request, claim: Claim, invoke: Invoke) -> None:
        try:
            invoke(self.handler, self.context(request, claim, invoke))
        except Exception as error:
            claim.settle(failure("handler", error))
        claim.settle(NOBODY)

    def abort(self) -> None:
        for claim in tuple(self._open):
            claim.settle(ABORTED)
            claim.wait()

    def conclude(self, call: Call, ask: Decision, answer: Answer) -> Decision:
        """Runs once for each ask, in the thread that won the claim."""
        if answer.allow:
            # The mode, the rules or the budgets may have tightened while it was thought over.
            live = self.referee.live
            live.refresh()
            now = self.referee.evaluate(call, live.stance_for(call))
            if now.behavior == "deny":
                return self.referee.conclude(call, now)
            if now.immune and not answer.by.is_person:
                ask, answer = now, NOBODY
        if answer.by is Answerer.NOBODY:
            raise self._leave_pending(call, ask)
        decision = answered(ask, answer.allow, answer.by, answer.message)
        if answer.allow and answer.remember and answer.by.is_person:
            decision = decision._replace(saved=self._remember(call, ask, answer.remember))
        return self.referee.conclude(call, decision)

    def _remember(self, call: Call, ask: Decision, source: str) -> bool:
        if source == "session":
            return self.standing.grant_for_session(call)
        live = self.referee.live
        rules = suggested_rules(call, ask, live.stance.display)
        try:
            return bool(rules) and live.remember(rules, "allow", source, [call.tool])
        except ConfigError:
            return False

    def _leave_pending(self, call: Call, ask: Decision) -> ApprovalRequiredError:
        referee = self.referee
        paths, quota = paths_of(call), referee.live.settings.quota_bytes
        details = {
            "tool": call.tool,
            "subject": referee.subject(call),
            "paths": list(map(referee.live.stance.display, paths[: requests.LISTED_PATHS])),
            "path_count": len(paths),
            "reason": ask.reason.message,
            "reason_kind": ask.reason.kind,
            "capability": ask.capability,
            "immune": ask.immune,
        }
        save = call.proposal.save if call.proposal and call.size <= quota else None
        content = requests.Content(paths, partial(describe, call), save)
        request_id = requests.leave(
            referee.store, fingerprint(call), referee.session, details, content, quota
        )
        referee.log(call, ask._replace(answered_by=Answerer.NOBODY))
        return ApprovalRequiredError(
            f"Needs approval: {ask.reason}",
            request_id=request_id,
            path=ask.reason.path,
            next_step=f"Ask a person to run `fsguard approve {request_id}`, then try again.",
        )
