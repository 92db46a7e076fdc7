"""Sorts a scope's protected changes into those that are accounted for, and the rest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from fsguard.check.inspection import Flagged, Inspection
from fsguard.check.scopes import Scope
from fsguard.check.settings import SettingsFile
from fsguard.check.upstream import Upstream, before_rebasing
from fsguard.git import LINK, SUBMODULE, Blob, Change, Git, GitError
from fsguard.reports.findings import Finding, Severity

if TYPE_CHECKING:
    from fsguard.check.approvals import Approval

_NOUNS = {LINK: "link", SUBMODULE: "submodule"}


class Verdict(NamedTuple):
    unapproved: list[Flagged]
    passed: dict[str, str]
    """Why each of the other protected paths passes: `approved`, `upstream` or `review`."""

    doubted: frozenset[str] = frozenset()
    """Unapproved paths that have approvals, though none that lead to this content."""


def has_store() -> bool:
    return find_spec("fcntl") is not None


def weigh(inspection: Inspection) -> Verdict:
    git, scope, flagged = inspection.git, inspection.scope, inspection.changes()
    changes = [change for change, _ in flagged]
    upstream = Upstream(git, scope.base, [change.path for change in changes if scope.local])
    passed: dict[str, str] = {}
    unmerged: dict[str, list[bytes]] = {}
    for change in changes:
        path, old, new = change
        if new in upstream.versions(path):
            passed[path] = "upstream"
            continue
        unmerged[path] = list(upstream.unmerged(change))
        if new and any(Blob(new.mode, git.id_of(ours)) == old for ours in unmerged[path]):
            passed[path] = "upstream"
    doubted: frozenset[str] = frozenset()
    if len(passed) < len(changes) and has_store():
        from fsguard.check import approvals, stores

        if given := stores.approvals_for(git, [change.path for change in changes]):
            forked = _at_fork(git, scope)
            claims = [
                approvals.Claim(
                    change,
                    upstream.versions(change.path) + forked.get(change.path, []),
                    unmerged.get(change.path, ()),
                )
                for change in changes
            ]
            paths = approvals.approved(git, scope.base, claims, given)
            passed = dict.fromkeys(paths, "approved") | passed
            doubted = frozenset(approval.path for approval in given)
            left = [one for one in changes if one.path in doubted and one.path not in passed]
            if scope.base and left:
                passed |= dict.fromkeys(_rebased(git, scope.base, left, given), "approved")
    return Verdict([one for one in flagged if one.change.path not in passed], passed, doubted)


def _rebased(git: Git, base: str, changes: list[Change], given: list[Approval]) -> Iterator[str]:
    """The paths whose change was approved on an earlier version, and not taken back since."""
    from fsguard.check.approvals import Claim, approved

    backwards = [Claim(Change(path, new, old)) for path, old, new in changes]
    taken_back = approved(git, None, backwards, given)
    for change in before_rebasing(git, base, [c for c in changes if c.path not in taken_back]):
        # Content that git has never held was never committed, so nothing was rebased.
        with suppress(GitError):
            yield from approved(git, base, [Claim(change)], given)


def _at_fork(git: Git, scope: Scope) -> dict[str, list[Blob | None]]:
    """An amended or rebased commit was approved from where the branches part."""
    if not (scope.base and scope.fork) or scope.fork == scope.base:
        return {}
    return {path: [old] for path, old, _ in git.changes(scope.fork, scope.base)}


def warns_by_default(inspection: Inspection) -> tuple[bool, list[str]]:
    """Whether the settings turn `--warn` on, and the files that would if they were trusted."""
    files = [*inspection.machine_settings, *inspection.base_settings]
    files = [f for f in files if f.folder == inspection.top and "check.warn" in f.layer.values]
    if not files:
        return False, []
    from fsguard.settings.merging import merge

    layers = [file.layer._replace(trusted=_is_trusted(inspection.git, file)) for file in files]
    untrusted = [str(one.file) for one in layers if one.values["check.warn"] and not one.trusted]
    return merge(layers).check_warn, untrusted


def _is_trusted(git: Git, file: SettingsFile) -> bool:
    if file.layer.source in ("policy", "user"):
        return True
    if not has_store():
        return False
    from fsguard.check.stores import is_trusted

    spellings = {file.content, file.content.replace(b"\n", b"\r\n")}
    return any(is_trusted(git, str(file.layer.file), content) for content in spellings)


def approvers(inspection: Inspection) -> list[str]:
    """Whom the base revision lists. The change itself has no say."""
    return [
        name
        for folder, layer, _ in inspection.base_settings
        if folder == inspection.top and layer.source == "project"
        for name in layer.values.get("check.approvers", ())
    ]


def describe(change: Change) -> str:
    _, old, new = change
    was, now = (_NOUNS.get(blob.mode, "file") if blob else "" for blob in (old, new))
    if not (old and new):
        return f"{(now or was).capitalize()} {'added' if new else 'deleted'}."
    if was != now:
        return f"{was.capitalize()} turned into a {now}."
    if old.mode == new.mode:
        return f"{now.capitalize()} changed."
    return f"Mode{'' if old.id == new.id else ' and content'} changed, {old.mode} to {new.mode}."


def findings_of(
    inspection: Inspection, flagged: Iterable[Flagged], severity: Severity, *, anchored: bool
) -> list[Finding]:
    """An anchor costs a look at every path, so only a format that needs one asks for it."""

    def finding(change: Change, category: str, reason: str) -> Finding:
        shown = change.new is not None and change.new.mode not in _NOUNS
        anchor = inspection.anchor if anchored and not shown else ""
        return Finding(
            change.path, category, severity, describe(change), detail=reason, anchor=anchor
        )

    return [finding(change, surface.category, surface.reason) for change, surface in flagged]
