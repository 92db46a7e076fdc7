"""The one way through for every change: resolve, decide, answer, commit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import starmap

from fsguard.api.answering import answer
from fsguard.api.proposal import DraftProposal, concerns_of, cost_of, targets_of
from fsguard.api.receipt import receipt_of
from fsguard.api.staleness import stale_read, update_reads
from fsguard.api.traffic import Traffic
from fsguard.errors import EscapeError, GuardError, os_failure
from fsguard.fs.folders import Folders
from fsguard.fs.walker import Resolved
from fsguard.gate import Gate
from fsguard.policy.calls import Call, Decision
from fsguard.policy.targets import Target
from fsguard.receipts import Receipt
from fsguard.settings.merging import Settings
from fsguard.staging.commit import Commit
from fsguard.staging.draft import Draft, Progress
from fsguard.staging.ledger import Ledger
from fsguard.staging.plans import Plan
from fsguard.staging.settling import settle
from fsguard.staging.site import Site
from fsguard.store import retention
from fsguard.store.journal import REDO, UNDO
from fsguard.store.reads import Reads, StoredReads

Planner = Callable[[Draft], object]

# A long-lived guard looks for expired changes once in this many.
_EXPIRY_INTERVAL = 1024


class Pipeline:
    def __init__(self, gate: Gate, *, durable: bool, progress: Progress | None) -> None:
        self.gate = gate
        self._progress = progress
        self.roots = gate.roots
        self.ledger = Ledger(gate.store, gate.roots, gate.session, durable=durable)
        self.reads = Reads() if gate.session is None else StoredReads(gate.store, gate.session)
        self.traffic = Traffic()
        self.reports: list[str] = []
        """What recovery has had to say, since `Guard.recover` last collected it."""
        self._trusts_mark = False
        self._commits = 0

    def submit(self, action: str, planner: Planner | None, draft: Draft | None = None) -> Receipt:
        """Commit what `planner` drafts under the lock, or else a `draft` made earlier."""
        draft = draft or Draft(self.roots, self._progress)
        call = None
        try:
            with self.traffic, draft.folders:
                with self.ledger.lock:
                    self.recover()
                    failure = self._attempt(draft, planner or Draft.recheck)
                    if failure is None and action not in (UNDO, REDO):
                        failure = stale_read(draft, self.reads)
                    if failure is None:
                        call = self._describe(draft, action)
                        decision = self.gate.admit(call)
                        if decision.behavior == "allow":
                            return self._commit(draft, action, call, decision)
                # Nothing is held while a person thinks.
                if failure is not None:
                    self._screen(draft)
                    raise failure
                assert call is not None
                draft.folders.close()
                decision = self._answer(call, decision)
                draft.folders.close()
                with self.ledger.lock:
                    self.recover()
                    draft.recheck()
                    return self._commit(draft, action, call, decision)
        except (OSError, GuardError) as error:
            self.gate.record_result(call, False)
            if isinstance(error, OSError):
                raise self._explained(error, draft) from error
            raise

    def plan(self, draft: Draft, planner: Planner) -> None:
        """Draft some more, with no lock held, for a caller who can look at the result."""
        draft.just_named.clear()
        failure = self._attempt(draft, planner)
        if failure is not None or draft.sources:
            try:
                self._screen(draft)
            except OSError as error:
                raise self._explained(error, draft) from error
        if failure is not None:
            raise failure

    def _attempt(self, draft: Draft, planner: Planner) -> GuardError | None:
        revision = draft.revision
        try:
            planner(draft)
        except OSError as error:
            return self._explained(error, draft)
        except EscapeError as error:
            if draft.revision == revision and self.has_new_roots():
                return self._attempt(draft, planner)
            self.log_escape(error)
            return error
        except GuardError as error:
            return error
        return None

    def _screen(self, draft: Draft) -> None:
        """Whether an edit fits, and how it fails, tell of a file's content: the gate goes first."""
        self.refuse_if_denied(draft, draft.just_named)
        if call := self._guarded_read(draft):
            draft.folders.close()
            self._answer(call, self.gate.admit(call))

    def _guarded_read(self, draft: Draft) -> Call | None:
        """A read of the files whose content the draft has used, unless it is simply allowed."""
        sources, draft.sources = draft.sources, []
        if not sources:
            return None
        call = self.gate.read_call(*starmap(Target, sources))
        return None if self.gate.decide(call).behavior == "allow" else call

    def has_new_roots(self) -> bool:
        """Settings are otherwise read only once a path is resolved, too late for a new root."""
        known = self.roots.all
        self.gate.refresh()
        return self.roots.all is not known

    def log_escape(self, error: EscapeError, *, reading: bool = False) -> None:
        """The walker refuses an escape before the gate sees it, but it is a decision too."""
        gate, target = self.gate, Target(error.leads_to)
        with suppress(GuardError), Folders(self.roots) as folders:
            gate.admit(gate.read_call(target) if reading else gate.edit_call([target], folders))

    def refuse_if_denied(self, draft: Draft, named: Mapping[str, tuple[str, ...]]) -> None:
        targets = [Target(path, aliases) for path, aliases in named.items()]
        if targets:
            call = self.gate.edit_call(targets, draft.folders)
            if self.gate.decide(call).behavior == "deny":
                self.gate.admit(call)

    def _explained(self, error: OSError, draft: Draft) -> GuardError:
        path = self.roots.display(next(reversed(draft.named), self.roots.primary))
        name = error.filename if isinstance(error.filename, str) else ""
        return os_failure(error.errno, path if name in path else f"{path} (at {name})")

    def admit_read(self, resolved: Resolved, kind: str = "file") -> None:
        call = self.gate.read_call(Target(resolved.path, resolved.aliases, kind))
        decision = self.gate.admit(call)
        if decision.behavior != "allow":
            self._answer(call, decision)

    def admit_reads(self, shown: Iterable[str]) -> None:
        """Gate a look at stored content as a read of the paths that it came from."""
        for path in shown:
            self.admit_read(Resolved(self.roots.absolute(path), (), False))

    def _answer(self, call: Call, decision: Decision) -> Decision:
        with self.traffic.aside():
            return answer(self.gate, call, decision)

    def _describe(self, draft: Draft, action: str) -> Call:
        files, size = cost_of(draft)
        call = self.gate.edit_call(
            targets_of(draft),
            draft.folders,
            concerns=concerns_of(draft, self.ledger.journal, self.gate.settings.quota_bytes),
            proposal=DraftProposal(draft, action),
            files=files,
            size=size,
        )
        if read := self._guarded_read(draft):
            return call._replace(reads=read.reads, barred=call.barred or read.barred)
        return call

    def _commit(self, draft: Draft, action: str, call: Call, decision: Decision) -> Receipt:
        ledger, settings = self.ledger, self.gate.settings
        ledger.quota = settings.quota_bytes
        plan = Plan(draft.steps, draft.flips, self.roots.extra, draft.copies)
        record = ledger.begin(action, plan, draft.folders, approved=decision.by_person)
        Commit(Site(ledger, record, draft.folders), draft.cargo).run(self._progress)
        try:
            self.gate.record_result(call, True)
            update_reads(draft, self.reads)
            self._keep_within_limits(settings, record.row.id)
        except (GuardError, OSError):
            pass  # The change has landed, and no failure of housekeeping may say otherwise.
        return receipt_of(draft, record.row)

    def _keep_within_limits(self, settings: Settings, newest: int) -> None:
        store = self.gate.store
        self._commits += 1
        if self.ledger.lock.mark.used > retention.usable(settings.quota_bytes) or (
            self._commits % _EXPIRY_INTERVAL == 1
            and retention.has_expired(self.ledger.journal, settings.retention_days)
        ):
            self.trim(settings.quota_bytes, settings.retention_days, keep=newest)
        if store.is_new:
            store.is_new = False
            self.expire_abandoned()

    def expire_abandoned(self) -> None:
        # One workspace's short retention is no reason to cut another's.
        days = max(self.gate.settings.retention_days, retention.DEFAULT_DAYS)
        retention.expire_abandoned(self.gate.store, days)

    def trim(self, quota: int, days: float, *, keep: int | None = None) -> int:
        lock = self.ledger.lock
        dropped = retention.trim(self.ledger.journal, quota, days, keep=keep)
        lock.set(False, lock.mark.settled, retention.measure(self.gate.store))
        return dropped

    def recover(self) -> None:
        """Settle what a dead process left. The caller holds the lock."""
        # A power cut can lose the mark, but it also ends this process: one full check is enough.
        if self._trusts_mark and not self.ledger.lock.mark.busy:
            return
        if report := settle(self.ledger):
            self.reports.append(report)
        self._trusts_mark = True

    def settle(self) -> None:
        """Wait out or recover a change in progress, so that a reader sees all or none of it."""
        with self.traffic:
            if self._trusts_mark and not self.ledger.lock.may_be_busy():
                return
            if self.gate.store.exists:
                with self.ledger.lock:
                    self.recover()
