"""Whether a path is protected in one tree: by name, by a pointer, by settings or by shape."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from posixpath import basename

from fsguard.check.settings import SettingsFile
from fsguard.check.trees import Tree
from fsguard.fs.paths import ancestors, parent_of
from fsguard.git import LINK, SUBMODULE, Blob
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import Catalogue, Level, Surface, is_protected
from fsguard.protection.git_layout import HEAD_BYTES, MAKES_GIT_DIR, is_git_shaped, makes_git_dir
from fsguard.protection.pointed import Pointed
from fsguard.protection.spelling import fold


def protected(category: str, reason: str) -> Surface:
    return Surface(Level.PROTECTED, category, reason, "")


_IN_GIT_DIR = protected(
    "git", "It is in a folder shaped like a git directory, whose config and hooks git would run."
)


class Judge:
    def __init__(
        self, tree: Tree, catalogue: Catalogue, pointed: Pointed, settings: Sequence[SettingsFile]
    ) -> None:
        self._tree = tree
        self._catalogue = catalogue
        self._pointed = pointed
        self._matchers = [_matcher(file) for file in settings if file.layer.values.get("protect")]
        folders = {parent_of(path) for path in map(fold, tree.heads) if basename(path) == "head"}
        self._git_dirs = {one for one in folders if is_git_shaped(partial(tree.has, one))}

    def surface(self, path: str, blob: Blob) -> Surface | None:
        """Why `blob` would be protected at an absolute path, if it would."""
        # A submodule, like a link, decides all that lies below its name.
        kind = "link" if blob.mode in (LINK, SUBMODULE) else "file"
        named = self._catalogue.classify(path, kind)
        if is_protected(named):
            return named
        if pointer := self._pointed.surface(path, kind):
            return pointer
        for match in self._matchers:
            if pattern := match(Target(path, (), kind)):
                return protected("settings", f"The settings protect {pattern}.")
        return self._shape(path, kind, blob)

    def _shape(self, path: str, kind: str, blob: Blob) -> Surface | None:
        if self._git_dirs and not self._git_dirs.isdisjoint(ancestors(fold(path))):
            return _IN_GIT_DIR
        start = partial(self._tree.git.read, blob.id, HEAD_BYTES)
        return (
            MAKES_GIT_DIR if blob.mode != SUBMODULE and makes_git_dir(path, kind, start) else None
        )


def _matcher(file: SettingsFile) -> Callable[[Target], str | None]:
    from fsguard.policy.patterns import Places
    from fsguard.policy.protect import ProtectedPatterns

    places = Places(file.folder, os.path.expanduser("~"), (), os.path.realpath)
    return ProtectedPatterns([file.layer.values["protect"]], places).match
