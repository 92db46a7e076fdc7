"""Findings as workflow commands, which GitHub Actions shows beside the code."""

from __future__ import annotations

from fsguard.reports.findings import Finding
from fsguard.text import printable

_LEVELS = {"high": "error", "medium": "warning", "low": "notice"}
_LINE_BREAKS = "\r\n"
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(finding: Finding) -> str:
    properties = {
        "file": finding.path,
        "line": str(finding.line or 1),
        "title": f"fsguard: {finding.rule_id}",
    }
    listed = ",".join(
        f"{key}={printable(value, keep=_LINE_BREAKS).translate(_IN_PROPERTY)}"
        for key, value in properties.items()
    )
    message = printable(f"{finding.path}: {finding.text}").translate(_IN_MESSAGE)
    return f"::{_LEVELS[finding.severity]} {listed}::{message}"
