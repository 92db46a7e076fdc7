"""macOS keeps a file's ACL apart from its extended attributes. This shows it as one of them."""

from __future__ import annotations

import ctypes
import os
from typing import Any

import xattr

ACL = "com.apple.acl.text"

_ACL_TYPE_EXTENDED = 0x100

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: object) -> Any:
    """Call a function that returns memory for `acl_free`. None where it fails."""
    function = getattr(_libc, name)
    function.restype = ctypes.c_void_p
    address = function(*arguments)
    return address and ctypes.c_void_p(address)


class AttributesWithAcl:
    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._others = xattr.xattr(fd)

    def list(self) -> list[str]:
        return [*self._others.list(), *[ACL] * bool(self.get(ACL))]

    def get(self, name: str) -> bytes:
        if name != ACL:
            return bytes(self._others.get(name))
        acl = _call("acl_get_fd_np", self._fd, _ACL_TYPE_EXTENDED)
        text = acl and _call("acl_to_text", acl, None)
        value = ctypes.string_at(text) if text else b""
        for memory in filter(None, (text, acl)):
            _libc.acl_free(memory)
        # The first line is a header, so one line is an ACL with no entries.
        return value if value.count(b"\n") > 1 else b""

    def set(self, name: str, value: bytes) -> None:
        if name == ACL:
            self._set_acl(_call("acl_from_text", value))
        else:
            self._others.set(name, value)

    def remove(self, name: str) -> None:
        if name == ACL:
            self._set_acl(_call("acl_init", 0))
        else:
            self._others.remove(name)

    def _set_acl(self, acl: Any) -> None:
        failed = not acl or _libc.acl_set_fd_np(self._fd, acl, _ACL_TYPE_EXTENDED) != 0
        number = ctypes.get_errno()
        if acl:
            _libc.acl_free(acl)
        if failed:
            raise OSError(number, os.strerror(number))
