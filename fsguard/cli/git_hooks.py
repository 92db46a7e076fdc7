"""`fsguard install git` and `fsguard uninstall git`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable

from fsguard.check import hooks
from fsguard.cli.check import open_repository
from fsguard.cli.output import print_json, say
from fsguard.errors import os_failure
from fsguard.git import Git


def install_git_hooks(args: Namespace) -> int:
    kept = _apply(hooks.install, args)
    if args.json:
        print_json({"installed": hooks.HOOKS, "kept": kept})
        return 0
    say(f"`fsguard check` now runs as {', '.join(hooks.HOOKS)}.")
    for path in kept:
        say(f"Your own hook runs first, as {path}.")
    return 0


def uninstall_git_hooks(args: Namespace) -> int:
    removed = _apply(hooks.uninstall, args)
    if args.json:
        print_json({"removed": removed})
    else:
        say(f"Removed fsguard from {', '.join(removed)}." if removed else "It was not installed.")
    return 0


def _apply(action: Callable[[Git], list[str]], args: Namespace) -> list[str]:
    with open_repository(args) as git:
        try:
            return action(git)
        except OSError as error:
            raise os_failure(error.errno, str(error.filename or git.top)) from error
