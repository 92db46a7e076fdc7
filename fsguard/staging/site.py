"""Where a journalled change meets the disk: what a commit and a rollback have in common."""

from __future__ import annotations

from fsguard.fs.flushing import flush_all
from fsguard.fs.folders import DESCRIPTOR_BUDGET, NO_SUCH_FOLDER, Folders
from fsguard.fs.paths import parent_of
from fsguard.staging import inplace
from fsguard.staging.ledger import Ledger, Record
from fsguard.staging.spares import Spares
from fsguard.staging.steps import Entry


class Site:
    def __init__(self, ledger: Ledger, record: Record, folders: Folders) -> None:
        self.ledger = ledger
        self.record = record
        self.folders = folders
        self.steps = record.plan.steps
        self.spares = Spares(record.row.token, self.steps)
        self.reach = record.rounds[0].stop
        self.rewriting: int | None = None
        self.held_from = len(self.steps)
        """Steps from here on may have landed in a folder that only its descriptor can find."""
        self.unflushed: dict[str, None] = {}

    def touched(self, path: str) -> None:
        """Note that the name `path` came, went or changed."""
        if self.ledger.durable:
            self.unflushed[parent_of(path)] = None

    def flush(self) -> None:
        """Flush the folders that were touched, but for those removed since."""
        while self.unflushed:
            fds: list[int] = []
            while self.unflushed and len(fds) < DESCRIPTOR_BUDGET:
                try:
                    fds.append(self.folders.open(self.unflushed.popitem()[0]))
                except OSError as error:
                    if error.errno not in NO_SUCH_FOLDER:
                        raise
            flush_all(fds)
            if self.unflushed:
                self.folders.close()

    def set_reach(self, reach: int) -> None:
        """Cross from one round to another, once the disk has what was done in it."""
        if reach != self.reach:
            self.flush()
            self.ledger.set_progress(self.record, reach)
            self.reach = reach

    def rewrite(self, index: int, old: Entry, new: Entry) -> None:
        """Write a step's file in place, with the journal aware that it may be left torn."""
        path = self.steps[index].path
        with inplace.open_sole_name(self.folders, path, old) as fd:
            self.ledger.set_progress(self.record, self.reach, index)
            self.rewriting = index
            inplace.rewrite(
                fd, old, new, self.folders.roots.display(path), flush=self.ledger.durable
            )
        self.ledger.set_progress(self.record, self.reach)
        self.rewriting = None
