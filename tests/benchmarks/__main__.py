"""Runs every benchmark, or those named, and prints one table."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from rich.text import Text

from fsguard.terminal import console, table


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def cells(row):
    ratio = row.seconds / row.peer_seconds
    style = "" if row.must_reach is None else "green" if ratio <= row.must_reach else "red"
    target = (
        "" if row.must_reach is None else f"{row.must_reach:.3g}" + " missed" * (style == "red")
    )
    times = duration(row.seconds), row.peer, duration(row.peer_seconds)
    return row.work, *times, Text(f"{ratio:.3g}", style), target


def main(names):
    found = sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*")
    )
    rows = []
    for name in names or found:
        print(f"timing {name}...", file=sys.stderr)
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as scratch:
            os.environ.update(XDG_STATE_HOME=f"{home}/state", XDG_CONFIG_HOME=f"{home}/config")
            rows += map(cells, import_module(f"tests.benchmarks.bench_{name}").rows(Path(scratch)))
    console().print(table(("Work", "fsguard", "Peer", "Its time", "Ratio", "Target"), rows))


main(sys.argv[1:])
