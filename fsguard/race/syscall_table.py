"""The file system calls at which a target is stopped."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Effect(Enum):
    LOOKS = "looks"
    """What it returns can depend on a name."""

    ALTERS = "alters"
    """It can also change what a name leads to."""

    READS = "reads"
    """It uses an open file alone, so no swap of a name can reach it."""

    WRITES = "writes"
    """The same, and it can change that file."""


class Syscall(NamedTuple):
    name: str
    arguments: str
    effect: Effect


# Name, number on x86-64, number on arm64, then a letter for each leading argument:
# p a path, d the descriptor that the next path starts from, f a file's descriptor, - another.
_TABLE = {
    Effect.LOOKS: """
        stat 4 - p; lstat 6 - p; newfstatat 262 79 dp; statx 332 291 dp; fstat 5 80 f;
        access 21 - p; faccessat 269 48 dp; faccessat2 439 439 dp; statfs 137 43 p;
        readlink 89 - p; readlinkat 267 78 dp; chdir 80 49 p;
        getdents 78 - f; getdents64 217 61 f;
        getxattr 191 8 p; lgetxattr 192 9 p; getxattrat 464 464 dp;
        listxattr 194 11 p; llistxattr 195 12 p; listxattrat 465 465 dp""",
    Effect.ALTERS: """
        open 2 - p; creat 85 - p; openat 257 56 dp; openat2 437 437 dp; truncate 76 45 p;
        mkdir 83 - p; mkdirat 258 34 dp; mknod 133 - p; mknodat 259 33 dp;
        rmdir 84 - p; unlink 87 - p; unlinkat 263 35 dp;
        rename 82 - pp; renameat 264 38 dpdp; renameat2 316 276 dpdp;
        link 86 - pp; linkat 265 37 dpdp; symlink 88 - -p; symlinkat 266 36 -dp;
        chmod 90 - p; fchmodat 268 53 dp; fchmodat2 452 452 dp;
        chown 92 - p; lchown 94 - p; fchownat 260 54 dp;
        utime 132 - p; utimes 235 - p; futimesat 261 - dp; utimensat 280 88 dp;
        setxattr 188 5 p; lsetxattr 189 6 p; setxattrat 463 463 dp;
        removexattr 197 14 p; lremovexattr 198 15 p; removexattrat 466 466 dp""",
    Effect.READS: """
        read 0 63 f; pread64 17 67 f; readv 19 65 f; preadv 295 69 f; preadv2 327 286 f;
        fgetxattr 193 10 f; flistxattr 196 13 f; flock 73 32 f; fcntl 72 25 f;
        fsync 74 82 f; fdatasync 75 83 f; sync_file_range 277 84 f; syncfs 306 267 f""",
    Effect.WRITES: """
        write 1 64 f; pwrite64 18 68 f; writev 20 66 f; pwritev 296 70 f; pwritev2 328 287 f;
        sendfile 40 71 ff; splice 275 76 f-f; copy_file_range 326 285 f-f; ioctl 16 29 f;
        ftruncate 77 46 f; fallocate 285 47 f; fchmod 91 52 f; fchown 93 55 f;
        fsetxattr 190 7 f; fremovexattr 199 16 f""",
}

# Of these two calls, only some commands reach the filesystem: locks, cloning, inode generation.
COMMANDS = {"fcntl": (5, 6, 7, 36, 37, 38), "ioctl": (0x40049409, 0x80087601)}

IO_URING_SETUP = 425


class Architecture(NamedTuple):
    column: int
    audit_number: int
    seccomp: int

    def syscalls(self) -> dict[int, Syscall]:
        rows = [(row.split(), effect) for effect in _TABLE for row in _TABLE[effect].split(";")]
        return {
            int(row[self.column]): Syscall(row[0], row[3], effect)
            for row, effect in rows
            if row[self.column] != "-"
        }


ARCHITECTURES = {
    "x86_64": Architecture(column=1, audit_number=0xC000003E, seccomp=317),
    "aarch64": Architecture(column=2, audit_number=0xC00000B7, seccomp=277),
}
