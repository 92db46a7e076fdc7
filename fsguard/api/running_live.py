"""A command that writes at once, and what it added among the protected paths."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fsguard.api.pipeline import Pipeline
from fsguard.errors import ApprovalRequiredError, ConfigError, GuardError, os_failure
from fsguard.fs.folders import Folders
from fsguard.fs.paths import ancestors
from fsguard.gate import Gate
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import is_protected
from fsguard.receipts import Receipt
from fsguard.sandbox.live import Guarded
from fsguard.staging.commit import Commit
from fsguard.staging.draft import Draft
from fsguard.staging.plans import Plan
from fsguard.staging.replay import undo
from fsguard.staging.site import Site
from fsguard.store.journal import UNDO
from fsguard.store.location import state_home
from fsguard.store.rows import Row

SET_ASIDE = "set aside"

# The gate's steps up to this one are those that no mode or allow rule can get past.
_LAST_IMMUNE_STEP = 5
# The first may have to remove a broken settings file, before the second can apply the rules.
_PASSES = 2


def survey(gate: Gate, folders: Folders, tops: Sequence[str]) -> Guarded:
    return Guarded(folders, tops, partial(_needing_a_person, gate))


def submit_additions(pipeline: Pipeline, guarded: Guarded) -> Receipt | None:
    """Move them into the store, then ask for them back."""
    rows: list[Row] = []
    try:
        while len(rows) < _PASSES and (row := _set_aside(pipeline, guarded)):
            rows.insert(0, row)
    except (GuardError, OSError) as error:
        failure = error if isinstance(error, GuardError) else os_failure(error.errno, "A name")
        failure.message += " Protected files that the command added may still be in the workspace."
        failure.next_step = "Look for them with `fsguard audit`."
        raise failure from error.__cause__
    if not rows:
        return None

    def restore(draft: Draft) -> None:
        undo(draft, pipeline.ledger, rows, skip_conflicts=False)

    try:
        return pipeline.submit(UNDO, restore)
    except GuardError as error:
        error.message += f" It was moved into the store, by change {rows[-1].id}."
        if isinstance(error, ApprovalRequiredError):
            error.next_step = f"Ask a person to run `fsguard approve {error.request_id} --apply`."
        raise


def _set_aside(pipeline: Pipeline, guarded: Guarded) -> Row | None:
    """Not gated: it only takes back what nobody has approved."""
    draft, ledger = Draft(pipeline.roots), pipeline.ledger
    with draft.folders, ledger.lock:
        pipeline.recover()
        guarded.set_aside(draft)
        if not draft.steps:
            return None
        record = ledger.begin(SET_ASIDE, Plan(draft.steps, (), pipeline.roots.extra), draft.folders)
        Commit(Site(ledger, record, draft.folders), draft.cargo).run()
        return record.row


def _needing_a_person(gate: Gate, targets: Sequence[Target], folders: Folders) -> list[Target]:
    """Most folders hold none, which one call settles."""
    if not targets:
        return []
    try:
        step = gate.decide(gate.edit_call(targets, folders, files=0)).step
    except ConfigError:
        return [t for t in targets if is_protected(gate.protection.surface(t, folders))]
    if step > _LAST_IMMUNE_STEP:
        return []
    if len(targets) == 1:
        # The gate bars a folder for holding the state, but pinning it is enough here.
        above_state = {*ancestors(gate.store.home), *ancestors(state_home())}
        return [target for target in targets if target.path not in above_state]
    halves = targets[: len(targets) // 2], targets[len(targets) // 2 :]
    return [target for half in halves for target in _needing_a_person(gate, half, folders)]
