"""Whether a change touches a protected path."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from fsguard.fs.folders import Folders
from fsguard.fs.roots import Roots
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import Catalogue, Surface, strongest


class Protection:
    def __init__(self, roots: Roots, known: Callable[[], Iterable[str]] = lambda: ()) -> None:
        self.catalogue = Catalogue(os.environ, [root.path for root in roots.all], os.path.realpath)

    def refresh(self) -> None:
        pass

    def invalidate(self) -> None:
        pass

    def close(self) -> None:
        pass

    def surface(self, target: Target, folders: Folders) -> Surface | None:
        best = None
        for path in (target.path, *target.aliases):
            best = strongest(best, self.catalogue.classify(path, target.kind))
        return best


def linked_git_dirs(roots: Roots) -> list[str]:
    return []
