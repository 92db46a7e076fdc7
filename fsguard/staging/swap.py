"""The moves that a commit and a rollback are made of."""

from __future__ import annotations

import errno
import os
from contextlib import suppress

from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.fs.metadata import Metadata, apply_metadata
from fsguard.staging.looking import content_of
from fsguard.staging.steps import PLAIN, Entry, Step

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_NOT_OURS_TO_SET = syscalls.UNSUPPORTED | {errno.EPERM}

# The suffix of the third name that a swap needs where the filesystem cannot exchange two.
ASIDE = "-aside"


def write_ahead(folders: Folders, path: str, entry: Entry) -> int | None:
    """Set the disk to work on a file's content, under no name yet, for `stage` to take.

    None where that cannot be done: `stage` then meets any error for itself.
    """
    if not isinstance(entry.content, bytes):
        return None
    fd = None
    try:
        if (fd := syscalls.open_unnamed(folders.parent(path)[0], _first_mode(entry))) is not None:
            syscalls.write_all(fd, entry.content)
            syscalls.start_flush(fd)
    except BaseException as error:
        if fd is not None:
            os.close(fd)
        if not isinstance(error, OSError):
            raise
        return None
    return fd


def _first_mode(entry: Entry) -> int:
    """Private until its owner and mode are set, unless everyone may read it anyway.

    With no mode to set, the umask and ACLs decide.
    """
    most = 0o777 if entry.executable or entry.kind == "folder" else 0o666
    if (mode := entry.metadata.mode) is None:
        return most
    return 0o644 if mode == 0o644 and not entry.metadata.attributes else most & 0o700


def stage(folders: Folders, spare: str, step: Step, *, ahead: int | None = None) -> int | None:
    """Make a step's result at a spare name, and return its descriptor (a link has none).

    The caller unlinks the name after a failure.
    """
    entry = step.after
    assert entry is not None
    folder, name = folders.parent(spare)
    if entry.kind == "link":
        os.symlink(entry.digest, name, dir_fd=folder)
        if entry.metadata.owner is not None:
            syscalls.chown_link(folder, name, entry.metadata.owner)
        return None
    fd, empty = _make(entry, folder, name, ahead)
    try:
        if entry.metadata.mode is None:
            _require_usable(fd, entry.kind)
        if empty:
            for chunk in content_of(entry, folders.roots.display(step.path)):
                syscalls.write_all(fd, chunk)
        if entry.modified is not None:
            os.utime(fd, ns=(entry.modified, entry.modified))
        if entry.metadata is not PLAIN:
            _set_metadata(fd, entry.metadata, exact=step.before is not None)
    except BaseException:
        os.close(fd)
        raise
    return fd


def _make(entry: Entry, folder: int, name: str, ahead: int | None) -> tuple[int, bool]:
    """A descriptor for a new file or folder, and whether its content is yet to be written."""
    if entry.kind == "folder":
        os.mkdir(name, _first_mode(entry), dir_fd=folder)
        return syscalls.open_at(folder, name, os.O_RDONLY | os.O_DIRECTORY), False
    if ahead is not None and syscalls.give_name(ahead, folder, name):
        return os.dup(ahead), False
    adopt = None if entry.executable else getattr(entry.content, "adopt", None)
    if adopt and (adopted := adopt(entry, folder, name)) is not None:
        return adopted, False
    return syscalls.open_at(folder, name, _NEW_FILE, _first_mode(entry)), True


def _require_usable(fd: int, kind: str) -> None:
    """Under some umasks its owner could not look at it again, as undo and recovery must."""
    needed = 0o700 if kind == "folder" else 0o400
    if os.fstat(fd).st_mode & needed != needed and os.geteuid() != 0:
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def _set_metadata(fd: int, metadata: Metadata, *, exact: bool) -> None:
    """Unless `exact`, do without what this user cannot set: a removed file is better back as ours
    than not at all."""
    try:
        apply_metadata(fd, metadata)
    except OSError as error:
        if exact or error.errno not in _NOT_OURS_TO_SET:
            raise
        with suppress(OSError):
            apply_metadata(fd, Metadata(attributes=metadata.attributes))
        # Set-id bits were meant for the other owner.
        apply_metadata(fd, Metadata(mode=metadata.mode and metadata.mode & 0o1777))


def rename_new(folders: Folders, origin: str, path: str) -> None:
    syscalls.rename_new(*folders.parent(origin), *folders.parent(path))


def exchange(folders: Folders, spare: str, path: str) -> None:
    """Swap what is at a spare name with what is at `path`."""
    shelf, spare_name = folders.parent(spare)
    folder, name = folders.parent(path)
    if syscalls.exchange(shelf, spare_name, folder, name):
        return
    aside = spare_name + ASIDE
    try:
        # A second name keeps `path` from ever being missing.
        os.link(name, aside, src_dir_fd=folder, dst_dir_fd=shelf, follow_symlinks=False)
    except OSError as error:
        if error.errno not in _NOT_OURS_TO_SET:
            raise
        os.rename(name, aside, src_dir_fd=folder, dst_dir_fd=shelf)
    try:
        os.rename(spare_name, name, src_dir_fd=shelf, dst_dir_fd=folder)
    finally:
        finish_exchange(folders, spare, path)


def finish_exchange(folders: Folders, spare: str, path: str) -> None:
    """Bring an exchange by three names, wherever it stopped, to before or after."""
    shelf, spare_name = folders.parent(spare)
    aside = spare_name + ASIDE
    if syscalls.lstat(shelf, aside) is None:
        return
    if syscalls.lstat(shelf, spare_name) is None:
        os.rename(aside, spare_name, src_dir_fd=shelf, dst_dir_fd=shelf)
    elif syscalls.lstat(*folders.parent(path)) is None:
        rename_new(folders, spare + ASIDE, path)
    else:
        os.unlink(aside, dir_fd=shelf)


def unlink(folders: Folders, spare: str, kind: str) -> None:
    folder, name = folders.parent(spare)
    try:
        if kind == "folder":
            os.rmdir(name, dir_fd=folder)
        else:
            os.unlink(name, dir_fd=folder)
    except FileNotFoundError:
        pass
