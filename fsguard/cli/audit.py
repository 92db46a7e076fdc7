"""`audit` and `baseline`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import TYPE_CHECKING

from fsguard.audit import presenting
from fsguard.audit.checkout import Checkout
from fsguard.audit.inspection import Inspection
from fsguard.audit.scan import Scan
from fsguard.cli.gating import add_gate_arguments, require_person
from fsguard.cli.options import add_json, typed_path, workspace
from fsguard.cli.output import print_json, say, warn
from fsguard.errors import GuardError, StoreError
from fsguard.reports.findings import Finding, Severity
from fsguard.reports.formats import add_format_arguments, chosen_format, print_report
from fsguard.store.baseline import read_mark

if TYPE_CHECKING:
    from fsguard.audit.baseline import Baseline

_INCONCLUSIVE = 6


def add_audit_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on",
        choices=list(map(str, Severity)),
        default="high",
        help="the least severity that makes it exit 1 (default: high)",
    )
    parser.add_argument("--all", action="store_true", help="list every path of each category")
    parser.add_argument(
        "--restore", nargs="+", metavar="PATH", help="put drifted files back as they were"
    )
    add_format_arguments(parser)
    add_gate_arguments(parser)


def run_audit(args: Namespace) -> int:
    """Show what in this checkout can run code or steer an agent. Nothing in it is run.

    Once there is a baseline, drift from it is a high finding, with a diff. Exits 1 on a
    finding that reaches --fail-on, and 6 if there is none but something could not be read.

    Examples:
      fsguard -C ~/downloads/some-repo audit
      fsguard audit --fail-on medium --sarif > audit.sarif
      fsguard audit --restore .claude/settings.json
    """
    form = chosen_format(args)
    with Checkout(workspace(args)) as checkout:
        scan = Scan(checkout)
        if args.restore:
            return _restore(args, scan)
        findings = Inspection(scan).findings()
        has_baseline = read_mark(checkout.store) is not None
        if has_baseline:
            findings += _drift_findings(scan)
        findings = presenting.worst_first([*findings, *presenting.gap_findings(scan)])
        try:
            scan.tell_guards()
        except StoreError as error:
            warn(f"Guards will not learn of the deeper pointers. {error}")
        items = presenting.surfaces(scan)
        summary = [
            *presenting.surface_lines(checkout, items, everything=args.all),
            *[""] * bool(items),
            *_verdict(findings, scan, has_baseline),
        ]
        extra = {
            "surfaces": [presenting.surface_record(checkout, item) for item in items],
            "baseline": has_baseline,
            "complete": not scan.unreadable,
        }
        print_report(findings, form, command="audit", summary=summary, extra=extra)
    if any(f.severity.reaches(args.fail_on) and f.category != "unreadable" for f in findings):
        return 1
    return _INCONCLUSIVE if scan.unreadable else 0


def _drift_findings(scan: Scan) -> list[Finding]:
    baseline = _baseline(scan)
    findings = [presenting.drift_finding(scan.checkout, drift) for drift in baseline.drift()]
    for error in baseline.git_failures[:1]:
        warn(f"Pulled content cannot be told from drift. {error}")
    return findings


def _verdict(findings: list[Finding], scan: Scan, has_baseline: bool) -> list[str]:
    counts = Counter(finding.severity for finding in findings)
    tally = ", ".join(f"{count:,} {severity}" for severity, count in counts.items())
    lines = [f"Findings: {tally or 'none'}."]
    if any(finding.rule == "drift" for finding in findings):
        lines.append(
            "Put drift back with `fsguard audit --restore PATH`, "
            "or keep it with `fsguard baseline --adopt PATH`."
        )
    elif has_baseline and not scan.unreadable:
        lines.append("Nothing has drifted from the baseline.")
    if scan.unreadable:
        lines.append("The audit is incomplete: not everything could be read.")
    return lines


def _restore(args: Namespace, scan: Scan) -> int:
    from fsguard.audit.restoring import restore, select
    from fsguard.cli.guarded import open_guard, report

    checkout = scan.checkout
    drifts = _existing_baseline(scan).drift()
    chosen = select(checkout, drifts, [typed_path(args, path) for path in args.restore])
    scan.tell_guards()
    with open_guard(args) as guard:
        return report(args, restore(checkout, guard, chosen, drifts), "Restored")


def add_baseline_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--adopt", nargs="+", metavar="PATH", help="take in the drift of these paths alone"
    )
    add_json(parser)


def run_baseline(args: Namespace) -> int:
    """Record the protected files, so that `fsguard audit` shows any drift from them.

    Approved changes and pulled content move the baseline by themselves. Taking in any
    other change needs a person at a terminal, who is shown its diff first.

    Examples:
      fsguard baseline
      fsguard baseline --adopt CLAUDE.md
    """
    with Checkout(workspace(args)) as checkout:
        scan = Scan(checkout)
        adopted: list[str] = []
        if args.adopt or read_mark(checkout.store):
            baseline = _existing_baseline(scan)
            adopted = _adopt(args, baseline)
        else:
            baseline = _baseline(scan)
            baseline.record()
        scan.tell_guards()
    if args.json:
        print_json({"files": baseline.files, "adopted": adopted})
    else:
        changes = f", with {_counted(len(adopted), 'change')} adopted" * bool(adopted)
        say(f"The baseline holds {_counted(baseline.files, 'protected file')}{changes}.")
    return 0


def _adopt(args: Namespace, baseline: Baseline) -> list[str]:
    from fsguard.audit.restoring import select

    checkout = baseline.scan.checkout
    drifts = baseline.drift()
    if args.adopt:
        drifts = select(checkout, drifts, [typed_path(args, path) for path in args.adopt])
    else:
        baseline.scan.require_whole()
    if drifts:
        question = f"Take {_counted(len(drifts), 'change')} into the baseline?"
        require_person(question, presenting.full_diff(checkout, drifts))
        baseline.adopt(drifts)
    return [checkout.show(drift.path) for drift in drifts]


def _baseline(scan: Scan) -> Baseline:
    from fsguard.audit.baseline import Baseline

    return Baseline(scan)


def _existing_baseline(scan: Scan) -> Baseline:
    if read_mark(scan.checkout.store) is None:
        raise GuardError(
            "This workspace has no baseline.",
            code="no_baseline",
            next_step="Record one with `fsguard baseline`.",
        )
    return _baseline(scan)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
