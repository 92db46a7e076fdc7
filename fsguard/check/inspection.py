"""Finds the protected changes in a scope, by the rules from before them and from after."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from fsguard.check.following import Following, Holders
from fsguard.check.judge import Judge, protected
from fsguard.check.listing import Listing
from fsguard.check.scopes import Scope
from fsguard.check.settings import SettingsFile, machine_settings, read_plainly, tree_settings
from fsguard.check.trees import Tree
from fsguard.errors import ConfigError
from fsguard.fs.paths import ancestors, parent_of
from fsguard.git import LINK, RAW_DIFF, SUBMODULE, Change, Git, parse_changes
from fsguard.protection.catalogue import Catalogue, Surface
from fsguard.protection.holders import Holder, Syntax
from fsguard.protection.pointers import MAX_HOLDER_BYTES


class Flagged(NamedTuple):
    change: Change
    surface: Surface


class Inspection:
    def __init__(self, git: Git, scope: Scope) -> None:
        self.git, self.scope = git, scope
        self.top = _with_slashes(git.top)
        self.base_settings: list[SettingsFile] = []
        """What the base revision's own files say, once `changes` has read them."""

        self._catalogue = Catalogue(os.environ, [self.top], os.path.realpath)
        self._holders = Holders(git, self._catalogue)

    def changes(self) -> list[Flagged]:
        git, (base, head, base_tip, *_) = self.git, self.scope
        changes = self._changes(base or git.id_of(b"", "tree"))
        if not changes:
            return []
        prefix = self._listing.prefix
        folders = _folders_above(prefix + change.path for change in changes)
        earlier = [{path: old for path, old, _ in changes}]
        if head and base_tip not in (None, base):
            earlier.append({path: new for path, _, new in git.changes(head, str(base_tip))})
        judges = [self._judge(self.tree, tree_settings(self.tree, folders))]
        fallback = None
        for tree in (Tree(git, self._listing, differences) for differences in earlier):
            try:
                self.base_settings = tree_settings(tree, folders)
            except ConfigError as error:
                # An error here would bar the very commit that repairs the file.
                reason = f"The earlier settings are broken, and may protect it. {error.message}"
                self.base_settings, fallback = [], protected("settings", reason)
            judges.append(self._judge(tree, self.base_settings))
        found = ((change, _surface(judges, prefix, change) or fallback) for change in changes)
        return [Flagged(change, surface) for change, surface in found if surface]

    def files(self) -> list[Flagged]:
        """Every protected file at the scope's head."""
        tree = self.tree
        judge = self._judge(tree, tree_settings(tree, _folders_above(tree.holders)))
        return [
            Flagged(Change(path, None, blob), surface)
            for path, blob in self._listing.entries()
            if (surface := judge.surface(tree.prefix + path, blob))
        ]

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.git, self._listing, {})

    @cached_property
    def machine_settings(self) -> list[SettingsFile]:
        return machine_settings(self.git.top, self.top)

    @cached_property
    def anchor(self) -> str:
        """A regular file at the head, as near the top as there is."""
        files = (
            path for path, blob in self._listing.entries() if blob.mode not in (LINK, SUBMODULE)
        )
        return min(files, key=lambda path: path.count("/"), default="")

    def _changes(self, base: str) -> list[Change]:
        if self.scope.head:
            return self.git.changes(base, self.scope.head)
        words = ("diff-index", "--cached", "--ita-invisible-in-index", *RAW_DIFF, base, "--")
        # Both commands spend their time on loading the index, so they run side by side.
        with self.git.start(*words) as comparing:
            _ = self._listing
            return parse_changes(self.git.finish(comparing))

    @cached_property
    def _listing(self) -> Listing:
        head = self.scope.head
        words = ("ls-tree", "-r", "-z", head) if head else ("ls-files", "--stage", "-z")
        return Listing(self.git.run(*words), self.top)

    @cached_property
    def _config(self) -> tuple[Holder, bytes]:
        path = os.path.join(self.git.common_dir, "config")
        holder = Holder(_with_slashes(path), Syntax.GIT_CONFIG, self.top)
        return holder, read_plainly(path, MAX_HOLDER_BYTES + 1)

    def _judge(self, tree: Tree, settings: list[SettingsFile]) -> Judge:
        pointed = Following(tree, self._holders).run(*self._config)
        return Judge(tree, self._catalogue, pointed, [*self.machine_settings, *settings])


def _with_slashes(path: str) -> str:
    """An absolute path as the catalogue takes it: `C:\\app` becomes `/C:/app`."""
    return "/" + path.replace(os.sep, "/").lstrip("/")


def _surface(judges: list[Judge], prefix: str, change: Change) -> Surface | None:
    for blob in filter(None, (change.new, change.old)):
        for judge in judges:
            if surface := judge.surface(prefix + change.path, blob):
                return surface
    return None


def _folders_above(paths: Iterable[str]) -> set[str]:
    parents = set(map(parent_of, paths))
    return parents.union(*map(ancestors, parents))
