"""Before a host's call: judge it, and snapshot the files that it names."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, cast

from fsguard.errors import ApprovalRequiredError, ConflictError
from fsguard.gate import Gate
from fsguard.hosts.footprint import Footprint
from fsguard.hosts.outside import Outside
from fsguard.hosts.payloads import HostCall
from fsguard.hosts.touches import (
    Touch,
    command_of,
    is_detached,
    not_where_it_says,
    searched_path,
    touches_of,
)
from fsguard.hosts.view import View
from fsguard.policy.calls import Call, Decision
from fsguard.policy.targets import Proposal
from fsguard.policy.terms import Answerer, Behavior, Capability
from fsguard.staging import snapshot
from fsguard.staging.draft import Draft
from fsguard.store import decisions, host_calls
from fsguard.store.host_calls import OpenCall
from fsguard.store.lock import WorkspaceLock
from fsguard.text import listed

if TYPE_CHECKING:
    from fsguard.hosts.shell import ShellCall

_LEFT_TO_HOST = (Behavior.ALLOW, "It is outside the workspace, and left to the agent's own checks.")
_CLAUDE_EDIT_TOOLS = ("Write", "MultiEdit", "NotebookEdit")


def admit(gate: Gate, call: HostCall, *, host_asks: bool) -> str | None:
    """Returns a question for the host to put to a person, if there is one. Raises to refuse."""
    draft = Draft(gate.roots)
    with draft.folders, closing(WorkspaceLock(gate.store)) as lock:
        _recover(gate, lock)
        admission = _Admission(gate, call, View(draft))
        decision = admission.decide(host_asks)
        admission.hold(lock, approved=decision.by_person or decision.behavior == "ask")
    return decision.reason.message if decision.behavior == "ask" else None


def _recover(gate: Gate, lock: WorkspaceLock) -> None:
    """A snapshot must not catch a change that a dead process left half made."""
    with lock:
        if not lock.mark.busy:
            return
    from fsguard.staging.ledger import Ledger
    from fsguard.staging.settling import settle

    ledger = Ledger(gate.store, gate.roots, None, durable=True)
    with closing(ledger.journal), ledger.lock:
        settle(ledger)


class _Admission:
    def __init__(self, gate: Gate, call: HostCall, view: View) -> None:
        self._gate, self._call, self._view = gate, call, view
        self._shell: ShellCall | None = None
        if command := command_of(call):
            from fsguard.hosts import shell

            self._shell = shell.ShellCall(*command, view, detached=is_detached(call))
        elif (path := searched_path(call)) and view.kind_behind(path) is None:
            raise not_where_it_says(path)
        self._touches: list[Touch] = self._shell.touches if self._shell else touches_of(call)
        self._footprint = Footprint(view, Outside(call, view, gate.store.home))
        self._footprint.take(self._touches, gate.settings.quota_bytes // 4)

    def decide(self, host_asks: bool) -> Decision:
        """An allow, or an ask for the host to show."""
        gate, judged = self._gate, self._describe()
        if gate.decide(judged).behavior == "ask":
            from fsguard.hosts.proposal import HostProposal

            proposal = HostProposal(self._call, self._touches, self._footprint, gate.roots.primary)
            judged = judged._replace(proposal=cast(Proposal, proposal))
        decision = gate.admit(judged)
        if self._parent_covers(decision):
            return decision._replace(behavior=Behavior.ALLOW, answered_by=Answerer.APPROVAL)
        if decision.behavior == "ask" and host_asks:
            paths = [gate.roots.display(target.path) for target in judged.writes or judged.reads]
            subject = self._shell.programs if self._shell else listed(paths, 3)
            decisions.record(gate.store, gate.session, judged.tool, subject, decision)
            return decision
        try:
            return gate.answer(judged, decision)
        except ApprovalRequiredError as error:
            error.next_step = (
                f"Ask a person to run `fsguard approve {error.request_id}` in "
                f"{gate.roots.primary}, then repeat this very call. Do not work around it."
            )
            raise

    def _describe(self) -> Call:
        gate, call, footprint = self._gate, self._call, self._footprint
        concerns = footprint.concerns
        if self._shell:
            # The shell will not write to a read-only file, but `chmod` is how one stops being so.
            concerns = [concern for concern in concerns if concern.code != "read_only_file"]
        judged = gate.edit_call(
            footprint.inside,
            self._view.draft.folders,
            concerns=concerns,
            files=sum(target.kind != "folder" for target in footprint.inside),
            size=sum(len(touch.content or "") for touch in self._touches),
        )
        reads = (target for target in footprint.reads if gate.roots.contains(target.path))
        bars = (footprint.barred, judged.barred, gate.read_call(*reads).barred)
        judged = judged._replace(
            writes=[*footprint.inside, *footprint.beyond],
            reads=footprint.reads,
            protected=[*judged.protected, *footprint.protected_beyond],
            barred=next(filter(None, bars), None),
            input=call.input,
        )
        if self._shell:
            return self._shell.describe(judged)
        if not judged.writes:
            tool = "Read" if judged.reads and call.host != "claude" else call.tool
            return judged._replace(tool=tool, capability=Capability.READ_ONLY)
        tool = call.tool if call.tool in _CLAUDE_EDIT_TOOLS else "Edit"
        return judged._replace(tool=tool, verdict=None if footprint.inside else _LEFT_TO_HOST)

    def _parent_covers(self, decision: Decision) -> bool:
        """Codex shows a patch in a shell command twice, and gives a result only for the second."""
        store, parent = self._gate.store, self._call.payload.get("parent_tool_use_id")
        if not (parent and self._call.host == "codex" and self._call.tool == "apply_patch"):
            return False
        held = host_calls.find(store, self._call.key_for(parent))
        if held is None:
            return False
        host_calls.end(store, held.key, gap="")
        approved = json.loads(held.details)["approved"]
        return decision.behavior == "ask" and set(self._paths()) <= set(approved)

    def _paths(self) -> Iterable[str]:
        return (target.path for target in (*self._footprint.inside, *self._footprint.beyond))

    def hold(self, lock: WorkspaceLock, *, approved: bool) -> None:
        gate, footprint, shell = self._gate, self._footprint, self._shell
        if not (footprint.snapshot or (shell and shell.may_write)):
            return
        settings = gate.settings
        details = {
            "approved": list(self._paths()) if approved else [],
            "trees": footprint.trees,
            "limits": (settings.quota_bytes, settings.retention_days),
            "watch": shell.watch(gate) if shell else None,
        }
        beyond = "it writes outside the workspace" if footprint.beyond else ""
        gap = footprint.gap or (shell.gap if shell else "") or beyond
        programs, session = shell.programs if shell else "", gate.session or self._call.session

        def keep(files: snapshot.Snapshot, gap: str) -> None:
            plan, content = snapshot.encode(files, gate.roots)
            held = OpenCall(self._call.key, session, programs, gap, plan, json.dumps(details))
            with lock:
                host_calls.begin(gate.store, held, content, settings.quota_bytes // 4)

        try:
            keep(footprint.snapshot, gap)
        except ConflictError as error:
            if not shell:
                raise
            # A log that a server keeps writing to would make every retry fail too.
            details["trees"] = []
            keep({}, f"{error.path} was being written to")
