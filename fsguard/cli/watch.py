"""`watch`."""

from __future__ import annotations

import signal
import sys
import time
from argparse import ArgumentParser, Namespace

from fsguard.audit.checkout import Checkout
from fsguard.audit.tracking import Drift
from fsguard.audit.watcher import Notice, Watcher
from fsguard.cli.options import workspace
from fsguard.cli.output import warn
from fsguard.reports.formats import print_log_json
from fsguard.reports.table import log_text

_STYLES = {"added": "bold green", "deleted": "bold red"}


def add_watch_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON Lines")
    parser.add_argument(
        "--poll", action="store_true", help="ask for no events, as a network filesystem sends none"
    )


def run_watch(args: Namespace) -> int:
    """Report changes to protected files that did not come through the guard, until stopped.

    Nothing is taken back, since the change may be a person's. Ctrl-C, SIGTERM or SIGHUP
    ends it with exit code 0, after one last look.

    Examples:
      fsguard watch
      fsguard watch --json >> ~/fsguard-watch.jsonl
    """
    with Checkout(workspace(args)) as checkout:
        watcher = Watcher(checkout, poll=args.poll)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup a hang-up is meant to be ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: watcher.stop())
        for event in watcher.run():
            if args.json:
                print_log_json({"time": time.time(), **_record(checkout, event)})
            elif isinstance(event, Notice):
                warn(event.message)
            else:
                _show(checkout, event)
    return 0


def _record(checkout: Checkout, event: Drift | Notice) -> dict[str, object]:
    if isinstance(event, Notice):
        return {key: value for key, value in event._asdict().items() if value is not None}
    return {
        "event": "change",
        "change": event.change,
        "path": checkout.show(event.path),
        "category": event.surface.category,
        "reason": event.surface.reason,
    }


def _show(checkout: Checkout, drift: Drift) -> None:
    parts = (
        (time.strftime("%H:%M:%S"), "dim"),
        (f"{drift.change:<8}", _STYLES.get(drift.change, "bold yellow")),
        (log_text(checkout.show(drift.path)), "bold"),
        (log_text(f"{drift.surface.category}: {drift.surface.reason}"), "dim"),
    )
    if sys.stdout.isatty():
        from rich.text import Text

        from fsguard.terminal import console

        console().print(*(Text(*part) for part in parts), sep="  ", soft_wrap=True)
    else:
        print("  ".join(text for text, _ in parts), flush=True)
