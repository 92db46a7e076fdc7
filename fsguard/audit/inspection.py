"""Reads what a scan has found, and says what in it deserves a look."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Sequence
from functools import partial
from posixpath import basename

from fsguard.audit.checks import files, git
from fsguard.audit.checks.files import Check
from fsguard.audit.checks.flags import HIGH, LOW, MEDIUM, Flag
from fsguard.audit.naming import IN_GIT_DIR, Item
from fsguard.audit.quoting import findings_of
from fsguard.audit.scan import Scan
from fsguard.audit.walk import note_unreadable
from fsguard.errors import GuardError
from fsguard.fs.paths import is_within, join, parent_of
from fsguard.fs.reading import read_file
from fsguard.protection.documents import as_text
from fsguard.protection.git_layout import HOOK_NAMES
from fsguard.protection.pointers import MAX_HOLDER_BYTES, Kind, Pointer
from fsguard.reports.findings import Finding

_INSTALLED = ("/node_modules/", "/site-packages/", "/dist-packages/")

# `fsguard install git` and pre-commit give a hook that they find such an ending, and run it.
_CHAINED = r"(?:\.before-fsguard|\.legacy)+$"

# ELF and Mach-O: a hook may be a compiled program, of any size, with no text to check.
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")

_NESTED = Flag("nested-repository", LOW, "A repository with its own hooks and config.")
_HIDDEN = Flag("hidden-git-dir", MEDIUM, "A git directory under another name. It runs nothing yet.")
_HIDDEN_AND_LIVE = Flag(
    "hidden-git-dir", HIGH, "A git directory under another name, which git obeys when run in it."
)


class Inspection:
    def __init__(self, scan: Scan) -> None:
        self._scan, self._checkout = scan, scan.checkout
        pointers = scan.pointed.pointers
        self._hook_folders = {join(git_dir, "hooks") for git_dir in scan.names.git_dirs} | {
            pointer.target for pointer in pointers if pointer.kind is Kind.HOOKS
        }

    def findings(self) -> list[Finding]:
        found = [finding for item in self._scan.items() for finding in self._of_item(item)]
        for pointer in self._scan.pointed.pointers:
            if self._checkout.holds(pointer.holder) and not self._checkout.holds(pointer.target):
                found += self._placed(pointer.holder, "pointer", [*self._outside_flags(pointer)])
        return [*found, *self._of_git_dirs(found)]

    def _of_item(self, item: Item) -> list[Finding]:
        path, category = item.path, item.surface.category
        try:
            status = self._checkout.fresh_folders().status(path)
            if status is None or item.kind == "link":
                return []
            flags = list(self._status_flags(path, status))
            checks = dict.fromkeys(
                self._checks(item, status) if stat.S_ISREG(status.st_mode) else ()
            )
            text = self._text(path, status) if checks else ""
        except OSError as error:
            note_unreadable(self._scan.unreadable, path, error)
            return []
        flags += (flag for check in checks for flag in check(text))
        return self._placed(path, category, flags, text)

    def _text(self, path: str, status: os.stat_result) -> str:
        too_large = status.st_size > MAX_HOLDER_BYTES
        try:
            data = read_file(self._checkout.folders, path, 4 if too_large else status.st_size)
        except GuardError as error:
            raise OSError(0, "It was replaced while it was read") from error
        if too_large and data not in _PROGRAM_STARTS:
            raise OSError(0, f"It is past the limit of {MAX_HOLDER_BYTES >> 20} MiB")
        return "\0" if too_large else as_text(data)

    def _checks(self, item: Item, status: os.stat_result) -> Iterator[Check]:
        names, ways = self._scan.names, self._scan.reached.get(item.path, ())
        for path in dict.fromkeys((item.path, *(way.alias for way in ways))):
            folder, name = parent_of(path), basename(path).lower()
            if folder in names.git_dirs and name in ("config", "config.worktree"):
                yield git.config_flags
            elif re.sub(_CHAINED, "", name) in HOOK_NAMES and self._runs_hooks(folder, status):
                yield partial(files.hook_flags, in_husky=folder.endswith("/.husky/_"))
            else:
                yield from files.checks_by_name(path, names.catalogue)
        for way in ways:
            yield from files.checks_by_pointer(way.pointer.kind)

    def _runs_hooks(self, folder: str, status: os.stat_result) -> bool:
        # Husky's stubs hand the script of the same name, one folder up, to a shell.
        by_husky = folder.endswith("/.husky") and f"{folder}/_" in self._hook_folders
        return by_husky or (folder in self._hook_folders and bool(status.st_mode & 0o111))

    def _status_flags(self, path: str, status: os.stat_result) -> Iterator[Flag]:
        if not stat.S_ISREG(status.st_mode):
            yield Flag("special-file", MEDIUM, "This is a FIFO, socket or device, not a file.")
            return
        if status.st_mode & stat.S_IWOTH:
            yield Flag("world-writable", MEDIUM, "Every user of this machine can change it.")
        elif (above := self._checkout.folders.status(parent_of(path))) and (
            above.st_mode & (stat.S_IWOTH | stat.S_ISVTX) == stat.S_IWOTH
        ):
            message = "Every user of this machine can replace it, as its folder is open to all."
            yield Flag("world-writable", MEDIUM, message)
        # uv and pnpm install by linking from their caches.
        if status.st_nlink > 1 and not self._is_installed(path):
            message = f"It has {status.st_nlink} names, and a write to any of them changes it."
            yield Flag("hard-link", MEDIUM, message)

    def _outside_flags(self, pointer: Pointer) -> Iterator[Flag]:
        holder, target, kind = pointer
        if kind is Kind.LINK:
            surface = self._scan.surface(holder, "link")
            severity = HIGH if surface and surface.category == "agent" else MEDIUM
            severity = LOW if self._is_installed(holder) else severity
            yield Flag("link-outside", severity, "This link leads out of the checkout.", target)
        elif kind in (Kind.GITDIR, Kind.COMMONDIR, Kind.HOOKS, Kind.INCLUDE):
            message = "Git takes hooks or config from outside the checkout, which was not read."
            yield Flag("points-outside", MEDIUM, message, target)
        # Prose is full of things like `@/components`, which name no file.
        elif kind is Kind.IMPORT and is_within(target, os.path.expanduser("~")):
            message = "Imports a file from outside the checkout into an agent's instructions."
            yield Flag("points-outside", MEDIUM, message, target, basename(target))

    def _of_git_dirs(self, found: list[Finding]) -> Iterator[Finding]:
        checkout, names = self._checkout, self._scan.names
        own = join(checkout.top, ".git")
        named = {own} | {p.target for p in self._scan.pointed.pointers if p.holder == own}
        armed = {
            names.git_dir_of(checkout.roots.absolute(finding.path))
            for finding in found
            if finding.rule.startswith(("git-", "points-")) and finding.severity is not LOW
        }
        for git_dir in names.git_dirs - named:
            folder = parent_of(git_dir)
            is_worktree = basename(folder) == "worktrees" and parent_of(folder) in names.git_dirs
            if is_worktree or not is_within(git_dir, checkout.top):
                continue
            if basename(git_dir) == ".git":
                flag = _NESTED
            elif "/.git/" in git_dir:
                continue
            elif git_dir in armed or join(git_dir, "commondir") in names.protected:
                flag = _HIDDEN_AND_LIVE
            else:
                flag = _HIDDEN
            yield from self._placed(git_dir, IN_GIT_DIR.category, [flag])

    def _is_installed(self, path: str) -> bool:
        return any(name in path.removeprefix(self._checkout.top) for name in _INSTALLED)

    def _placed(
        self, path: str, category: str, flags: Sequence[Flag], text: str = ""
    ) -> list[Finding]:
        if not flags:
            return []
        if self._is_installed(path):
            flags = list(map(_as_installed, flags))
        if not self._checkout.may_quote(path):
            flags = [flag._replace(quote="") for flag in flags]
        return findings_of(self._checkout.show(path), category, flags, text)


def _as_installed(flag: Flag) -> Flag:
    """A package's own settings apply only to an agent that is started inside that package."""
    if flag.rule not in ("approvals-off", "agent-command", "agent-environment", "mcp-server"):
        return flag
    return flag._replace(severity=MEDIUM if flag.severity is HIGH else LOW)
