"""The git config that a linked worktree shares, which lies outside the roots."""

from __future__ import annotations

from contextlib import suppress

from fsguard.errors import ConfigError
from fsguard.fs.folders import Folders
from fsguard.fs.paths import join
from fsguard.fs.roots import Roots
from fsguard.protection.evidence import Evidence
from fsguard.protection.git_dirs import common_dir, linked_worktrees
from fsguard.protection.holders import Holder, Syntax
from fsguard.protection.pointers import MAX_HOLDER_BYTES


class CommonConfigs:
    """A relative `core.hooksPath` there names a folder in each worktree."""

    def __init__(self, roots: Roots) -> None:
        self.configs: list[tuple[Holder, bytes]] = []
        self._held: list[tuple[Roots, Evidence]] = []
        try:
            for worktree, git_dir in linked_worktrees(roots).items():
                # What is closed to fsguard is closed to this user's git too.
                with suppress(ConfigError):
                    self._read(Roots(common_dir(git_dir)), worktree)
        except BaseException:
            self.close()
            raise

    def _read(self, common: Roots, worktree: str) -> None:
        evidence = Evidence(common, None)
        self._held.append((common, evidence))
        path = join(common.primary, "config")
        with Folders(common) as folders:
            content = evidence.content(folders, path, MAX_HOLDER_BYTES + 1)
        self.configs.append((Holder(path, Syntax.GIT_CONFIG, worktree), content))

    def changed(self) -> bool:
        return any(evidence.changed() for _, evidence in self._held)

    def close(self) -> None:
        while self._held:
            self._held.pop()[0].close()
