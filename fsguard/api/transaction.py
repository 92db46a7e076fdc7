"""Several operations that land together or not at all."""

from __future__ import annotations

from fsguard.api.operations import Operations
from fsguard.api.pipeline import Pipeline, Planner
from fsguard.errors import GuardError
from fsguard.receipts import Receipt
from fsguard.staging.draft import Draft
from fsguard.staging.steps import main_paths


class Transaction(Operations[None]):
    """Each call sees the ones before it. The workspace changes only when the `with` block ends.

    No lock is held meanwhile: if somebody changes a file that it relies on, that is a conflict.
    """

    def __init__(self, pipeline: Pipeline, action: str = "transaction") -> None:
        self._pipeline = pipeline
        self._action = action
        self._draft: Draft | None = Draft(pipeline.roots)
        self._receipt: Receipt | None = None
        self._scopes = pipeline.gate.carry_scopes()

    @property
    def receipt(self) -> Receipt:
        if self._receipt is None:
            raise GuardError(
                "This transaction has not landed.",
                code="not_committed",
                next_step="Read its receipt after the `with` block.",
            )
        return self._receipt

    def __enter__(self) -> Transaction:
        self._pipeline.settle()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                with self._scopes.in_force():
                    self._receipt = self._pipeline.submit(self._action, None, self._view())
        finally:
            self._draft = None

    def diff(self) -> str:
        """What would change so far."""
        from fsguard.staging.showing import show_steps

        def show(draft: Draft) -> str:
            self._pipeline.admit_reads(main_paths(draft.steps))
            return show_steps(draft.steps, draft.roots)

        return self._look(".", show)

    def _view(self) -> Draft:
        if self._draft is None:
            raise GuardError(
                "This transaction has ended, or one of its operations failed halfway.",
                code="transaction_over",
                next_step="Start a new one.",
            )
        return self._draft

    def _change(self, action: str, planner: Planner) -> None:
        draft = self._view()
        revision, named = draft.revision, len(draft.named)
        try:
            with self._pipeline.traffic, draft.folders:
                self._pipeline.plan(draft, planner)
            self._scopes.note()
        except BaseException:
            # A caller may go on after an operation that did nothing, but not after half of one.
            if draft.revision != revision:
                self._draft = None
            while len(draft.named) > named:
                draft.named.popitem()
            raise
