"""The one path walker: from a caller's text to the real path that it means."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from fsguard.errors import EscapeError, GuardError, os_failure
from fsguard.fs.folders import Found
from fsguard.fs.paths import StrPath, is_within, join, parent_of
from fsguard.fs.roots import Roots

# Linux's own limits, so that whatever fsguard makes, other programs can open.
MAX_PATH_BYTES = 4096
MAX_NAME_BYTES = 255
MAX_LINKS = 40

Probe = Callable[[str, bool], Found | str]


class Resolved(NamedTuple):
    path: str
    """Absolute and free of links. Its last names need not exist."""

    aliases: tuple[str, ...]
    """How the path read at each link on the way, and under the root's own spelling."""

    folder_only: bool
    """The text ended in a slash, so it cannot mean a file."""


def resolve(roots: Roots, path: StrPath, probe: Probe, *, follow: bool = True) -> Resolved:
    """Walk `path` as the kernel would, reading each link here and never opening `..`.

    `probe` is `Folders.probe`, or a view of pending changes on top of it. With `follow` off, a link
    in the last place is itself the result. Raises `EscapeError` unless the walk ends in a root.
    """
    typed = checked_text(path)
    walk = _Walk(roots, probe, typed if follow else typed.rstrip("/") or "/")
    try:
        walk.run(follow)
    except OSError as error:
        walk.failure = error.errno
    real = walk.current
    if not walk.inside:
        real = os.path.join(real, *takewhile("..".__ne__, filter(None, reversed(walk.names))))
        escape = EscapeError(
            f"{typed} is outside the workspace."
            if real == typed
            else f"{typed} leads to {real}, outside the workspace.",
            path=typed,
            next_step="Use a path inside it, or ask a person to add that folder to extra_roots.",
        )
        escape.leads_to = real
        raise escape
    if walk.failure:
        raise os_failure(walk.failure, typed)
    for root in roots.respelled:
        if is_within(real, root.path):
            walk.aliases.append(root.spelling + real[len(root.path) :])
    return Resolved(real, tuple(walk.aliases), walk.folder_only or typed.endswith("/"))


def checked_text(path: StrPath) -> str:
    """A path or a link's text as a string, if the kernel could take it."""
    try:
        text = path if isinstance(path, str) else os.fsdecode(path)
        raw = os.fsencode(text)
    except (TypeError, UnicodeError) as error:
        raise _bad_path(repr(path), "is not text that can name a file") from error
    if not raw:
        raise _bad_path(text, "is empty")
    if 0 in raw:
        raise _bad_path(text, "holds a NUL byte")
    if len(raw) > MAX_PATH_BYTES:
        raise _bad_path(text, f"is longer than the limit of {MAX_PATH_BYTES:,} bytes")
    if len(raw) > MAX_NAME_BYTES and max(map(len, raw.split(b"/"))) > MAX_NAME_BYTES:
        raise _bad_path(text, f"has a name longer than the limit of {MAX_NAME_BYTES} bytes")
    return text


def _bad_path(text: str, fault: str) -> GuardError:
    return GuardError(
        f"The path {text[:80]!r} {fault}.", code="bad_path", path=text, next_step="Correct it."
    )


class _Walk:
    def __init__(self, roots: Roots, probe: Probe, text: str) -> None:
        self.roots = roots
        self.probe = probe
        self.current, self.inside = roots.primary, True
        if text[0] == "/":
            self._go_to("/")
        self.names = text.split("/")[::-1]
        self.aliases: list[str] = []
        self.folder_only = False
        self.failure: int | None = None

    def run(self, follow: bool) -> None:
        names = self.names
        missing = False
        while names:
            name = names.pop()
            self.folder_only = name in ("", ".", "..")
            if self.folder_only:
                if name == "..":
                    self._go_to(parent_of(self.current))
                    # The kernel would stop here. Going on shows whether this is also an escape.
                    self.failure = errno.ENOENT if missing else None
                continue
            self.current = path = join(self.current, name)
            self.inside = self.inside or self.roots.contains(path)
            if missing:
                continue
            if not self.inside:
                found = self._probe_outside()
            elif names or follow:
                found = self.probe(path, not names)
            else:
                break
            if found is Found.FOLDER:
                continue
            if isinstance(found, str):
                self._splice(found)
            elif found is Found.MISSING:
                missing = True
            elif names:
                raise OSError(errno.ENOTDIR, "")

    def _go_to(self, path: str) -> None:
        self.current, self.inside = path, self.roots.contains(path)

    def _splice(self, link_text: str) -> None:
        if len(self.aliases) == MAX_LINKS:
            raise OSError(errno.ELOOP, "")
        self.aliases.append(os.path.normpath("/".join([self.current, *reversed(self.names)])))
        self._go_to("/" if link_text.startswith("/") else parent_of(self.current))
        self.names.extend(reversed(link_text.split("/")))

    def _probe_outside(self) -> Found | str:
        """Outside the roots only names are looked at, to find another spelling of a root.

        Whatever this is tricked into, it ends outside, or at a root's own descriptor.
        """
        if self.current in self.roots.above:
            return Found.FOLDER
        status = os.lstat(self.current)
        if stat.S_ISLNK(status.st_mode):
            return os.readlink(self.current)
        for root in self.roots.all:
            if os.path.samestat(status, root.status):
                self._go_to(root.path)
        return Found.FOLDER if stat.S_ISDIR(status.st_mode) else Found.OTHER
