"""Compares the protected files with what is expected of them, for `audit` and `watch` alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from fsguard.audit.git_files import is_routine_change
from fsguard.audit.naming import IN_GIT_DIR
from fsguard.audit.replay import Replay
from fsguard.audit.scan import Scan
from fsguard.audit.versions import content, same_mode, same_version, version
from fsguard.audit.walk import note_unreadable
from fsguard.audit.worktrees import came_with_worktree, went_with_worktree, worktree_of
from fsguard.protection.catalogue import Surface
from fsguard.protection.pointers import Pointer
from fsguard.staging import plans
from fsguard.staging.ledger import Ledger
from fsguard.staging.looking import look
from fsguard.staging.steps import Entry, same_content
from fsguard.store.baseline import approvals_after

_IN_MEMORY_BYTES = 64 << 10


class Drift(NamedTuple):
    path: str
    before: Entry | None
    after: Entry | None
    surface: Surface

    @property
    def change(self) -> str:
        if self.before is None or self.after is None:
            return "deleted" if self.before else "added"
        if self.before.kind != self.after.kind:
            return "type"
        return "mode" if same_content(self.before, self.after) else "modified"


class Pulls(Protocol):
    def explain(self, path: str, entry: Entry | None, *, current: bool = False) -> bool: ...


class Tracker:
    """`cursor` is the last change of the journal that `expected` has taken in.

    `causes` are the pointers and patterns that were known. A file that only a newer one protects
    has not changed for being protected now.
    """

    def __init__(
        self, scan: Scan, expected: dict[str, Entry], cursor: int, causes: Iterable[str]
    ) -> None:
        self.scan = scan
        self.expected = expected
        self.cursor = cursor
        self.causes = set(causes)
        self.moved: set[str] = set()
        """Where `expected` has changed, for a caller who stores it."""

    def see(self, path: str) -> Entry | None:
        """What is there now. What cannot be read is noted in the scan."""
        try:
            return version(look(self.scan.checkout.fresh_folders(), path, _IN_MEMORY_BYTES))
        except OSError as error:
            note_unreadable(self.scan.unreadable, path, error)
            return None

    def accept(self, path: str, entry: Entry | None) -> None:
        self.moved.add(path)
        if entry is None:
            self.expected.pop(path, None)
        else:
            self.expected[path] = entry

    def compare(self, paths: set[str], ledger: Ledger, pulls: Pulls | None = None) -> list[Drift]:
        """The unexplained changes among `paths`. The caller holds the ledger's lock."""
        certain, possible = self._replay(ledger, pulls)
        drifts: dict[str, Drift] = {}
        released = []
        for path in sorted(paths | certain.touched):
            known = self.expected.get(path)
            if not self.scan.tracks(path) or not any(self._surfaces(path, "file", "link")):
                released.append(path)
                continue
            found = self.see(path)
            surface = next(self._surfaces(path, *(e.kind for e in (found, known) if e)), None)
            if self.scan.is_hidden(path):
                continue
            if surface is None:
                released.append(path)
            elif same_version(known, found):
                if path in certain.touched:
                    self.accept(path, found)
            elif self._explained(drift := Drift(path, known, found, surface), possible, pulls):
                self.accept(path, found)
            else:
                drifts[path] = drift
        self._admit_newly_protected(drifts)
        # While a holder's change is unexplained, what it has stopped pointing at is kept in view.
        for path in released:
            if path in self.expected and (not drifts or path in certain.touched):
                self.accept(path, None)
        self.learn_causes(drifts)
        return list(drifts.values())

    def learn_causes(self, drifted: Iterable[str] = ()) -> None:
        doubted = set(drifted)
        sound = (
            target for holder, target, _ in self.scan.pointed.pointers if holder not in doubted
        )
        patterns = (text for texts in self.scan.checkout.gate.settings.protect for text in texts)
        self.causes = {*map(_cause, sound), *patterns, *(self.causes if doubted else ())}

    def _surfaces(self, path: str, *kinds: str) -> Iterator[Surface]:
        surfaces = (self.scan.surface(path, "link" if kind == "link" else "file") for kind in kinds)
        return filter(None, surfaces)

    def _replay(self, ledger: Ledger, pulls: Pulls | None) -> tuple[Replay, Replay]:
        """One replay of the changes that are known to have landed, and one of all."""

        def vouch(path: str, entry: Entry | None) -> bool:
            known = self.expected.get(path)
            routine = "/.git/" in path and _is_routine(Drift(path, known, entry, IN_GIT_DIR))
            return routine or bool(pulls and pulls.explain(path, entry))

        certain = possible = Replay(self.expected, vouch)
        for approval in approvals_after(ledger.journal, self.cursor):
            steps = plans.decode(approval.plan, approval.pack, ledger.roots).steps
            if not approval.landed and possible is certain:
                possible = Replay(dict(self.expected), vouch)
            for replay in {possible, certain} if approval.landed else {possible}:
                replay.apply(steps, approval.time)
        self.cursor = ledger.lock.mark.settled
        self.moved |= certain.touched
        return certain, possible

    def _explained(self, drift: Drift, replay: Replay, pulls: Pulls | None) -> bool:
        path, known, found, _ = drift
        if same_version(replay.expected.get(path), found) or _is_routine(drift):
            return True
        status = found and self.scan.checkout.fresh_folders().status(path)
        if found and status and replay.brought(path, found, status):
            return True
        if found and not known and came_with_worktree(self.scan, path, found, self.expected):
            return True
        if not found and went_with_worktree(self.scan, path):
            return True
        return bool(pulls and pulls.explain(path, found, current=True))

    def _admit_newly_protected(self, drifts: dict[str, Drift]) -> None:
        """A new holder can itself be newly protected, so go round until nothing more is."""
        while admitted := [d for d in drifts.values() if self._is_newly_protected(d, drifts)]:
            for drift in admitted:
                self.accept(drift.path, drifts.pop(drift.path).after)

    def _is_newly_protected(self, drift: Drift, drifts: dict[str, Drift]) -> bool:
        if drift.before or drift.surface.category not in ("pointer", "settings"):
            return False
        if drift.surface.category == "settings" and drift.surface.pattern in self.causes:
            return False
        pointers = [way.pointer for way in self.scan.reached.get(drift.path, ())]
        if drift.surface.category == "pointer" and not pointers:
            return False
        return all(self._is_new(pointer) and pointer.holder not in drifts for pointer in pointers)

    def _is_new(self, pointer: Pointer) -> bool:
        """One that a worktree has copied is not, or any file could ride in as its target."""
        holder, target, _ = pointer
        if _cause(target) in self.causes:
            return False
        if worktree := worktree_of(self.scan, target):
            return _cause(worktree.original(target)) not in self.causes
        return worktree_of(self.scan, holder) is None


def _cause(target: str) -> str:
    return f"\0{target}"


def _is_routine(drift: Drift) -> bool:
    path, before, after, surface = drift
    if surface is not IN_GIT_DIR or any(e and e.kind != "file" for e in (before, after)):
        return False
    old, new = content(before), content(after)
    if (old is None) != (before is None) or (new is None) != (after is None):
        return False
    return same_mode(before, after) and is_routine_change(path, old, new)
