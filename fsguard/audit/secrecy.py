"""Keeps credentials out of reports, which end up in CI logs and in agents' context."""

from __future__ import annotations

import re
from posixpath import basename

HIDDEN = "***"

_NAME = r"(?:token|secret|passw(?:or)?d|[_-]key|apikey|_auth)"
_SECRETS = (
    rf"(?P<kept>{_NAME}[\"']?[ \t]{{0,4}}[:=][ \t]{{0,4}}[\"']?|\bbearer |authorization: basic "
    rf"|--[a-z-]{{0,20}}{_NAME}(?: |\", ?\"))"
    # Only a plain word is hidden, so that no command or script can hide by posing as a token.
    r"(?![./~])[\w./+~=-]{8,}+"
    r"|(?P<url>://)[^\s/@\"'`$|;]{1,300}+(?=@)"
    r"|\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|pypi-|AKIA)[\w-]{16,}+"
)
_VARIABLE = r"(\n[-+ ](?:(?:export )?[A-Za-z_]\w{0,39} ?=(?=[^=\n]))?).+"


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
    return head + start + re.sub(_VARIABLE, rf"\1{HIDDEN}", hunks)
