"""Whether a person's approvals account for a change in git.

An approval leads from one version of a path to another. A change is approved if a chain of them
leads from what git had to what it has now, so that a person has seen every difference.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from fsguard.git import EXECUTABLE, LINK, SUBMODULE, Blob, Change, Git

LIFETIME_SECONDS = 30 * 86_400


class Version(NamedTuple):
    """What is at a path, in terms that both git and the journal can give."""

    kind: str = ""
    digests: tuple[str, ...] = ()
    """SHA-256 of the content. For a blob, also of what a checkout with CRLF makes of it."""

    executable: bool = False
    blob_id: str = ""

    def has_content_of(self, other: Version) -> bool:
        if self.kind != other.kind:
            return False
        if self.blob_id and other.blob_id:
            return self.blob_id == other.blob_id
        return not self.kind or not set(self.digests).isdisjoint(other.digests)

    def is_same_as(self, other: Version) -> bool:
        return self.executable == other.executable and self.has_content_of(other)


ABSENT = Version()


class Approval(NamedTuple):
    time: float
    path: str
    before: Version
    after: Version
    origin: str | None = None
    """For a move, whose record names no content: where the file or folder came from."""


def version_of(git: Git, blob: Blob | None) -> Version:
    if blob is None:
        return ABSENT
    if blob.mode == SUBMODULE:
        return Version("submodule", blob_id=blob.id)
    plain, with_crlf, binary = sha256(), sha256(), False
    for chunk in git.content(blob.id):
        plain.update(chunk)
        with_crlf.update(chunk.replace(b"\n", b"\r\n"))
        binary = binary or b"\0" in chunk
    if blob.mode == LINK:
        return Version("link", (plain.hexdigest(),), False, blob.id)
    digests = (plain.hexdigest(),) if binary else (plain.hexdigest(), with_crlf.hexdigest())
    return Version("file", digests, blob.mode == EXECUTABLE, blob.id)


def approved(
    git: Git,
    base: str | None,
    changes: Sequence[Change],
    approvals: Iterable[Approval],
    other_starts: Mapping[str, set[Blob | None]],
) -> set[str]:
    """The paths of those `changes` that are approved. A chain may also begin at `other_starts`."""
    chains = {
        path: _Chains(
            version_of(git, old), [version_of(git, b) for b in other_starts.get(path, ())]
        )
        for path, old, _ in changes
    }
    for approval in sorted(approvals, key=lambda approval: approval.time):
        if approval.origin is not None:
            _move(chains, approval.origin, approval)
        elif approval.path in chains:
            chains[approval.path].extend(approval)
    by_second: dict[int, set[Change]] = {}
    for change in changes:
        if when := chains[change.path].approved_at(version_of(git, change.new)):
            by_second.setdefault(int(when), set()).add(change)
    return {
        change.path
        for second, some in by_second.items()
        for change in some - _committed_since(git, base, second, some)
    }


def _committed_since(git: Git, base: str | None, second: int, some: set[Change]) -> set[Change]:
    """A change that has landed has used its approval up, should somebody later revert it."""
    period = [f"--max-age={second}", f"--min-age={int(time.time())}"]
    return set(git.history([*period, base], [change.path for change in some]) if base else ())


class _Chains:
    """The versions of one path that approvals lead to."""

    def __init__(self, old: Version, other_starts: Iterable[Version]) -> None:
        self._old = old
        self._starts = [old, *other_starts]
        self.reached: dict[Version, float] = {}

    def versions(self) -> list[Version]:
        return [*self._starts, *self.reached]

    def extend(self, approval: Approval) -> None:
        when, _, before, after, _ = approval
        # The mode on the disk need not be git's, so only a change of it carries over.
        keeps_mode = after.kind == "file" and after.executable == before.executable
        found = [
            after._replace(executable=version.executable) if keeps_mode else after
            for version in self.versions()
            if version.has_content_of(before)
        ]
        if not after.is_same_as(before) and any(map(self._old.is_same_as, found)):
            # The person has taken back all that came before.
            self.reached.clear()
        self.reached.update(dict.fromkeys(found, when))

    def approved_at(self, new: Version) -> float | None:
        return max(
            (when for one, when in self.reached.items() if one.is_same_as(new)), default=None
        )


def _move(chains: Mapping[str, _Chains], origin: str, approval: Approval) -> None:
    """Only content that was protected at its old place is known to have been looked at."""
    for path, source in chains.items():
        if f"{path}/".startswith(f"{origin}/"):
            if target := chains.get(approval.path + path[len(origin) :]):
                carried = [version for version in source.versions() if version.kind]
                target.reached.update(dict.fromkeys(carried, approval.time))
            source.reached[ABSENT] = approval.time
