"""Answers that a person gave earlier: approvals, rejections and grants."""

from __future__ import annotations

import time
from collections.abc import Sequence

from fsguard.approval.request import fingerprint
from fsguard.fs.paths import is_within
from fsguard.policy.calls import Call, Decision, Reason
from fsguard.policy.evaluator import Stance, evaluate
from fsguard.policy.targets import Target
from fsguard.policy.terms import Answerer, Behavior, Capability, Mode
from fsguard.protection.git_layout import is_git_data
from fsguard.store import grants, requests
from fsguard.store.database import Store
from fsguard.store.grants import Grant

SESSION_GRANT_SECONDS = 24 * 3600

# Nobody has read more names than this, so a yes to them is not kept.
_MAX_SESSION_PATHS = 20

_SAID = {
    (True, Answerer.PERSON): "A person allowed it.",
    (True, Answerer.APPROVAL): "A person approved this exact call.",
    (True, Answerer.GRANT): "A person's grant covers it.",
    (False, Answerer.PERSON): "A person said no.",
    (False, Answerer.APPROVAL): "A person rejected this call.",
}


def answered(ask: Decision, allow: bool, by: Answerer, message: str = "") -> Decision:
    said = _SAID.get((allow, by), "")
    if by in (Answerer.HOOK, Answerer.CLASSIFIER):
        said = f"A {by} {'allowed' if allow else 'denied'} it."
    text = " ".join(filter(None, (ask.reason.message, said, message.strip())))
    reason = Reason("answer", text, ask.reason.path, ask.reason)
    behavior = Behavior.ALLOW if allow else Behavior.DENY
    return ask._replace(behavior=behavior, reason=reason, answered_by=by)


def session_grants(call: Call) -> list[tuple[str, str]]:
    """The kind and subject of each grant that would let the like of this call through."""
    if any(concern.immune for concern in call.concerns) or len(call.writes) > _MAX_SESSION_PATHS:
        return []
    wanted = [("file", t.path) for t in call.writes if t.path not in call.scaffolding]
    wanted += [("read", target.path) for target in call.reads]
    if call.script:
        wanted.append(("shell", call.script.text))
    elif not _is_about_files(call):
        wanted.append(("tool", call.tool))
    return wanted


class Standing:
    def __init__(self, store: Store, session: str | None) -> None:
        self._store, self._session = store, session
        self._unstored: list[Grant] = []

    def apply(self, call: Call, ask: Decision, stance: Stance) -> Decision:
        """`ask` as settled by an earlier answer, or unchanged. An approval is used up."""
        mark = fingerprint(call) if requests.any_answered(self._store) else None
        if mark and requests.take(self._store, mark, "approved") is not None:
            return answered(ask, True, Answerer.APPROVAL)
        if self.is_granted(call, stance):
            return answered(ask, True, Answerer.GRANT)
        if mark and (message := requests.take(self._store, mark, "rejected")) is not None:
            return answered(ask, False, Answerer.APPROVAL, message)
        return ask

    def is_granted(self, call: Call, stance: Stance) -> bool:
        held = [*grants.active(self._store), *self._unstored]
        held = [g for g in held if g.session in (None, self._session) and g.expires > time.time()]
        return bool(held) and _covered(call, held, stance)

    def grant_for_session(self, call: Call) -> bool:
        """Returns whether the grants are stored, which those of an unnamed session are not."""
        wanted = session_grants(call)
        for kind, subject in wanted:
            grant = grants.new(kind, subject, self._session, SESSION_GRANT_SECONDS)
            if self._session is None:
                self._unstored.append(grant)
            else:
                grants.add(self._store, grant)
        return bool(wanted) and self._session is not None


def _covered(call: Call, held: Sequence[Grant], stance: Stance) -> bool:
    """Whether the call would pass if what these grants name were taken out of it."""
    needed = [target for target in call.writes if target.path not in call.scaffolding]
    writes = [target for target in needed if not _granted(target, held)]
    readable = {grant.subject for grant in held if grant.kind == "read"}
    reads = [t for t in call.reads if not (t.path in readable or _granted(t, held))]
    left = {target.path for target in writes}
    rest = call._replace(
        writes=writes, reads=reads, protected=[p for p in call.protected if p[0].path in left]
    )
    named = ("shell", call.script.text) if call.script else ("tool", call.tool)
    if any((grant.kind, grant.subject) == named for grant in held):
        # The text is granted, but not wherever its paths may have come to lead.
        capability = Capability.REVERSIBLE_LOCAL if writes else Capability.READ_ONLY
        rest = rest._replace(tool="", capability=capability, script=None)
        decision = evaluate(rest, stance._replace(mode=Mode.ACCEPT_EDITS))
        return not (decision.immune or decision.behavior == "deny")
    if (len(writes), len(reads)) == (len(needed), len(call.reads)):
        return False
    if _is_about_files(call) and not (writes or reads):
        return not any(concern.immune for concern in call.concerns)
    return evaluate(rest, stance).behavior == "allow"


def _is_about_files(call: Call) -> bool:
    modest = call.capability in (Capability.READ_ONLY, Capability.REVERSIBLE_LOCAL)
    return modest and bool(call.writes or call.reads)


def _granted(target: Target, held: Sequence[Grant]) -> bool:
    path = target.path
    return any(
        (grant.kind == "path" and is_within(path, grant.subject))
        or (grant.kind == "file" and path == grant.subject and target.kind != "link")
        or (grant.kind == "git-data" and target.kind != "link" and is_git_data(path))
        for grant in held
    )
