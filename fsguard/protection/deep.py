"""Deep holders, each read only once an operation comes within its reach.

A monorepo can have hundreds, and a hook call that read them all would be several times slower.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from fsguard.fs.paths import ancestors, is_within
from fsguard.policy.targets import Target
from fsguard.protection.spelling import readings

Deep = Mapping[str, Sequence[str]]
"""Holders' absolute paths, under the folded path of a folder that holds all they point at."""

EVERYWHERE = "/"


def by_reach(holders: Iterable[str], arrows: Iterable[tuple[str, str]]) -> Deep:
    """`arrows` has each holder with each path that it protects. One can lead to the next."""
    left = {
        folder
        for holder, target in arrows
        for folder in ancestors(holder)
        if not is_within(target, folder)
    }
    found: dict[str, list[str]] = {}
    for holder in sorted(holders):
        spellings = readings(next(folder for folder in ancestors(holder) if folder not in left))
        found.setdefault(EVERYWHERE if spellings[1:] else spellings[0], []).append(holder)
    return found


def reaching(deep: Deep, target: Target) -> set[str]:
    """The keys of the holders that could protect a target."""
    paths = (target.path, *target.aliases)
    # A new link can redirect a pointer from afar, and an 8.3 name can stand for any folder.
    if target.kind == "link" or any("~" in path for path in paths):
        return set(deep)
    spellings = (spelling for path in paths for spelling in readings(path))
    return {key for path in spellings for key in (path, *ancestors(path)) if key in deep}
