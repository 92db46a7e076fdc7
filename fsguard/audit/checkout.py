"""A workspace opened for auditing, with the same settings and store as its guard."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from fsguard.fs.folders import Folders
from fsguard.fs.paths import StrPath, join
from fsguard.fs.roots import Roots
from fsguard.gate import Gate
from fsguard.policy.targets import Target
from fsguard.protection.git_dirs import common_dir, linked_git_dirs
from fsguard.settings.files import SettingsFiles

if TYPE_CHECKING:
    from fsguard.policy.protect import ProtectedPatterns
    from fsguard.staging.ledger import Ledger


class Checkout:
    def __init__(self, root: StrPath, state_dir: StrPath | None = None) -> None:
        with closing(Roots(root)) as alone:
            self.shared_git_dirs = list(map(common_dir, linked_git_dirs(alone)))
            """A linked worktree runs the hooks and the config that are kept here."""
        self.gate = Gate(root, read_roots=self.shared_git_dirs, state_dir=state_dir)
        self.roots, self.store = self.gate.roots, self.gate.store
        self.top = self.roots.primary
        self.show = self.roots.display
        self.folders = Folders(self.roots)
        self._ledger: Ledger | None = None

    def __enter__(self) -> Checkout:
        return self

    def __exit__(self, *_: object) -> None:
        self.folders.close()
        if self._ledger:
            self._ledger.journal.close()
        self.gate.close()

    def holds(self, path: str) -> bool:
        tops = (self.top, *self.shared_git_dirs)
        return f"{path}/".startswith(tuple(join(top, "") for top in tops))

    def fresh_folders(self) -> Folders:
        """`folders` with room for more. Nothing is written here, so none needs to stay held."""
        if self.folders.full:
            self.folders.close()
        return self.folders

    def protect_patterns(self) -> ProtectedPatterns | None:
        """What the settings add to the catalogue."""
        if not self.gate.settings.protect:
            return None
        from fsguard.policy.protect import ProtectedPatterns

        places = SettingsFiles(self.roots, self.store, ()).places()
        return ProtectedPatterns(self.gate.settings.protect, places)

    def may_quote(self, path: str) -> bool:
        """A report must not be a way round a rule against reading a file."""
        if not self.gate.settings.rules:
            return True
        decision = self.gate.decide(self.gate.read_call(Target(path)))
        return decision.rule is None or decision.behavior == "allow"

    @contextmanager
    def settled(self) -> Iterator[Ledger]:
        """Keeps guards from changing anything, so that the journal and the files agree."""
        from fsguard.staging.ledger import Ledger
        from fsguard.staging.settling import settle

        ledger = self._ledger = self._ledger or Ledger(self.store, self.roots, None, durable=True)
        with ledger.lock:
            settle(ledger)
            self.folders.close()
            yield ledger
