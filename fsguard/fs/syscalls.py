"""System calls, with the safe flags added here so that no caller can forget them."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import stat
import sys
from contextlib import suppress

# O_NONBLOCK keeps a planted FIFO from hanging the open; O_NOCTTY does the like for a terminal.
SAFE_FLAGS = os.O_NOFOLLOW | os.O_CLOEXEC | os.O_NONBLOCK | os.O_NOCTTY

# Only a file's owner may ask for this. Setting the access time costs more than a small read.
NO_ATIME = getattr(os, "O_NOATIME", 0)

# What a kernel or filesystem answers to a flag or call that it lacks.
UNSUPPORTED = frozenset({errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP})

_libc = ctypes.CDLL(None, use_errno=True)
_encode = os.fsencode

if sys.platform == "darwin":
    _rename = _libc.renameatx_np
    _NO_REPLACE, _EXCHANGE = 4, 2
else:
    _rename = getattr(_libc, "renameat2", None)
    _NO_REPLACE, _EXCHANGE = 1, 2

_SYNC_FILE_RANGE_WRITE = 2
_WHOLE = ctypes.c_int64(0)
_FS_IOC_GETVERSION = 0x80087601
_AT_EMPTY_PATH = 0x1000
_STATX_BTIME = 0x800
# ext4, XFS, Btrfs and tmpfs. On FUSE, for one, syncfs returns without telling the server.
_HONOURS_SYNCFS = (0xEF53, 0x58465342, 0x9123683E, 0x01021994)


def open_at(folder: int, name: str, flags: int = os.O_RDONLY, mode: int = 0o600) -> int:
    """Open one slash-free name, never through a link."""
    return os.open(name, flags | SAFE_FLAGS, mode, dir_fd=folder)


def open_unnoticed(folder: int, name: str) -> int:
    """`open_at` for a look of fsguard's own, which leaves the access time alone where it may."""
    try:
        return os.open(name, NO_ATIME | SAFE_FLAGS, dir_fd=folder)
    except PermissionError:
        return open_at(folder, name)


def open_unnamed(folder: int, mode: int) -> int | None:
    """A new file in `folder` that has no name yet. None where there is no such thing."""
    if sys.platform == "linux":
        fd = None
        with suppress(OSError):
            fd = open_at(folder, ".", os.O_TMPFILE | os.O_RDWR, mode)
            # Old kernels ignore the umask for such a file, on a filesystem without ACLs.
            if not (mode & stat.S_IWOTH and os.fstat(fd).st_mode & stat.S_IWOTH):
                return fd
        if fd is not None:
            os.close(fd)
    return None


def give_name(fd: int, folder: int, name: str) -> bool:
    """Link a file from `open_unnamed`. False if that fails, as it can without /proc."""
    # Before Linux 6.10, this way needs a privilege.
    if sys.platform == "linux" and not _libc.linkat(fd, b"", folder, _encode(name), _AT_EMPTY_PATH):
        return True
    try:
        os.link(f"/proc/self/fd/{fd}", name, dst_dir_fd=folder)
    except OSError:
        return False
    return True


def exchange(folder: int, name: str, other_folder: int, other_name: str) -> bool:
    """Swap two names in one step. False where the filesystem cannot."""
    return _rename_with(_EXCHANGE, folder, name, other_folder, other_name)


def rename_new(folder: int, name: str, new_folder: int, new_name: str) -> None:
    """Rename to a name that must be free."""
    if _rename_with(_NO_REPLACE, folder, name, new_folder, new_name):
        return
    if lstat(new_folder, new_name) is not None:
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    os.rename(name, new_name, src_dir_fd=folder, dst_dir_fd=new_folder)


def _rename_with(flag: int, folder: int, name: str, new_folder: int, new_name: str) -> bool:
    while _rename is not None:
        if _rename(folder, _encode(name), new_folder, _encode(new_name), flag) == 0:
            return True
        number = ctypes.get_errno()
        if number in UNSUPPORTED:
            break
        if number != errno.EINTR:
            raise OSError(number, os.strerror(number))
    return False


def lstat(folder: int, name: str) -> os.stat_result | None:
    """The status of a name itself, or None if it is free."""
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def is_named(fd: int, folder: int, name: str) -> bool:
    """Whether `name` is the file held as `fd`. Holding it keeps its inode number from reuse."""
    found = lstat(folder, name)
    return found is not None and os.path.samestat(found, os.fstat(fd))


def write_all(fd: int, data: bytes | memoryview) -> None:
    written = os.write(fd, data)
    while written < len(data):
        written += os.write(fd, memoryview(data)[written:])


def flush(fd: int) -> None:
    """Wait until a file or folder is on the disk."""
    try:
        if sys.platform == "darwin":
            # Plain fsync there stops at the drive's cache.
            with suppress(OSError):
                fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
                return
        os.fsync(fd)
    except OSError as error:
        # Some network and FUSE filesystems have nothing to flush for a folder.
        if error.errno not in UNSUPPORTED:
            raise


def flush_data(fd: int) -> None:
    """Like `flush`, for a file whose times do not matter."""
    if sys.platform == "linux":
        os.fdatasync(fd)
    else:
        flush(fd)


def flush_named(path: str) -> None:
    """Flush a folder of fsguard's own. Never for a path in a workspace."""
    with suppress(PermissionError):
        fd = os.open(path, os.O_RDONLY | os.O_CLOEXEC)
        try:
            flush(fd)
        finally:
            os.close(fd)


def start_flush(fd: int) -> None:
    """Start writing a file back without waiting, so that several flushes overlap."""
    if sys.platform == "linux":
        _libc.sync_file_range(fd, _WHOLE, _WHOLE, _SYNC_FILE_RANGE_WRITE)


def uncache(fd: int, size: int) -> None:
    """Free the memory that caches a file's first `size` bytes, as far as the disk has them."""
    if sys.platform == "linux" and size > 0:
        with suppress(OSError):
            os.posix_fadvise(fd, 0, size, os.POSIX_FADV_DONTNEED)


def flush_filesystem(fd: int) -> bool:
    """Flush everything on the filesystem that holds `fd`. False where that cannot be trusted."""
    if sys.platform == "linux":
        statfs = (ctypes.c_long * 32)()
        if _libc.fstatfs(fd, statfs) != 0 or statfs[0] not in _HONOURS_SYNCFS:
            return False
        if _libc.syncfs(fd) == 0:
            return True
        number = ctypes.get_errno()
        if number not in UNSUPPORTED and number != errno.EINTR:
            raise OSError(number, os.strerror(number))
    return False


def chown_link(folder: int, name: str, owner: tuple[int, int]) -> None:
    """Give a link its owner where we may. By name, this could hit a file swapped in for it."""
    if sys.platform == "linux":
        fd = open_at(folder, name, os.O_PATH)
        try:
            status = os.fstat(fd)
            if stat.S_ISLNK(status.st_mode) and status.st_nlink == 1:
                _libc.fchownat(fd, b"", *owner, _AT_EMPTY_PATH)
        finally:
            os.close(fd)


def birthmark(fd: int) -> str:
    """What tells a folder from a later one at the same path, which may reuse its inode number."""
    status = os.fstat(fd)
    if sys.platform == "darwin":
        return f"{status.st_ino}:{status.st_birthtime}"
    try:
        return f"{status.st_ino}:{fcntl.ioctl(fd, _FS_IOC_GETVERSION, bytes(8)).hex()}"
    except OSError as error:
        if error.errno != errno.ENOTTY and error.errno not in UNSUPPORTED:
            raise
    # An overlay gives a folder a new birth time at its first change, so make that change now.
    with suppress(OSError):
        os.fchown(fd, -1, -1)
    statx = ctypes.create_string_buffer(256)
    if hasattr(_libc, "statx"):
        _libc.statx(fd, b"", _AT_EMPTY_PATH, _STATX_BTIME, statx)
    return f"{status.st_ino}:{statx.raw[80:92].hex()}"
