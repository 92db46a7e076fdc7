"""The commands that change files."""

from __future__ import annotations

import os
import stat
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import BinaryIO

from fsguard.cli.guarded import add_guard_arguments, open_guard, report, show_diff
from fsguard.cli.options import typed_path
from fsguard.editing.limits import MAX_BYTES
from fsguard.errors import ConfigError, GuardError
from fsguard.fs.reading import CHUNK_BYTES
from fsguard.guard import Guard


def _add_expect(parser: ArgumentParser) -> None:
    parser.add_argument("--expect", metavar="SHA256", help="refuse unless the file has this hash")


def _add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", help="the file's encoding, if it is not Unicode")


def _standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise ConfigError("Standard input is closed.", next_step="Pipe the content in.")
    return sys.stdin.buffer


def add_write_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path")
    _add_expect(parser)
    add_guard_arguments(parser)


def run_write(args: Namespace) -> int:
    """Create or overwrite a file with standard input, making missing folders.

    Examples:
      echo 'print(1)' | fsguard write src/app.py
      fsguard write data.bin --json < new.bin
    """
    source = _standard_input()
    with (
        open_guard(args) as guard,
        guard.open(typed_path(args, args.path), "wb", expect=args.expect) as file,
    ):
        while chunk := source.read(CHUNK_BYTES):
            file.write(chunk)
    assert file.receipt is not None
    return report(args, file.receipt, "Wrote")


def add_edit_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path")
    parser.add_argument("old", help="the text to find")
    parser.add_argument("new", help="the text to put in its place")
    parser.add_argument("--all", "--replace-all", action="store_true", help="replace every match")
    _add_encoding(parser)
    _add_expect(parser)
    add_guard_arguments(parser)


def run_edit(args: Namespace) -> int:
    """Replace text that occurs once in a file. No other byte changes.

    Examples:
      fsguard edit src/app.py 'retries = 3' 'retries = 5'
      fsguard edit --all Makefile -- -O2 -O3
    """
    path = typed_path(args, args.path)
    with open_guard(args) as guard:
        receipt = guard.edit(
            path, args.old, args.new, args.all, encoding=args.encoding, expect=args.expect
        )
    return report(args, receipt, "Edited")


def add_patch_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show what would change")
    _add_encoding(parser)
    add_guard_arguments(parser)


def run_patch(args: Namespace) -> int:
    """Apply a unified diff, a git diff or a `*** Begin Patch` patch from standard input.

    Its paths are relative to the root. Every file changes, or none does.

    Examples:
      git diff main topic | fsguard patch
      fsguard patch --dry-run < fix.patch
    """
    text = _standard_input().read(MAX_BYTES + 1)
    with open_guard(args) as guard:
        if not args.dry_run:
            return report(args, guard.apply_patch(text, encoding=args.encoding), "Patched")
        preview = guard.transaction()
        preview.apply_patch(text, encoding=args.encoding)
        return show_diff(args, preview.diff())


def add_mv_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source")
    parser.add_argument("destination", help="the new name, or a folder to move it into")
    parser.add_argument("-f", "--overwrite", action="store_true", help="replace a file there")
    add_guard_arguments(parser)


def run_mv(args: Namespace) -> int:
    """Move a file, link or folder, making missing folders.

    Examples:
      fsguard mv old.py pkg/new.py
      fsguard mv notes.md docs/
    """
    source, destination = typed_path(args, args.source), typed_path(args, args.destination)
    with open_guard(args) as guard:
        if destination.endswith("/") or _is_another_folder(guard, destination, source):
            destination = os.path.join(destination, os.path.basename(source.rstrip("/")))
        return report(args, guard.move(source, destination, overwrite=args.overwrite), "Moved")


def _is_another_folder(guard: Guard, path: str, source: str) -> bool:
    with suppress(GuardError):
        found = guard.stat(path)
        itself = os.path.samestat(found, guard.stat(source, follow_symlinks=False))
        return stat.S_ISDIR(found.st_mode) and not itself
    return False


def add_rm_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="path")
    parser.add_argument(
        "-r", "--recursive", action="store_true", help="with all that a folder holds"
    )
    add_guard_arguments(parser)


def run_rm(args: Namespace) -> int:
    """Remove files, links or folders, as one change that `fsguard undo` takes back.

    Examples:
      fsguard rm old.py older.py
      fsguard rm -r build
    """
    with open_guard(args) as guard, guard.transaction("remove") as removal:
        for path in args.paths:
            removal.remove(typed_path(args, path), args.recursive)
    return report(args, removal.receipt, "Removed")
