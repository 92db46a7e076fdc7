"""Tables and diffs for people. Importing this costs rich's start-up time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fsguard.text import printable

_DIFF_STYLES = (("+++ ", "bold"), ("--- ", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))
_UNWRAPPED_WIDTH = 100_000


def console(file: IO[str] | None = None) -> Console:
    """A console that reads no markup, and that wraps lines only on a terminal."""
    made = Console(file=file, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _UNWRAPPED_WIDTH
    return made


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    """Plain strings are escaped here; a `Text` is the caller's to escape."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        made.add_column(heading, overflow="fold")
    for row in rows:
        made.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    return made


def coloured_diff(diff: str) -> Text:
    made = Text()
    for line in diff.removesuffix("\n").split("\n"):
        style = next((style for start, style in _DIFF_STYLES if line.startswith(start)), None)
        made.append(printable(line, keep="\t") + "\n", style)
    made.rstrip()
    return made
