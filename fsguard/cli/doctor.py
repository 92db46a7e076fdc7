"""`fsguard doctor`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from fsguard.api.checkup import examine
from fsguard.cli.options import add_json, workspace
from fsguard.cli.output import print_json, say


def add_doctor_arguments(parser: ArgumentParser) -> None:
    add_json(parser)


def run_doctor(args: Namespace) -> int:
    """Try out what this machine and the workspace's filesystem can guarantee.

    Exits 1 if anything is missing, and says how to get it.

    Examples:
      fsguard doctor
      fsguard -C /mnt/share/app doctor --json
    """
    checks = list(examine(workspace(args)))
    ok = all(check.ok for check in checks)
    if args.json:
        print_json({"ok": ok, "checks": [check._asdict() for check in checks]})
        return int(not ok)
    for check in checks:
        label = f"{'ok' if check.ok else 'NO':<4}{check.name}"
        for line in filter(None, (*check.detail.split("\n"), check.fix)):
            say(f"{label:<18}{line}")
            label = ""
    return int(not ok)
