"""Findings as SARIF 2.1.0, with every property that GitHub's code scanning requires."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from urllib.parse import quote

from fsguard.reports.findings import Finding, Severity
from fsguard.text import printable

_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
_SCORES = {"high": "8.0", "medium": "5.0", "low": "2.0"}


def sarif_log(findings: Sequence[Finding], command: str) -> dict[str, object]:
    worst: dict[str, Severity] = {}
    seen: Counter[str] = Counter()
    results = []
    for finding in findings:
        if finding.severity.reaches(worst.get(finding.rule_id, Severity.LOW)):
            worst[finding.rule_id] = finding.severity
        identity = sha256(os.fsencode(f"{finding.rule_id}\0{finding.path}")).hexdigest()[:16]
        seen[identity] += 1
        results.append(_result(finding, f"{identity}:{seen[identity]}"))
    rules = [_rule(rule, severity, command) for rule, severity in worst.items()]
    driver = {"name": "fsguard", "semanticVersion": version("fsguard"), "rules": rules}
    run = {
        "tool": {"driver": driver},
        "automationDetails": {"id": f"fsguard-{command}/"},
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _rule(rule: str, severity: Severity, command: str) -> dict[str, object]:
    return {
        "id": rule,
        "shortDescription": {"text": f"fsguard {command}: {rule}"},
        "fullDescription": {"text": f"A file that can run code or steer a coding agent ({rule})."},
        "help": {"text": f"Have a person review it. `fsguard {command} --help` says more."},
        "defaultConfiguration": {"level": _LEVELS[severity]},
        "properties": {"tags": ["security"], "security-severity": _SCORES[severity]},
    }


def _result(finding: Finding, fingerprint: str) -> dict[str, object]:
    line = 1 if finding.anchor else finding.line or 1
    location = {
        "artifactLocation": {"uri": quote(os.fsencode(finding.anchor or finding.path))},
        "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2},
    }
    return {
        "ruleId": finding.rule_id,
        "level": _LEVELS[finding.severity],
        "message": {"text": _literal(f"{finding.path}: {finding.text}")},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }


def _literal(text: str) -> str:
    """In a SARIF message, `[text](uri)` is a link and `{0}` a placeholder."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)).replace("{", "{{").replace("}", "}}")
