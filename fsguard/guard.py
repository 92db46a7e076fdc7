"""`Guard`: contained, gated and undoable file operations on one workspace."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from fsguard.api.arguments import bad_argument, require_count
from fsguard.api.operations import Operations
from fsguard.api.pipeline import Pipeline, Planner
from fsguard.api.transaction import Transaction
from fsguard.errors import EscapeError
from fsguard.fs.paths import StrPath
from fsguard.gate import Gate
from fsguard.policy.calls import Decision
from fsguard.policy.targets import Target
from fsguard.receipts import Change, Receipt
from fsguard.staging.draft import Draft, Progress
from fsguard.store.journal import OWN_ACTIONS, REDO, UNDO
from fsguard.store.rows import Row

if TYPE_CHECKING:
    from fsguard.api.running import RunResult
    from fsguard.approval.request import Request
    from fsguard.sandbox.changes import Conflicts


class Guard(Operations[Receipt]):
    """Safe to share between threads, and to run in many processes on one workspace.

    `approver(request) -> bool` stands for a person. `durable=False` skips disk flushes only.
    Left out, `mode` and `bypass` come from the settings or the resumed session, and are otherwise
    `acceptEdits` and off. Further options are those of `Gate`.
    """

    def __init__(
        self,
        root: StrPath,
        *,
        mode: str | None = None,
        bypass: bool | None = None,
        approver: Callable[[Request], Any] | None = None,
        durable: bool = True,
        extra_roots: Iterable[StrPath] = (),
        read_roots: Iterable[StrPath] = (),
        session: str | None = None,
        state_dir: StrPath | None = None,
        progress: Progress | None = None,
        **gate_options: Any,
    ) -> None:
        self.gate = Gate(
            root,
            mode=mode,
            bypass=bypass,
            approver=approver,
            extra_roots=extra_roots,
            read_roots=read_roots,
            session=session,
            state_dir=state_dir,
            **gate_options,
        )
        self.root = self.gate.roots.primary
        self._pipeline = Pipeline(self.gate, durable=durable, progress=progress)
        self._ledger = self._pipeline.ledger
        try:
            self._pipeline.settle()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Guard:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Denies open asks, and waits for the calls that other threads are in."""
        self.gate.abort()
        self._pipeline.traffic.close()
        self._ledger.journal.close()
        self.gate.close()

    def transaction(self, action: str = "transaction") -> Transaction:
        """Group operations: all or nothing, one ask, one undo. `action` names it in the history."""
        if not (isinstance(action, str) and action.isidentifier()) or action in OWN_ACTIONS:
            raise bad_argument("action", action, "one word that fsguard does not use itself")
        return Transaction(self._pipeline, action)

    def explain(self, path: StrPath) -> Decision:
        """What the gate would answer to a change of `path`, and why. Changes nothing."""

        def decide(draft: Draft) -> Decision:
            try:
                real, aliases, _ = draft.resolve(path)
                target = Target(real, aliases, "folder" if draft.kind(real) == "folder" else "file")
            except EscapeError as error:
                target = Target(error.leads_to)
            return self.gate.decide(self.gate.edit_call([target], draft.folders))

        return self._look(path, decide)

    def history(self, limit: int | None = None, *, session: str | None = None) -> list[Change]:
        """The retained changes, newest first. A named session sees its own."""
        from fsguard.api import history

        require_count(limit=limit)
        session = self.gate.session if session is None else history.checked_name(session)
        self._pipeline.settle()
        rows = self._ledger.journal.newest(session, limit) if self.gate.store.exists else []
        return list(map(history.describe, rows))

    def diff(self, id: int | str | None = None) -> str:
        """A change, by default the latest, as a git-style diff."""
        from fsguard.api import history

        self._pipeline.settle()
        if id is None:
            row = history.some(self._ledger.journal.newest(self.gate.session, 1), "show")[0]
        else:
            row = history.find(self._ledger, id)
        self._pipeline.admit_reads(row.paths)
        return self._look(".", lambda draft: history.diff(self._ledger, row, draft))

    def undo(
        self,
        id: int | str | None = None,
        *,
        session: str | None = None,
        skip_conflicts: bool = False,
    ) -> Receipt:
        """Take back one change, all of a `session`'s, or else the latest that is in effect.

        If somebody has changed a path since, nothing changes, unless `skip_conflicts` is on.
        """
        from fsguard.api import history

        session = None if session is None else history.checked_name(session)
        return self._invert(
            UNDO, lambda: history.to_undo(self._ledger, id, session), skip_conflicts
        )

    def redo(self, *, skip_conflicts: bool = False) -> Receipt:
        """Take back the latest undo."""
        from fsguard.api import history

        journal, session = self._ledger.journal, self.gate.session
        return self._invert(
            REDO, lambda: history.some(journal.redoable(session), REDO), skip_conflicts
        )

    def run(self, argv: Sequence[str], **options: Any) -> RunResult:
        """Run a command confined, and commit what it wrote as one change. See docs/run.md."""
        from fsguard.api import running

        return running.run(self._pipeline, argv, running.Options(**options))

    def retry(
        self, run_id: str, *, conflicts: Conflicts = "refuse", dry_run: bool = False
    ) -> RunResult:
        """Land a command's kept work. `conflicts` may also be `skip` or `overwrite`."""
        from fsguard.api import running

        return running.retry(self._pipeline, run_id, conflicts, dry_run)

    def land(self, saved: str) -> Receipt:
        """Commit a change that the gate saved with a pending request. It passes the gate again."""
        from fsguard.staging.saved import load, read_action

        return self._change(read_action(saved), lambda draft: load(draft, saved))

    def recover(self) -> list[str]:
        """What recovery has found since the last call of this. Every call runs recovery first."""
        self._pipeline.settle()
        reports, self._pipeline.reports = self._pipeline.reports, []
        return reports

    def gc(self, *, quota_bytes: int | None = None, retention_days: float | None = None) -> int:
        """Drop changes past the limits, by default the settings'. Returns how many."""
        from fsguard.api.upkeep import collect_garbage

        require_count(int | float, quota_bytes=quota_bytes, retention_days=retention_days)
        return collect_garbage(self._pipeline, quota_bytes, retention_days)

    def purge(self, path: StrPath) -> int:
        """Erase every stored copy of a file, or of a folder's files, for good.

        Returns how many changes held one. The workspace itself is not touched.
        """
        from fsguard.api.upkeep import purge

        return self._look(path, lambda draft: purge(self._pipeline, draft, path))

    def _invert(
        self, action: str, choose: Callable[[], list[Row]], skip_conflicts: bool
    ) -> Receipt:
        from fsguard.staging.replay import undo

        def plan(draft: Draft) -> None:
            undo(draft, self._ledger, choose(), skip_conflicts=skip_conflicts)

        return self._change(action, plan)

    def _change(self, action: str, planner: Planner) -> Receipt:
        return self._pipeline.submit(action, planner)

    def _view(self) -> Draft:
        return Draft(self.gate.roots)
