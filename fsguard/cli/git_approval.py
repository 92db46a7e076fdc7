"""`fsguard approve --staged` and `--range`: a person approves blobs that git holds."""

from __future__ import annotations

from argparse import Namespace

from fsguard.check import scopes, stores
from fsguard.check.inspection import Inspection
from fsguard.check.verdict import describe, weigh
from fsguard.cli.check import open_repository
from fsguard.cli.gating import require_person
from fsguard.cli.output import print_json, say
from fsguard.editing.diff import unified_diff
from fsguard.errors import ConfigError
from fsguard.git import SUBMODULE, Blob, Change, Git

_MAX_SHOWN_BYTES = 16 << 20


def approve_in_git(args: Namespace) -> int:
    if args.apply:
        raise ConfigError("--apply is for a request's id.", next_step="Leave it out.")
    with open_repository(args) as git:
        scope = scopes.staged(git) if args.range is None else scopes.in_range(git, args.range)
        # Ids are taken before the question, so whatever is staged meanwhile is not approved.
        changes = [change for change, _ in weigh(Inspection(git, scope)).unapproved]
        if changes:
            lines = [f"  {change.path}: {describe(change)}" for change in changes]
            question = [*lines, "Approve exactly these changes?"]
            require_person(question, "".join(_diff(git, change) for change in changes))
            stores.record(git, changes)
    if args.json:
        print_json({"approved": [change.path for change in changes]})
    else:
        say(f"Changes approved: {len(changes):,}" if changes else "No change there needs approval.")
    return 0


def _diff(git: Git, change: Change) -> str:
    return unified_diff(_shown(git, change.old), _shown(git, change.new), change.path)


def _shown(git: Git, blob: Blob | None) -> bytes | None:
    if blob is None:
        return None
    if blob.mode == SUBMODULE:
        return f"Subproject commit {blob.id}\n".encode()
    data = git.read(blob.id, _MAX_SHOWN_BYTES + 1)
    if len(data) > _MAX_SHOWN_BYTES:
        return f"Blob {blob.id}, too large to show (over {_MAX_SHOWN_BYTES >> 20} MiB)\n".encode()
    return data
