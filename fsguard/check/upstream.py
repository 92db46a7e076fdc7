"""What the upstream branches have done to some paths since the base of a change."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from fsguard.git import LINK, SUBMODULE, Blob, Change, Git, GitError

# Each try costs two runs of git, and a merge is nearly always of the latest version.
_VERSIONS_TRIED = 5
_COMMITS_TRIED = 1000
_MAX_MERGED_BYTES = 1 << 20


class Upstream:
    """Content from before the base does not count: bringing that back would be a revert."""

    def __init__(self, git: Git, base: str | None, paths: Sequence[str]) -> None:
        self._git = git
        self._changes: dict[str, list[Change]] = {}
        if not paths:
            return
        commits = git.upstreams()
        if base is None:
            tips = (git.blobs(commit, paths) for commit in commits)
            found = [Change(path, None, blob) for tip in tips for path, blob in tip.items()]
        else:
            found = git.history([*commits, f"^{base}"], paths) if commits else []
        for change in found:
            self._changes.setdefault(change.path, []).append(change)

    def versions(self, path: str) -> list[Blob | None]:
        """Newest first."""
        return [change.new for change in self._changes.get(path, ())]

    def unmerged(self, change: Change) -> Iterator[bytes]:
        """Each content that gives the new one when the upstream's edits merge cleanly into it."""
        path, _, new = change
        start = self._changes[path][-1].old if path in self._changes else None
        for theirs in self.versions(path)[:_VERSIONS_TRIED]:
            if (ours := _without(self._git, new, start, theirs)) is not None:
                yield ours


def before_rebasing(git: Git, base: str, changes: Sequence[Change]) -> Iterator[Change]:
    """Each change as it would be on an earlier version of its file, before a clean rebase.

    Not on one after which the base has had the same edit: making it again would be a replay.
    """
    earlier: dict[str, list[Blob | None]] = {}
    paths = [change.path for change in changes]
    for path, old, _ in git.history([f"--max-count={_COMMITS_TRIED}", base], paths):
        earlier.setdefault(path, []).append(old)
    for path, old, new in changes:
        starts = earlier.get(path, [])[:_VERSIONS_TRIED]
        for place, start in enumerate(starts):
            if not (old and new and start and old.mode == new.mode == start.mode):
                break
            ours = _without(git, new, start, old)
            since = filter(None, starts[:place])
            if ours is not None and all(_lacks(git, later, start, ours) for later in since):
                yield Change(path, start, Blob(new.mode, git.id_of(ours)))


def _without(git: Git, new: Blob | None, start: Blob | None, theirs: Blob | None) -> bytes | None:
    """The content that gives `new` when the edits from `start` to `theirs` merge into it."""
    if not (contents := _contents(git, new, start, theirs)):
        return None
    merged, before, after = contents
    ours = _merge(git, merged, after, before)
    return ours if ours is not None and _merge(git, ours, before, after) == merged else None


def _lacks(git: Git, later: Blob, start: Blob, ours: bytes) -> bool:
    """Whether the edits from `start` to `ours` would be news to a later version."""
    contents = _contents(git, later, start)
    return bool(contents) and _merge(git, contents[0], contents[1], ours) not in (None, contents[0])


def _contents(git: Git, *blobs: Blob | None) -> list[bytes]:
    """Nothing, unless each is a file of a size to merge. A partial clone may lack some."""
    files = [blob for blob in blobs if blob and blob.mode not in (LINK, SUBMODULE)]
    with suppress(GitError):
        contents = [git.read(blob.id, _MAX_MERGED_BYTES) for blob in files]
        if len(files) == len(blobs) and max(map(len, contents)) < _MAX_MERGED_BYTES:
            return contents
    return []


def _merge(git: Git, ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
    """None if they conflict. `merge-file` runs no merge driver."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        files = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
        for name, content in zip(files, (ours, base, theirs), strict=True):
            with open(name, "wb") as file:
                file.write(content)
        process = git.start("merge-file", "--stdout", *files)
        merged = process.communicate()[0]
    return None if process.returncode else merged
