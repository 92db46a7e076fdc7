"""`fsguard trust`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import closing

from fsguard.cli.gating import require_person
from fsguard.cli.options import add_json, workspace
from fsguard.cli.output import print_json, say
from fsguard.fs.roots import Roots
from fsguard.settings.files import SettingsFiles
from fsguard.settings.parsing import decode
from fsguard.store import trust
from fsguard.store.database import Store


def add_trust_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--revoke", action="store_true", help="trust none of them any more")
    add_json(parser)


def run_trust(args: Namespace) -> int:
    """Let the workspace's settings files loosen the gate, for as long as they stay as they are.

    Shows each file, then asks on the terminal.

    Examples:
      fsguard trust
      fsguard trust --revoke
    """
    with closing(Roots(workspace(args))) as roots, closing(Store(roots)) as store:
        if args.revoke:
            trust.distrust_all(store)
            return _report(args, [], "No settings file in the workspace is trusted now.")
        files = SettingsFiles(roots, store, ())
        files.load()
        names = [roots.display(path) for path in files.in_workspace]
        if not names:
            return _report(args, [], "No settings file in the workspace needs trust.")
        shown = "".join(
            f"--- {name}\n" + "".join(f"  {line}\n" for line in _lines(data, name))
            for name, data in zip(names, files.in_workspace.values(), strict=True)
        )
        require_person(f"Let {' and '.join(names)} loosen the gate?", shown)
        # The bytes that were shown, whatever the files hold by now.
        with store.transaction(flush=True):
            for path, data in files.in_workspace.items():
                trust.trust(store, path, data)
    return _report(args, names, f"Trusted {' and '.join(names)}, until the next change.")


def _lines(data: bytes, name: str) -> list[str]:
    return decode(data, name).replace("\r\n", "\n").rstrip("\n").split("\n")


def _report(args: Namespace, trusted: list[str], line: str) -> int:
    if args.json:
        print_json({"trusted": trusted})
    else:
        say(line)
    return 0
