"""Where the paths that patterns name outright really lead, kept in step with the disk."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from threading import Lock

from fsguard.errors import EscapeError, GuardError
from fsguard.fs.folders import Folders, Found
from fsguard.fs.paths import parent_of
from fsguard.fs.roots import Roots
from fsguard.fs.walker import resolve
from fsguard.policy.patterns import Detours
from fsguard.settings.stamps import Stamp, settled_stamp


class LinkFinder:
    """While nothing changes, a call costs one `stat` for each folder on the way to the paths."""

    def __init__(self, roots: Roots, paths: Collection[str]) -> None:
        self._roots = roots
        self._paths = [path for path in paths if roots.contains(path)]
        self._lock = Lock()
        self._stamps: dict[str, Stamp] = {}
        self._seen: dict[str, dict[str, Found | str]] = {}
        self._detours: Detours | None = None

    def __call__(self) -> Detours:
        with self._lock:
            detours, self._detours = self._detours, None
            self._detours = self._survey() if detours is None or self._changed() else detours
            return self._detours

    def _changed(self) -> bool:
        for folder, known in self._stamps.items():
            stamp = settled_stamp(folder)
            if stamp is None or stamp != known:
                with Folders(self._roots) as folders:
                    if any(_look(folders, p) != found for p, found in self._seen[folder].items()):
                        return True
                self._stamps[folder] = stamp
        return False

    def _survey(self) -> Detours:
        self._stamps, self._seen = {}, {}
        detours = Detours({}, {})
        with Folders(self._roots) as folders:
            for path in self._paths:
                self._follow(folders, path, detours)
        return detours

    def _follow(self, folders: Folders, named: str, detours: Detours) -> None:
        def probe(path: str, _last: bool) -> Found | str:
            if path in self._roots.anchors:
                return Found.FOLDER
            folder = parent_of(path)
            if folder not in self._seen:
                self._stamps[folder], self._seen[folder] = settled_stamp(folder), {}
            seen = self._seen[folder]
            if path not in seen:
                seen[path] = _look(folders, path)
            if isinstance(seen[path], str):
                detours.links.setdefault(path, named)
            return seen[path]

        with suppress(GuardError):
            try:
                real = resolve(self._roots, named, probe).path
            except EscapeError as error:
                real = error.leads_to
            if real != named:
                detours.names.setdefault(real, []).append(named)


def _look(folders: Folders, path: str) -> Found | str:
    try:
        return folders.probe(path, False)
    except OSError:
        return Found.OTHER
