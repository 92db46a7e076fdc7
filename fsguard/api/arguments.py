"""Refuses arguments of the wrong kind at the edge, since they often come from a model's JSON."""

from __future__ import annotations

from types import UnionType

from fsguard.errors import GuardError

TEXT = str | bytes
OPTIONAL_TEXT = str | None

_LARGEST = (1 << 63) - 1


def require(kind: type | UnionType, **arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, kind):
            raise bad_argument(name, value, getattr(kind, "__name__", str(kind)))


def require_count(kind: type | UnionType = int, **arguments: object) -> None:
    """Each must be None, or a number from 0 up."""
    for name, value in arguments.items():
        if value is not None and not (
            isinstance(value, kind) and isinstance(value, int | float) and 0 <= value <= _LARGEST
        ):
            raise bad_argument(name, value, "a number from 0 up")


def bad_argument(name: str, value: object, wanted: str) -> GuardError:
    return GuardError(
        f"`{name}` cannot be {value!r:.60}.", code="bad_argument", next_step=f"Pass {wanted}."
    )
