"""A change as the journal holds it: as columns of the table, or as a record of the intake."""

from __future__ import annotations

import os
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

SHORT_COLUMNS = "id, time, session, action, token, approved, undone, size, spilled, note, paths"

_NUMBERS = struct.Struct("<qdq?II")


class Row(NamedTuple):
    id: int
    time: float
    session: str | None
    action: str
    token: str
    """Random. It names the pack, and the change's spare names in the workspace."""
    approved: bool
    undone: bool
    size: int
    spilled: int
    """The size of the pack, if it is in a file."""
    note: str
    paths: tuple[str, ...]
    """As a receipt shows them. The plan has them too, but can be a hundred times as long."""


class Waiting(NamedTuple):
    """A change in the intake. It is not approved, undone or spilled, and has no note."""

    row: Row
    plan: str
    pack: bytes
    durable: bool


def to_columns(row: Row, plan: str, pack: bytes) -> tuple[object, ...]:
    return (*row[:-1], _joined(row.paths), plan, pack)


def from_columns(short: Sequence[Any]) -> Row:
    return Row._make((*short[:-1], _split(short[-1])))


def to_record(row: Row, plan: str, pack: bytes, durable: bool) -> bytes:
    session = (row.session or "").encode()
    numbers = _NUMBERS.pack(row.id, row.time, row.size, durable, len(session), len(pack))
    texts = f"{row.action}\0{row.token}\0{plan}\0".encode()
    return b"".join((numbers, session, pack, texts, _joined(row.paths)))


def from_record(record: bytes) -> Waiting:
    change, made, size, durable, session_size, pack_size = _NUMBERS.unpack_from(record)
    start = _NUMBERS.size + session_size
    session, pack = record[_NUMBERS.size : start].decode(), record[start : start + pack_size]
    *texts, paths = record[start + pack_size :].split(b"\0", 3)
    action, token, plan = map(bytes.decode, texts)
    row = Row(
        change, made, session or None, action, token, False, False, size, 0, "", _split(paths)
    )
    return Waiting(row, plan, pack, durable)


def _joined(paths: tuple[str, ...]) -> bytes:
    return os.fsencode("\0".join(paths))


def _split(paths: bytes) -> tuple[str, ...]:
    return tuple(os.fsdecode(paths).split("\0")) if paths else ()
