"""Works out from approved changes what the protected files should now be."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from fsguard.audit.versions import content, plain_mode, same_mode, same_version, version
from fsguard.fs.paths import ancestors, is_within
from fsguard.staging.steps import Entry, Step, same_content

Vouch = Callable[[str, Entry | None], bool]

# A change is journalled first, and renames its files within this time.
_LANDING_SECONDS = 2


class Replay:
    """`vouch` says whether a version that was not expected is sound all the same."""

    def __init__(self, expected: dict[str, Entry], vouch: Vouch) -> None:
        self.expected = expected
        self.touched: set[str] = set()
        self._vouch = vouch
        self._arrivals: dict[str, tuple[float, Entry | None]] = {}
        """When a move came to each path, and with what, if its plan says."""

    def apply(self, steps: Iterable[Step], time: float) -> None:
        for path, before, after, origin in steps:
            if origin is not None:
                self._move(origin, path)
                self._arrivals[path] = (time, after if after and after.digest else None)
            elif self._covers(path, version(before), after := version(after)):
                self.touched.add(path)
                self._arrivals.pop(path, None)
                if after is None:
                    self.expected.pop(path, None)
                else:
                    self.expected[path] = after

    def brought(self, path: str, found: Entry, status: os.stat_result) -> bool:
        """Whether an approved move brought this file, unchanged.

        Time stamps stand in for what its plan lacks: the mode, and the content of a folder.
        """
        if (top := self._arrival(path)) is None:
            return False
        time, moved = self._arrivals[top]
        untouched = status.st_ctime <= time + _LANDING_SECONDS * (top == path)
        if moved and top == path:
            return same_content(moved, found) and (untouched or self._is_usual_mode(path, found))
        return path not in self.expected and untouched and status.st_mtime <= time

    def _is_usual_mode(self, path: str, found: Entry) -> bool:
        known = self.expected.get(path)
        return same_mode(known, found) if known else found.kind == "link" or not plain_mode(found)

    def _arrival(self, path: str) -> str | None:
        places = (path, *ancestors(path)) if self._arrivals else ()
        return next(filter(self._arrivals.__contains__, places), None)

    def _move(self, origin: str, path: str) -> None:
        self.touched.add(path)
        self._arrivals.pop(origin, None)
        for old in [old for old in self.expected if is_within(old, origin)]:
            new = path + old[len(origin) :]
            self.expected[new] = self.expected.pop(old)
            self.touched |= {old, new}

    def _covers(self, path: str, before: Entry | None, after: Entry | None) -> bool:
        """A yes to one line is no yes to what somebody else had put into the same file."""
        known = self.expected.get(path)
        if same_version(known, before):
            return before is not None or after is not None
        if before is None or after is None:
            return True
        if known is None and (top := self._arrival(path)):
            moved = self._arrivals[top][1]
            if moved is None or same_content(moved, before):
                return True
        saw_all = same_mode(known, before) and _shares_nothing(before, after)
        return saw_all or self._vouch(path, before)


def _shares_nothing(before: Entry, after: Entry) -> bool:
    """Whether the diff that the person saw held every line."""
    old, new = content(before), content(after)
    if old is None or new is None or b"\0" in old + new:
        return False
    return not any(line.strip() for line in set(old.splitlines()) & set(new.splitlines()))
