"""`fsguard check`."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from fsguard.check import scopes
from fsguard.check.inspection import Inspection
from fsguard.check.verdict import (
    Verdict,
    approvers,
    findings_of,
    has_store,
    warns_by_default,
    weigh,
)
from fsguard.errors import ConfigError
from fsguard.git import Git, decode_path
from fsguard.reports.findings import Finding, Severity
from fsguard.reports.formats import add_format_arguments, chosen_format, print_report
from fsguard.text import listed

if TYPE_CHECKING:
    from fsguard.check.github import PullRequest

_NO_STORE = (
    "This system keeps no approvals. If the change is your own, give git --no-verify once, "
    "and have it approved in review."
)


def add_check_arguments(parser: ArgumentParser) -> None:
    what = parser.add_argument_group("what to check (default: the index)")
    one = what.add_mutually_exclusive_group()
    one.add_argument("--staged", action="store_true", help="the index, whatever pre-commit says")
    one.add_argument("--range", metavar="A...B", help="what B changes since it parted from A")
    one.add_argument("--pre-push", metavar="REMOTE", help="the refs that git lists on stdin")
    one.add_argument(
        "--pull-request", action="store_true", help="this GitHub Actions job's pull request"
    )
    what.add_argument("--all", action="store_true", help="list every protected file, and exit 0")
    parser.add_argument("--warn", action="store_true", help="report, but exit 0")
    parser.add_argument("--quiet", action="store_true", help="print no summary when all is well")
    add_format_arguments(parser)


def run_check(args: Namespace) -> int:
    """Exit 1 if git holds a change to a protected path that no person has approved.

    A change passes if it was approved through the guard or with `fsguard approve --staged`, or
    if it comes from the upstream branch. Exits 2 or 6 if there can be no verdict.

    Examples:
      fsguard check
      fsguard check --range origin/main...HEAD --sarif
      fsguard check --all
    """
    form = chosen_format(args)
    request = None
    if args.pull_request:
        from fsguard.check.github import pull_request

        request = pull_request(os.environ)
    with open_repository(args) as git:
        inspections = [Inspection(git, scope) for scope in _scopes(git, args, request)]
        return _list(inspections, form) if args.all else _check(inspections, form, args, request)


def open_repository(args: Namespace) -> Git:
    return Git(os.curdir if args.root is None else args.root)


def _scopes(git: Git, args: Namespace, request: PullRequest | None) -> list[scopes.Scope]:
    if request:
        return [scopes.in_range(git, f"{request.base}...{request.head}")]
    if args.range is not None:
        return [scopes.in_range(git, args.range)]
    if args.pre_push is None:
        return [scopes.staged(git)] if args.staged else scopes.of_hook(git, os.environ)
    if sys.stdin is None or sys.stdin.isatty():
        raise ConfigError("--pre-push reads git's list of refs.", next_step="Call it from a hook.")
    return scopes.of_push(git, args.pre_push, decode_path(sys.stdin.buffer.read()))


def _list(inspections: list[Inspection], form: str) -> int:
    findings = [
        finding._replace(message=finding.detail, detail="")
        for one in inspections
        for finding in findings_of(one, one.files(), Severity.LOW, anchored=form == "sarif")
    ]
    print_report(findings, form, command="check", summary=[f"Protected files: {len(findings):,}"])
    return 0


def _check(
    inspections: list[Inspection], form: str, args: Namespace, request: PullRequest | None
) -> int:
    findings: list[Finding] = []
    passed: dict[str, str] = {}
    advice: list[str] = []
    for inspection in inspections:
        verdict = weigh(inspection)
        if verdict.unapproved and request:
            verdict = _after_review(verdict, request, approvers(inspection), advice)
        elif verdict.unapproved:
            advice += _how_to_approve(inspection, verdict)
        passed |= verdict.passed
        warn = args.warn or (verdict.unapproved and _warns(inspection, advice))
        severity = Severity.MEDIUM if warn else Severity.HIGH
        findings += findings_of(inspection, verdict.unapproved, severity, anchored=form == "sarif")
    failed = any(finding.severity is Severity.HIGH for finding in findings)
    summary = [_counts(len(findings), len(passed), failed), *dict.fromkeys(advice)]
    extra = {"failed": failed, "passed": passed, "advice": summary[1:]}
    shown = summary if findings or not args.quiet else ()
    print_report(findings, form, command="check", summary=shown, extra=extra)
    return int(failed)


def _counts(unapproved: int, passed: int, failed: bool) -> str:
    if not (unapproved or passed):
        return "No protected changes."
    counts = f"Protected changes: {unapproved:,} unapproved, {passed:,} approved or from upstream."
    return counts + " This is only a warning." * bool(unapproved and not failed)


def _warns(inspection: Inspection, advice: list[str]) -> bool:
    """Settings relax a commit or a push, and never a range, which is what CI checks."""
    warn, untrusted = warns_by_default(inspection) if inspection.scope.local else (False, [])
    if untrusted and not warn and has_store():
        advice.append(
            f"check.warn in {listed(untrusted)} counts once a person runs `fsguard trust`."
        )
    return warn


def _how_to_approve(inspection: Inspection, verdict: Verdict) -> list[str]:
    if not has_store():
        return [_NO_STORE]
    advice = []
    if doubted := [path for (path, _, _), _ in verdict.unapproved if path in verdict.doubted]:
        advice.append(f"What was approved for {listed(doubted)} does not cover this change.")
    # `git commit -a` and `git commit PATH` stage into a lock file, which goes when this fails.
    first = (
        "`git add` them, then " if os.environ.get("GIT_INDEX_FILE", "").endswith(".lock") else ""
    )
    command = f"fsguard approve {inspection.scope.as_option}"
    return [*advice, f"To let them through, a person can {first}run `{command}`."]


def _after_review(
    verdict: Verdict, request: PullRequest, names: list[str], advice: list[str]
) -> Verdict:
    if reviewers := request.approved_by(names):
        advice.append(f"{listed(reviewers)} approved {request.head[:12]}.")
        reviewed = {change.path: "review" for change, _ in verdict.unapproved}
        return Verdict([], verdict.passed | reviewed)
    if names:
        advice.append(
            f"This passes once one of these approves {request.head[:12]}: {listed(names)}"
        )
    else:
        advice.append("Nobody can approve: the base branch's .fsguard.toml has no check.approvers.")
    return verdict
