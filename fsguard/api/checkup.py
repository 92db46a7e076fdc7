"""Which guarantees this machine and this filesystem give, each found by trying."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

from fsguard.errors import GuardError
from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.fs.metadata import Metadata, apply_metadata
from fsguard.fs.roots import Roots
from fsguard.gate import Gate
from fsguard.sandbox.confinement import SandboxError, confine
from fsguard.sandbox.launch import launch
from fsguard.sandbox.process import Attendance
from fsguard.sandbox.runs import RunFolder
from fsguard.staging.spares import PREFIX
from fsguard.store.database import Store

_ATTENDANCE = Attendance(max_output=1000, timeout=20)


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str
    fix: str = ""


def examine(root: str) -> Iterator[Check]:
    """Needs no guard, since what keeps one from opening is among the things to find."""
    with closing(Roots(root)) as roots, closing(Store(roots)) as store:
        yield Check("containment", True, f"No link leads an operation out of {roots.primary}.")
        probes: dict[str, Callable[[Roots, Store], str]] = {
            "settings": _settings,
            "undo": _store,
            "racing saves": _exchange,
            "attributes": _attributes,
            "confinement": _confinement,
            "staging": _staging,
        }
        for name, probe in probes.items():
            try:
                yield Check(name, True, probe(roots, store))
            except GuardError as error:
                yield Check(name, False, error.message, error.next_step)
            except OSError as error:
                yield Check(name, False, f"It could not be tried: {error.strerror}.")


def _settings(roots: Roots, _: Store) -> str:
    with Gate(roots.primary) as gate:
        return f"They load, and the mode is {gate.mode}."


def _store(_: Roots, store: Store) -> str:
    if (verdict := store.query("PRAGMA quick_check(1)")[0][0]) != "ok":
        raise GuardError(
            f"The store {store.folder} is damaged: {verdict}",
            next_step="Move that folder aside to start an empty history.",
        )
    return f"The store {store.folder} is sound."


def _probe_files(roots: Roots, store: Store, stack: ExitStack) -> tuple[int, dict[str, int]]:
    """Two files on the workspace's filesystem: in the store, if that is on the same one."""
    folder = roots.all[0].fd
    with suppress(OSError):
        if os.stat(store.folder).st_dev == roots.all[0].status.st_dev:
            folder = os.open(store.folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, folder)
    files = {}
    for name in (PREFIX + os.urandom(8).hex() for _ in range(2)):
        files[name] = syscalls.open_at(folder, name, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        stack.callback(os.unlink, name, dir_fd=folder)
        stack.callback(os.close, files[name])
    return folder, files


def _exchange(roots: Roots, store: Store) -> str:
    with ExitStack() as stack:
        folder, (one, other) = _probe_files(roots, store, stack)
        if not syscalls.exchange(folder, one, folder, other):
            raise GuardError(
                "This filesystem cannot swap two names, so a save in the instant of a commit "
                "can be lost.",
                next_step="Keep the workspace on ext4, XFS, Btrfs or APFS.",
            )
    return "Files are swapped in one step, so a save that races with a commit is kept."


def _attributes(roots: Roots, store: Store) -> str:
    with ExitStack() as stack:
        fd, _ = _probe_files(roots, store, stack)[1].values()
        try:
            apply_metadata(fd, Metadata(attributes=(("user.fsguard", b"1"),)))
        except OSError as error:
            if error.errno not in syscalls.UNSUPPORTED:
                raise
            return "This filesystem has no extended attributes to keep."
    return "Extended attributes survive a change and its undo."


def _try_writing(roots: Roots, store: Store, *, live: bool) -> bool:
    """Whether a confined command could make a file in the workspace, as it saw it."""
    name = PREFIX + os.urandom(8).hex()
    with RunFolder.new(store) as folder, Folders(roots) as folders:
        wanted = confine(roots, store.home, roots.primary)
        wanted = wanted._replace(live=live, held=wanted.roots if live else ())
        ended = launch(["/bin/sh", "-c", f": > {name}"], wanted, folder, folders, _ATTENDANCE)
    with suppress(FileNotFoundError):
        os.unlink(name, dir_fd=roots.all[0].fd)
        raise SandboxError("A confined command's write reached the workspace.")
    return ended.returncode == 0


def _confinement(roots: Roots, store: Store) -> str:
    _try_writing(roots, store, live=True)
    means = "Seatbelt" if sys.platform == "darwin" else "bubblewrap"
    return f"`fsguard run --live` works: {means} starts a command and stops its write."


def _staging(roots: Roots, store: Store) -> str:
    status = roots.all[0].status
    wrote = _try_writing(roots, store, live=False)
    if not wrote or (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()):
        raise SandboxError(
            "A staged command can change only what has your user and your primary group, and "
            f"the workspace belongs to {status.st_uid}:{status.st_gid}.",
            next_step="Run fsguard as that user, and under that group with `sg`.",
        )
    return "`fsguard run` works: an overlay on this workspace holds a command's write back."
