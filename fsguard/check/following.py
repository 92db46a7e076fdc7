"""Follows the pointers that a tree's protected files hold, at any depth."""

from __future__ import annotations

import os
from functools import cache, partial
from posixpath import basename, dirname, normpath

from fsguard.check.trees import Tree
from fsguard.git import SUBMODULE, Git
from fsguard.protection.agenda import Agenda
from fsguard.protection.catalogue import Catalogue, is_protected
from fsguard.protection.holders import Holder, holder_at
from fsguard.protection.pointed import Pointed
from fsguard.protection.pointers import (
    MAX_HOLDER_BYTES,
    MAX_HOPS,
    TARGET_SYNTAX,
    Kind,
    Pointer,
    pointers_in,
)


class Holders:
    """Remembers what files hold, as the trees of one check share nearly all of them."""

    def __init__(self, git: Git, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.home = os.path.expanduser("~")
        self.at = cache(partial(holder_at, classify=catalogue.classify))
        self.pointers = cache(self._pointers)
        self._git = git

    def _pointers(self, holder: Holder, blob_id: str) -> list[Pointer]:
        return pointers_in(holder, self._git.read(blob_id, MAX_HOLDER_BYTES + 1), self.home)


class Following:
    """One pass. A file is known by its real path, and by the alias under which tools find it."""

    def __init__(self, tree: Tree, holders: Holders) -> None:
        self._tree = tree
        self._holders = holders
        self._pointed = Pointed(holders.catalogue)
        self._agenda = Agenda()

    def run(self, config: Holder, config_content: bytes) -> Pointed:
        """The repository's config is in no tree, but may name tracked hooks and includes."""
        for path in (*self._tree.holders, *sorted(self._tree.links)):
            self._entry(path, path, whole=False)
        self._follow_all(pointers_in(config, config_content, self._holders.home), config, 0)
        self._agenda.run()
        return self._pointed

    def _entry(self, real: str, alias: str, whole: bool) -> None:
        """`whole` says that everything in the entry's folder is protected, whatever its name."""
        if real in self._tree.links:
            classify = self._holders.catalogue.classify
            if not (whole or is_protected(classify(alias, "link"))):
                return
            whole = whole or is_protected(classify(alias, "folder"))
            real = self._follow(Pointer(alias, real, Kind.LINK), whole)
            self._folder(real, alias, whole)
        if holder := self._holders.at(alias):
            self._holder(real, holder, 0)

    def _folder(self, real: str, alias: str, whole: bool) -> None:
        def enter() -> None:
            for path in self._tree.under(real):
                self._entry(path, alias + path[len(real) :], whole)

        if real.startswith(self._tree.prefix):
            self._agenda.once((real, basename(alias), whole), enter)

    def _holder(self, real: str, holder: Holder, hops: int) -> None:
        if real.startswith(self._tree.prefix):
            key = (real, holder.syntax, holder.project, self._tree.resolve(dirname(holder.path))[0])
            self._agenda.once(key, partial(self._read, real, holder, hops))

    def _read(self, real: str, holder: Holder, hops: int) -> None:
        blob = self._tree.get(real)
        if blob is None or blob.mode == SUBMODULE:
            return
        # Tools differ on whether a linked file's paths start at the link or at the file.
        for path in dict.fromkeys((holder.path, real)):
            pointers = self._holders.pointers(holder._replace(path=path), blob.id)
            self._follow_all(pointers, holder, hops)

    def _follow_all(self, pointers: list[Pointer], holder: Holder, hops: int) -> None:
        for pointer in pointers:
            target = self._follow(pointer._replace(holder=holder.path))
            if hops < MAX_HOPS and (syntax := TARGET_SYNTAX.get(pointer.kind)):
                self._holder(target, Holder(pointer.target, syntax, holder.project), hops + 1)
            elif pointer.kind is Kind.HOOKS:
                self._folder(target, target, whole=True)

    def _follow(self, pointer: Pointer, whole: bool = False) -> str:
        target, way = self._tree.resolve(pointer.target)
        holder = normpath(pointer.holder)
        shown = holder.removeprefix(self._tree.prefix)
        self._pointed.add(Pointer(holder, target, pointer.kind), shown, whole, way)
        return target
