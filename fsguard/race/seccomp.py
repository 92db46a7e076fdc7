"""Stops a thread and its descendants before each file system call, without privileges."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

from fsguard.race.syscall_table import ARCHITECTURES, COMMANDS, IO_URING_SETUP, Syscall

_PR_SET_NO_NEW_PRIVS = 38
_SET_MODE_FILTER = 1
_NEW_LISTENER, _WAIT_KILLABLE_RECV = 0x8, 0x20
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_CONTINUE = _SYNC_WAKE_UP = 1

_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_NUMBER, _ARCHITECTURE, _SECOND_ARGUMENT = 0, 4, 24

_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")

Instruction = tuple[int, int, int, int]


class Notification(NamedTuple):
    id: int
    thread: int
    syscall: Syscall
    arguments: tuple[int, ...]


def install() -> int:
    """Filter the calling thread for good, and return the descriptor for a `Listener`.

    The thread must make no file system call until another process listens.
    """
    machine = os.uname().machine
    if sys.platform != "linux" or machine not in ARCHITECTURES or sys.maxsize < 2**32:
        raise OSError(errno.ENOSYS, "it needs 64-bit Linux on x86-64 or arm64")
    instructions = _program(machine)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *i) for i in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(*map(ctypes.c_long, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
    # Without the second flag, which came in Linux 5.19, a signal can repeat a stop.
    for flags in (_NEW_LISTENER | _WAIT_KILLABLE_RECV, _NEW_LISTENER):
        numbers = map(ctypes.c_long, (ARCHITECTURES[machine].seccomp, _SET_MODE_FILTER, flags))
        if (fd := libc.syscall(*numbers, program)) >= 0:
            return int(fd)
    raise OSError(ctypes.get_errno(), f"seccomp: {os.strerror(ctypes.get_errno())}")


def _program(machine: str) -> list[Instruction]:
    def when(value: int, *body: Instruction) -> list[Instruction]:
        return [(_JUMP_IF_EQUAL, 0, len(body), value), *body]

    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
    architecture = ARCHITECTURES[machine]
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_JUMP_IF_EQUAL, 1, 0, architecture.audit_number),
        allow,
        (_LOAD, 0, 0, _NUMBER),
        # Work submitted through a ring would pass unseen. Programs fall back to plain calls.
        *when(IO_URING_SETUP, (_RETURN, 0, 0, _FAIL | errno.ENOSYS)),
    ]
    for number, syscall in architecture.syscalls().items():
        if syscall.name in COMMANDS:
            chosen = [step for command in COMMANDS[syscall.name] for step in when(command, notify)]
            program += when(number, (_LOAD, 0, 0, _SECOND_ARGUMENT), *chosen, allow)
        else:
            program += when(number, notify)
    return [*program, allow]


class Listener:
    """The supervisor's end of a filter."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self._syscalls = ARCHITECTURES[os.uname().machine].syscalls()
        # From Linux 6.6 on, this hands the processor straight from one side to the other.
        with suppress(OSError):
            fcntl.ioctl(fd, _SET_FLAGS, _SYNC_WAKE_UP)

    def receive(self) -> Notification | None:
        """The call that waits, or None if its thread has died meanwhile."""
        buffer = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self.fd, _RECEIVE, buffer)
        except (FileNotFoundError, InterruptedError):
            return None
        fields = _NOTIFICATION.unpack(buffer)
        return Notification(fields[0], fields[1], self._syscalls[fields[3]], fields[6:])

    def answer(self, notification: Notification, error: int = 0) -> None:
        """Let the call run, or make it fail with an errno instead."""
        response = _RESPONSE.pack(notification.id, 0, -error, 0 if error else _CONTINUE)
        with suppress(FileNotFoundError):
            fcntl.ioctl(self.fd, _SEND, response)
