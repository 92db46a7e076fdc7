"""A change is a list of steps, each from one entry to another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple, Protocol

from fsguard.errors import ConflictError
from fsguard.fs.metadata import Metadata
from fsguard.fs.paths import ancestors, parent_of

PLAIN = Metadata()
PURGED = "purged"
"""Stands for the digest of content that has been erased."""


class Source(Protocol):
    """Content that is not in memory.

    One that is a finished file may also have `adopt(entry, folder, name)`, which links it there and
    returns a descriptor for it, or returns None if it has to be copied after all. With
    `place(entry, folder, name, flush=)` it offers to do that with nothing left to set or to flush.
    """

    def chunks(self) -> Iterator[bytes]: ...


class Entry(NamedTuple):
    """What is at a name. Where there is nothing, code holds None instead."""

    kind: str
    digest: str = ""
    """A file's SHA-256, or a link's text."""
    size: int = 0
    metadata: Metadata = PLAIN
    content: bytes | Source | None = None
    hard_links: int = 0
    """None are counted for an entry that was planned, and not seen on the disk."""
    executable: bool = False
    """For a new file with no stated mode: start from 0777, not 0666."""
    modified: int | None = None
    """The modification time to give a file, in nanoseconds. None for the present."""


FOLDER = Entry("folder")


def file_entry(data: bytes) -> Entry:
    return Entry("file", sha256(data).hexdigest(), len(data), PLAIN, data)


def with_content(old: Entry | None, new: Entry) -> Entry:
    """The file `new` as it would be if written over `old`, whose metadata it keeps."""
    if old is None or old.kind != "file":
        return new
    return Entry(
        "file", new.digest, new.size, old.metadata, new.content, 0, old.executable, new.modified
    )


def with_mode(entry: Entry, mode: int) -> Entry:
    return entry._replace(metadata=entry.metadata._replace(mode=mode), hard_links=0)


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "folder"


def same_content(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.kind == other.kind and one.digest == other.digest


def unchanged(found: Entry | None, known: Entry | None) -> bool:
    """Whether `found` is `known`. A planned entry's metadata is partly the kernel's to decide."""
    if found is None or known is None:
        return found is known
    return same_content(found, known) and (found.metadata == known.metadata or not known.hard_links)


class Step(NamedTuple):
    """`path` goes from `before` to `after`. With `origin`, `after` is renamed to it from there."""

    path: str
    before: Entry | None
    after: Entry | None
    origin: str | None = None

    @property
    def ends(self) -> tuple[str, ...]:
        return (self.path,) if self.origin is None else (self.origin, self.path)

    def inverse(self) -> Step:
        if self.origin is None:
            return Step(self.path, self.after, self.before)
        return Step(self.origin, None, self.after, self.path)


def rounds(steps: Sequence[Step]) -> list[range]:
    """Split steps into runs in which none depends on another's name.

    Within a round, a look at a step's own names tells whether it has happened. Between rounds the
    journal has to say, and most changes have only one.
    """
    if len(steps) < 2:
        return [range(len(steps))]
    starts = [0]
    touched: set[str] = set()
    above: set[str] = set()
    sealed: set[str] = set()
    for index, step in enumerate(steps):
        # Nothing may happen below a folder in the round in which it is moved or its mode is set.
        seals = step.origin is not None or (is_folder(step.before) and is_folder(step.after))
        ends = step.ends
        if (
            not touched.isdisjoint(ends)
            or (seals and not above.isdisjoint(ends))
            or (sealed and not all(sealed.isdisjoint(ancestors(end)) for end in ends))
        ):
            starts.append(index)
            touched, above, sealed = set(), set(), set()
        for end in ends:
            touched.add(end)
            folder = end
            while (folder := parent_of(folder)) not in above:
                above.add(folder)
        if seals:
            sealed.update(ends)
    return list(map(range, starts, [*starts[1:], len(steps)]))


def main_paths(steps: Sequence[Step]) -> list[str]:
    """The paths of a change, less the folders that were made only to hold others."""
    if len(steps) == 1:
        return list(steps[0].ends)
    parents = {parent_of(step.path) for step in steps}
    named = (
        s for s in steps if s.before or s.origin or not (s.path in parents and is_folder(s.after))
    )
    return list(dict.fromkeys(end for step in named for end in step.ends))


def changed_meanwhile(shown: str) -> ConflictError:
    return ConflictError(
        f"{shown} was changed by somebody else meanwhile.",
        path=shown,
        next_step="Read it again, then make the change anew.",
    )
