"""What the upstream branches have done to some paths since the base of a change."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from fsguard.git import LINK, SUBMODULE, Blob, Change, Git, GitError

# Each try costs two runs of git, and a merge is nearly always of the latest version.
_VERSIONS_TRIED = 5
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
        if start is None or new is None or {start.mode, new.mode} & {LINK, SUBMODULE}:
            return
        for theirs in filter(None, self.versions(path)[:_VERSIONS_TRIED]):
            # A partial clone may lack the upstream's blobs.
            with suppress(GitError):
                contents = [self._git.read(b.id, _MAX_MERGED_BYTES) for b in (new, start, theirs)]
                merged, before, after = contents
                if max(map(len, contents)) < _MAX_MERGED_BYTES:
                    ours = self._merge(merged, after, before)
                    if ours is not None and self._merge(ours, before, after) == merged:
                        yield ours

    def _merge(self, ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
        """None if they conflict. `merge-file` runs no merge driver."""
        from tempfile import TemporaryDirectory

        with TemporaryDirectory() as folder:
            files = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
            for name, content in zip(files, (ours, base, theirs), strict=True):
                with open(name, "wb") as file:
                    file.write(content)
            process = self._git.start("merge-file", "--stdout", *files)
            merged = process.communicate()[0]
        return None if process.returncode else merged
