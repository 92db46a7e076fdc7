"""Options that several commands share, and finding the workspace."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

_ROOT_MARKERS = (".fsguard.toml", ".git")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def natural(text: str) -> int:
    """An argparse type: a whole number, zero or more."""
    if not text.isdecimal() or len(text) > 15:
        raise ValueError(text)
    return int(text)


def find_root(start: str) -> str:
    """The nearest folder upward that has a marker, else `start`."""
    folder = start
    while not any(os.path.lexists(os.path.join(folder, name)) for name in _ROOT_MARKERS):
        if folder == os.path.dirname(folder):
            return start
        folder = os.path.dirname(folder)
    return folder


def workspace(args: Namespace) -> str:
    return find_root(os.getcwd()) if args.root is None else str(args.root)


def typed_path(args: Namespace, path: str) -> str:
    """A path from the command line as the library takes it."""
    if args.root is not None or not path:
        return path
    absolute, prefix = os.path.join(os.getcwd(), path), os.path.join(workspace(args), "")
    return absolute[len(prefix) :].lstrip("/") or "." if absolute.startswith(prefix) else absolute
