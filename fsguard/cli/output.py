"""Plain output that every command shares. Tables and colour are in `fsguard.terminal`."""

from __future__ import annotations

import sys

from fsguard.errors import GuardError
from fsguard.text import printable


def print_json(value: object) -> None:
    import json

    print(json.dumps(value), flush=True)


def say(line: str) -> None:
    print(printable(line))


def warn(line: str) -> None:
    print(f"fsguard: {printable(line)}", file=sys.stderr)


def report_error(error: GuardError, *, as_json: bool) -> None:
    if as_json:
        print_json(error.as_dict())
        return
    # Indented, so that a line break in a file name cannot pass for a line of our own.
    lines = [*error.message.split("\n"), *filter(None, [error.next_step])]
    print("fsguard:", "\n  | ".join(printable(line, "\t") for line in lines), file=sys.stderr)
