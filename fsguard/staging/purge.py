"""Erases a file's content from every change that holds it."""

from __future__ import annotations

import os
from collections.abc import Iterator

from fsguard.fs import syscalls
from fsguard.fs.paths import ancestors, is_within
from fsguard.fs.reading import CHUNK_BYTES
from fsguard.staging import plans
from fsguard.staging.ledger import Ledger, Record
from fsguard.staging.steps import PURGED, Entry, Step
from fsguard.store.packs import Extent

_PAGE = 1000


def purge(ledger: Ledger, paths: set[str]) -> tuple[set[str], set[str], int]:
    """Erase all that `paths` have held, under any name. A folder stands for everything in it.

    Returns the names that they have had, their contents' hashes, and how many changes held one.
    """
    names = _names_of(ledger, paths)
    digests = {
        entry.digest
        for record in _records(ledger)
        for step in record.plan.steps
        if step.path in names or not names.isdisjoint(ancestors(step.path))
        for entry in _files(step)
        if entry.size
    }
    erased = sum(_erase(ledger, record, digests) for record in _records(ledger))
    for digest in digests:
        ledger.store.execute("UPDATE reads SET digest = '' WHERE digest = ?", (digest,))
    return names, digests, erased


def _records(ledger: Ledger) -> Iterator[Record]:
    before = None
    while rows := ledger.journal.newest(limit=_PAGE, before=before):
        yield from map(ledger.load, rows)
        before = rows[-1].id


def _names_of(ledger: Ledger, paths: set[str]) -> set[str]:
    """Follow moves back to the file's earlier names, then forward to its later ones."""
    moves: list[tuple[str, str]] = []
    for record in _records(ledger):
        moves += reversed(record.plan.copies)
        moves += ((step.origin, step.path) for step in reversed(record.plan.steps) if step.origin)
    names = set(paths)
    above = {folder for name in names for folder in ancestors(name)}
    for old, new in [*((new, old) for old, new in moves), *reversed(moves)]:
        reached = []
        if old in names or not names.isdisjoint(ancestors(old)):
            reached = [new]
        elif old in above:
            reached = [new + name[len(old) :] for name in names if is_within(name, old)]
        names.update(reached)
        above.update(folder for name in reached for folder in ancestors(name))
    return names


def _files(step: Step) -> list[Entry]:
    return [entry for entry in (step.before, step.after) if entry and entry.kind == "file"]


def _erase(ledger: Ledger, record: Record, digests: set[str]) -> bool:
    files = [entry for step in record.plan.steps for entry in _files(step)]
    if digests.isdisjoint(entry.digest for entry in files):
        return False
    extents = {e.digest: e.content for e in files if isinstance(e.content, Extent)}
    pack = ledger.journal.pack(record.row)
    doomed = [extent for digest, extent in extents.items() if digest in digests]
    if isinstance(pack, str):
        _zero_in_file(pack, doomed)
    inline = bytearray(pack if isinstance(pack, bytes) else b"")
    for _, offset, size in doomed if inline else ():
        inline[offset : offset + size] = bytes(size)

    # The hash goes too, as a short secret can be guessed from it.
    def blank(entry: Entry | None) -> Entry | None:
        return entry._replace(digest=PURGED) if entry and entry.digest in digests else entry

    steps = [s._replace(before=blank(s.before), after=blank(s.after)) for s in record.plan.steps]
    offsets = {digest: extent.offset for digest, extent in extents.items()}
    text = plans.encode(record.plan._replace(steps=steps), offsets, ledger.roots)
    ledger.journal.rewrite(record.row, text, bytes(inline))
    return True


def _zero_in_file(pack: str, extents: list[Extent]) -> None:
    try:
        fd = os.open(pack, os.O_WRONLY | syscalls.SAFE_FLAGS)
    except FileNotFoundError:
        return
    try:
        for _, offset, size in extents:
            os.lseek(fd, offset, os.SEEK_SET)
            for done in range(0, size, CHUNK_BYTES):
                syscalls.write_all(fd, bytes(min(CHUNK_BYTES, size - done)))
        syscalls.flush(fd)
    finally:
        os.close(fd)
