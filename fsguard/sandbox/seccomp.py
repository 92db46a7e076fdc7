"""The system calls that would reach past the namespaces, as a filter for bubblewrap to load."""

# Annotations are not postponed here: NamedTuple would compile each one at start-up.

import errno
import os
import struct
from typing import NamedTuple

from fsguard.sandbox.confinement import SandboxError


class _Machine(NamedTuple):
    audit: int
    socket: int
    socketpair: int
    ioctl: int
    keyring: tuple[int, ...]


_MACHINES = {
    "x86_64": _Machine(0xC000003E, 41, 53, 16, (248, 249, 250)),
    "aarch64": _Machine(0xC00000B7, 198, 199, 29, (217, 218, 219)),
    "riscv64": _Machine(0xC00000F3, 198, 199, 29, (217, 218, 219)),
}
_IO_URING_SETUP = 425
_FIRST_X32_CALL = 0x40000000

_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16
_STREAM, _SEQPACKET, _TYPE_MASK = 1, 5, 0xF
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_REFUSE, _ABSENT = _ERRNO | errno.EPERM, _ERRNO | errno.ENOSYS

_Code = list[tuple[int, int, int, int]]


def program(*, unix_sockets: bool) -> bytes:
    """Classic BPF.

    A read-only mount does not stop `connect`, and a filter cannot see an address, so no socket
    that could name one is made at all. The keyring holds credentials; io_uring opens sockets
    unseen; and the calls of another architecture have other numbers.
    """
    machine = _MACHINES.get(name := os.uname().machine)
    if machine is None:
        raise SandboxError(
            f"fsguard has no system call filter for {name}.",
            next_step=f"Use one of {', '.join(_MACHINES)}.",
        )
    families = (_INET, _INET6, _NETLINK, *[_UNIX] * unix_sockets)
    code = [
        _load(_ARCHITECTURE),
        (_IF_EQUAL, 1, 0, machine.audit),
        _answer(_ABSENT),
        _load(_NUMBER),
        (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL),
        _answer(_ABSENT),
        *_when(machine.ioctl, [_load(_SECOND_ARGUMENT), *_among((_TIOCSTI, _TIOCLINUX), False)]),
        *_when(machine.socket, [_load(_FIRST_ARGUMENT), *_among(families, True)]),
    ]
    if not unix_sockets:
        # One end of a datagram pair can still send to any address.
        kind = [_load(_SECOND_ARGUMENT), (_AND, 0, 0, _TYPE_MASK)]
        code += _when(machine.socketpair, [*kind, *_among((_STREAM, _SEQPACKET), True)])
    for number in (_IO_URING_SETUP, *machine.keyring):
        code += _when(number, [_answer(_ABSENT)])
    return b"".join(struct.pack("HBBI", *line) for line in (*code, _answer(_ALLOW)))


def _load(offset: int) -> tuple[int, int, int, int]:
    return _LOAD, 0, 0, offset


def _answer(action: int) -> tuple[int, int, int, int]:
    return _RETURN, 0, 0, action


def _when(value: int, body: _Code) -> _Code:
    return [(_IF_EQUAL, 0, len(body), value), *body]


def _among(values: tuple[int, ...], allowed: bool) -> _Code:
    listed, other = (_ALLOW, _REFUSE) if allowed else (_REFUSE, _ALLOW)
    return [*(line for value in values for line in _when(value, [_answer(listed)])), _answer(other)]
