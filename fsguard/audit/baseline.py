"""The recorded state of the protected files, and their drift from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fsguard.audit.scan import Scan
from fsguard.audit.tracking import Drift, Tracker
from fsguard.audit.upstream import Upstream
from fsguard.audit.versions import content, loaded
from fsguard.errors import ConflictError, GuardError
from fsguard.fs.metadata import Metadata
from fsguard.staging.steps import Entry
from fsguard.store import baseline as tables

if TYPE_CHECKING:
    from fsguard.staging.ledger import Ledger

# Past this, files are known by their hashes alone: they can drift, but not be restored.
MAX_STORED_BYTES = 64 << 20
_ALWAYS_STORED_BYTES = 16 << 10


class Baseline:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.files = 0
        """How many are recorded, as of the latest call."""
        self.git_failures: list[GuardError] = []
        self._store = scan.checkout.store

    def record(self) -> None:
        """Make the first baseline."""
        with self.scan.checkout.settled() as ledger, self._store.transaction(flush=True):
            if tables.read_mark(self._store):
                raise ConflictError("A baseline was recorded meanwhile.", next_step="Run it again.")
            tracker = Tracker(self.scan, {}, ledger.lock.mark.settled, ())
            paths = [item.path for item in self.scan.items() if self.scan.tracks(item.path)]
            self._store_files((path, tracker.see(path)) for path in paths)
            self.scan.require_whole()
            tracker.learn_causes()
            self._mark(tracker, Upstream(self.scan, {}).notes(paths))
            self.files = len(paths)

    def drift(self) -> list[Drift]:
        """Take in approved and pulled changes, and return the rest."""
        with self._tracking() as (tracker, ledger, notes):
            return self._compare(tracker, ledger, notes)

    def adopt(self, drifts: Iterable[Drift]) -> None:
        """Expect from now on the very versions that a person was shown."""
        with self._tracking() as (tracker, ledger, notes):
            self._compare(tracker, ledger, notes)
            for drift in drifts:
                tracker.accept(drift.path, drift.after)
            self._compare(tracker, ledger, notes)

    @contextmanager
    def _tracking(self) -> Iterator[tuple[Tracker, Ledger, dict[str, Any]]]:
        with self.scan.checkout.settled() as ledger:
            cursor, notes = mark = tables.read_mark(self._store) or (0, {})
            expected = {file.path: self._entry(file) for file in tables.recorded(self._store)}
            tracker = Tracker(self.scan, expected, cursor, notes.get("causes", ()))
            upstream_notes = dict(notes.get("upstream", {}))
            yield tracker, ledger, upstream_notes
            self.files = len(expected)
            if tracker.moved or mark != (tracker.cursor, _notes(tracker, upstream_notes)):
                # A moved file's content is under its old path, so read all before writing any.
                moved = {path: _detached(expected.get(path)) for path in sorted(tracker.moved)}
                with self._store.transaction(flush=True):
                    self._store_files(moved.items())
                    self._mark(tracker, upstream_notes)

    def _compare(self, tracker: Tracker, ledger: Ledger, notes: dict[str, Any]) -> list[Drift]:
        upstream = Upstream(self.scan, notes)
        paths = {*tracker.expected, *(item.path for item in self.scan.items())}
        drifts = tracker.compare(paths, ledger, upstream)
        if not (drifts or self.scan.unreadable):
            notes.update(upstream.notes(tracker.expected))
        self.git_failures = upstream.failures
        return drifts

    def _mark(self, tracker: Tracker, upstream_notes: dict[str, Any]) -> None:
        tables.write_mark(self._store, tracker.cursor, _notes(tracker, upstream_notes))

    def _entry(self, file: tables.Recorded) -> Entry:
        stored = tables.Content(self._store, file.path)
        return Entry(
            file.kind, file.digest, file.size, Metadata(file.mode), stored, 0, file.executable
        )

    def _store_files(self, files: Iterable[tuple[str, Entry | None]]) -> None:
        room = MAX_STORED_BYTES - tables.content_bytes(self._store)
        for path, entry in files:
            if entry is None:
                tables.remove(self._store, path)
                continue
            # A package cache must not use up the room of the small files that matter most.
            fits = entry.kind == "file" and entry.size <= max(room, _ALWAYS_STORED_BYTES)
            room -= entry.size * fits
            mode = entry.metadata.mode
            file = tables.Recorded(
                path, entry.kind, entry.digest, entry.size, mode, entry.executable
            )
            tables.record(self._store, file, content(entry) if fits else None)


def _notes(tracker: Tracker, upstream_notes: dict[str, Any]) -> dict[str, Any]:
    return {"causes": sorted(tracker.causes), "upstream": upstream_notes}


def _detached(entry: Entry | None) -> Entry | None:
    return loaded(entry) if entry and isinstance(entry.content, tables.Content) else entry
