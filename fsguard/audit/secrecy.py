"""Keeps credentials out of reports, which end up in CI logs and in agents' context."""

from __future__ import annotations

import re
from posixpath import basename

HIDDEN = "***"

_VALUE = r"[\w./+~=-]{8,}+"
_SECRETS = (
    # Only a plain word is hidden, so that a command cannot hide by posing as a token.
    rf"(?P<kept>(?:token|secret|passw(?:or)?d|[_-]key|apikey|auth(?:orization)?)\w{{0,20}}+"
    rf"[\"']?(?:\s{{0,4}}[:=]\s{{0,4}}|\s)[\"']?(?:(?:bearer|basic|token)\s)?){_VALUE}"
    r"|(?P<url>://)[^\s/@\"'`$|;]{1,300}+(?=@)"
    r"|\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|pypi-|AKIA)[\w-]{16,}+"
)


def without_secrets(text: str) -> str:
    return re.sub(
        _SECRETS, lambda found: (found["kept"] or found["url"] or "") + HIDDEN, text, flags=re.I
    )


def diff_without_secrets(path: str, diff: str) -> str:
    """In a file of variables any value may be a secret, so only their names are shown."""
    name = basename(path).lower()
    if not (name == ".env" or name.startswith(".env.") or name == "credentials"):
        return without_secrets(diff)
    head, start, hunks = diff.partition("\n@@")
    hunks = re.sub(
        r"(?m)^([-+ ](?:(?:export )?[A-Za-z_]\w{0,39} ?=(?=[^=\n]))?).+", rf"\1{HIDDEN}", hunks
    )
    return head + start + hunks
