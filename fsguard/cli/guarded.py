"""What the commands that use a `Guard` share."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from fsguard.cli.gating import add_gate_arguments, gate_options
from fsguard.cli.options import add_json, workspace
from fsguard.cli.output import print_json, say, warn
from fsguard.guard import Guard
from fsguard.receipts import Receipt
from fsguard.text import listed

_LONG_CHANGE = 2000


def add_guard_arguments(parser: ArgumentParser) -> None:
    add_json(parser)
    add_gate_arguments(parser)


def open_guard(args: Namespace) -> Guard:
    progress = _show_progress if sys.stderr.isatty() else None
    return Guard(workspace(args), progress=progress, **gate_options(args))


def _show_progress(done: int, total: int) -> None:
    if total >= _LONG_CHANGE:
        line = f"{done:,} of {total:,} entries" if done < total else ""
        print(f"\r{line:<40}\r", end="", file=sys.stderr, flush=True)


def report(args: Namespace, receipt: Receipt, verb: str) -> int:
    if args.json:
        print_json(receipt._asdict())
        return 0
    say(f"{verb} {summary(receipt.action, receipt.paths)} (change {receipt.id})")
    if receipt.split_links:
        warn(f"Other hard links to {listed(receipt.split_links)} keep the old content.")
    if receipt.skipped:
        warn(f"Left as it is, for somebody's later work: {listed(receipt.skipped)}.")
    return 0


def summary(action: str, paths: Sequence[str]) -> str:
    if action == "move" and len(paths) == 2:
        return " to ".join(paths)
    return listed(sorted(paths), 3) or "nothing"


def show_diff(args: Namespace, diff: str) -> int:
    if args.json:
        print_json({"diff": diff})
    elif sys.stdout.isatty():
        from fsguard.terminal import coloured_diff, console

        console().print(coloured_diff(diff), soft_wrap=True)
    else:
        # Into a pipe it goes byte for byte, so that it still applies.
        sys.stdout.buffer.write(diff.encode("utf-8", "surrogateescape"))
    return 0
