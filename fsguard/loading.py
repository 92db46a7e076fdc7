"""Imports a part of fsguard on demand."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

from fsguard.errors import GuardError

_POSIX_ONLY = ("fcntl", "resource", "termios", "pwd")


def load(module: str) -> ModuleType:
    try:
        return import_module(f"fsguard.{module}")
    except ModuleNotFoundError as error:
        if error.name not in _POSIX_ONLY:
            raise
        raise GuardError(
            "This part of fsguard needs Linux or macOS.",
            code="unsupported",
            next_step="On Windows, use `fsguard check`, or run fsguard under WSL.",
        ) from error
