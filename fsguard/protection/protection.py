"""Whether a change touches a protected path: by its name, its folder's shape, or a pointer."""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from fsguard.errors import os_failure
from fsguard.fs.folders import Folders
from fsguard.fs.roots import Root, Roots
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import Catalogue, Surface, is_protected
from fsguard.protection.common_configs import CommonConfigs
from fsguard.protection.deep import EVERYWHERE, Deep, reaching
from fsguard.protection.evidence import Evidence
from fsguard.protection.git_dirs import GitShapes, linked_git_dirs
from fsguard.protection.pointed import Pointed
from fsguard.protection.pointers import Pointer
from fsguard.protection.survey import Survey

if TYPE_CHECKING:
    from fsguard.protection.inotify import Inotify

__all__ = ["Protection", "linked_git_dirs"]

# Closing an inotify descriptor takes milliseconds, so open one only when stamps have cost as much.
CALLS_BEFORE_INOTIFY = 32
_NAMES_BEFORE_INOTIFY = 5000
_FOLDER_BYTES_PER_NAME = 32

# Each group of deep holders costs a new survey, so past this many, all are read at once.
_GROUPS_ONE_BY_ONE = 16


class _Knowledge(NamedTuple):
    roots: tuple[Root, ...]
    catalogue: Catalogue
    pointed: Pointed
    shapes: GitShapes
    evidence: Evidence
    common: CommonConfigs
    unread: Deep


class Protection:
    """What is protected in a set of roots. Threads may share one.

    `known` gives the deeper files and links that hold pointers. It is called for every operation,
    and returns the same object for as long as nothing has changed.
    """

    def __init__(self, roots: Roots, known: Callable[[], Deep] | None = None) -> None:
        self._roots = roots
        self._known = known
        self._deep: Deep = {}
        self._wanted = {EVERYWHERE}
        self._lock = allocate_lock()
        self._process = os.getpid()
        self._knowledge: _Knowledge | None = None
        self._stale = True
        self._inotify: Inotify | None = None
        self._may_use_inotify = sys.platform == "linux"
        self._calls = 0

    def refresh(self) -> None:
        """Take in every change made so far. Call it once for each operation, before judging."""
        if self._process != os.getpid():
            self._after_fork()
        with self._lock:
            # Until this call has finished, notices that it takes from the queue would be lost.
            stale, self._stale = self._stale, True
            knowledge = self._knowledge
            try:
                if self._known and (deep := self._known()) is not self._deep:
                    stale, self._deep = stale or deep != self._deep, deep
                if (
                    (self._may_use_inotify and self._starts_inotify())
                    or stale
                    or knowledge is None
                    or knowledge.roots is not self._roots.all
                    or knowledge.evidence.changed()
                    or (knowledge.common.configs and knowledge.common.changed())
                ):
                    self._rebuild()
                else:
                    knowledge.shapes.forget()
            except OSError as error:
                raise os_failure(error.errno, self._roots.primary) from error
            self._stale = False

    def surface(self, target: Target, folders: Folders) -> Surface | None:
        """The strongest reason why a target matters, or None if it is ordinary."""
        knowledge = self._knowledge or self._current()
        if knowledge.unread and (groups := reaching(knowledge.unread, target)):
            knowledge = self._with_groups(groups)
        _, catalogue, pointed, shapes, _, _, _ = knowledge
        notable = None
        for path in (target.path, *target.aliases):
            named = catalogue.classify(path, target.kind)
            if named and is_protected(named):
                return named
            if pointer := pointed.surface(path, target.kind):
                return pointer
            notable = notable or named
        return shapes.surface(target, folders) or notable

    def pointers(self) -> list[Pointer]:
        """Every pointer that is followed now, with absolute paths. Targets have no links left."""
        return sorted(self._with_groups(self._current().unread).pointed.pointers)

    def close(self) -> None:
        with self._lock:
            self._may_use_inotify = False
            self._stop_inotify()
            if self._knowledge:
                self._knowledge.common.close()

    def _current(self) -> _Knowledge:
        self.refresh()
        assert self._knowledge is not None
        return self._knowledge

    def _with_groups(self, groups: Iterable[str]) -> _Knowledge:
        with self._lock:
            if new := set(groups) - self._wanted:
                self._wanted |= new
                if len(self._wanted) > _GROUPS_ONE_BY_ONE:
                    self._wanted.update(self._deep)
                self._stale = True
        return self._current()

    def _rebuild(self) -> None:
        roots, old = self._roots, self._knowledge
        if old and old.roots is roots.all:
            catalogue = old.catalogue
        else:
            catalogue = Catalogue(os.environ, [root.path for root in roots.all], os.path.realpath)
        evidence = Evidence(roots, self._inotify)
        holders = [path for key in self._wanted for path in self._deep.get(key, ())]
        unread = {key: paths for key, paths in self._deep.items() if key not in self._wanted}
        common = CommonConfigs(roots)
        try:
            with Folders(roots) as folders:
                pointed = Survey(folders, catalogue, evidence).run(holders, common.configs)
                shapes = GitShapes(folders, evidence)
        except BaseException:
            common.close()
            raise
        if old:
            old.evidence.hand_over(evidence)
            old.common.close()
        self._knowledge = _Knowledge(
            roots.all, catalogue, pointed, shapes, evidence, common, unread
        )

    def _starts_inotify(self) -> bool:
        self._calls += 1
        if self._knowledge:
            listed = self._knowledge.evidence.names_listed
        else:
            listed = sum(root.status.st_size for root in self._roots.all) // _FOLDER_BYTES_PER_NAME
        if self._calls <= CALLS_BEFORE_INOTIFY and listed < _NAMES_BEFORE_INOTIFY:
            return False
        from fsguard.protection.inotify import Inotify

        self._may_use_inotify = False
        with suppress(OSError):
            self._inotify = Inotify()
        return self._inotify is not None

    def _stop_inotify(self) -> None:
        inotify, self._inotify, self._stale = self._inotify, None, True
        if inotify:
            inotify.close()

    def _after_fork(self) -> None:
        """The queue is the parent's, and the lock may belong to a thread that is not here."""
        self._lock = allocate_lock()
        self._may_use_inotify |= self._inotify is not None
        self._calls = 0
        self._stop_inotify()
        self._process = os.getpid()
