"""The settings of one open gate, kept in step with the disk and with other processes."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from fsguard.errors import ConfigError
from fsguard.fs.paths import is_within
from fsguard.fs.roots import Roots
from fsguard.policy.calls import Call
from fsguard.policy.evaluator import Stance
from fsguard.policy.terms import BYPASS_MODE, MODE_NAMES, Behavior, Mode, Source, one_of
from fsguard.settings.files import SettingsFiles
from fsguard.settings.merging import Layer, Settings, merge
from fsguard.store.database import Store
from fsguard.text import printable

if TYPE_CHECKING:
    from contextvars import ContextVar

    from fsguard.policy.protect import ProtectedPatterns
    from fsguard.policy.rules import Rule
    from fsguard.policy.ruleset import RuleSet
    from fsguard.settings.session import NamedSession

_KEPT_SCOPES = 64


class LiveSettings:
    def __init__(
        self,
        roots: Roots,
        store: Store,
        tools: tuple[str, ...],
        notify: Callable[[str], None] | None,
    ) -> None:
        self.lock = threading.RLock()
        self.settings = Settings()
        self.stance = Stance()
        self.protect: ProtectedPatterns | None = None
        self.withdrawn_roots: set[tuple[str, bool]] = set()
        self.files = SettingsFiles(roots, store, tools)
        self._roots, self._store = roots, store
        self._notify = notify or _warn
        self._notices: set[str] = set()
        self._given_roots = {(root.path, root.writable) for root in roots.all}
        self._settings_roots: dict[tuple[str, bool], str] = {}
        self._own_layers: list[Layer] = []
        self._file_layers: list[Layer] = []
        self._session: NamedSession | None = None
        self._mode: str | None = None
        self._bypass: bool | None = None
        self._scope: ContextVar[tuple[Rule, ...]] | None = None
        self._scoped: dict[tuple[Rule, ...], RuleSet] = {}
        self._stale = False

    def start(
        self,
        mode: str | None,
        bypass: bool | None,
        session: str | None,
        options: Mapping[str, Any],
        flags: Mapping[str, Any] | None,
    ) -> None:
        if not (bypass is None or isinstance(bypass, bool)):
            raise ConfigError(f"bypass is {bypass!r}.", next_step="Give True or False.")
        self._bypass = bypass
        self._mode = None if mode is None else self._checked_mode(mode)
        self._file_layers = self.files.load()
        given = {key: value for key, value in options.items() if value is not None}
        for source, table in ((Source.FLAG, flags), (Source.CLI, given)):
            if table:
                self._own_layers.append(self._read(table, source))
        if session is not None:
            from fsguard.settings.session import NamedSession

            self._session = NamedSession(self._store, session)
            settings = merge([*self._file_layers, *self._own_layers])
            asked = next((o.values for o in self._own_layers if o.source is Source.CLI), {})
            self._bypass = self._session.open(self._mode, bypass, asked, settings)
            self._mode = self._session.local_mode
        self._rebuild()

    def refresh(self) -> None:
        """Raises `ConfigError` for as long as a settings file is broken."""
        if self.files.changed() or self._stale or (self._session and self._session.changed()):
            with self.lock:
                # Other threads must wait here, though the files already look read to them.
                self._stale = True
                self._file_layers = self.files.load()
                if self._session:
                    self._session.reload()
                    self._mode = self._session.local_mode
                self._rebuild()
                self._stale = False
        if self._session:
            self._session.renew(self.settings)

    def stance_for(self, call: Call) -> Stance:
        if not call.scope:
            return self.stance
        with self.lock:
            if call.scope not in self._scoped:
                if len(self._scoped) >= _KEPT_SCOPES:
                    self._scoped.clear()
                self._scoped[call.scope] = self._rule_set(self.settings.rules + call.scope)
            return self.stance._replace(rules=self._scoped[call.scope])

    def set_mode(self, name: str) -> None:
        with self.lock:
            name = self._checked_mode(name)
            if self._session:
                self._session.set_mode(name)
                self._session.reload()
            self._mode = None if self._session else name
            self._rebuild()

    def scoped_rules(self) -> tuple[Rule, ...]:
        return () if self._scope is None else self._scope.get(())

    def scope(self, lists: Mapping[str, Sequence[str]]) -> AbstractContextManager[None]:
        rules = self._checked_rules({"permissions": lists}, Source.COMMAND).rules
        return self.scope_of(tuple(rule._replace(group=hash(rules)) for rule in rules))

    @contextmanager
    def scope_of(self, rules: tuple[Rule, ...]) -> Iterator[None]:
        from contextvars import ContextVar

        with self.lock:
            self._scope = self._scope or ContextVar("fsguard scope")
        token = self._scope.set(tuple(dict.fromkeys(self.scoped_rules() + rules)))
        try:
            yield
        finally:
            self._scope.reset(token)

    def remember(
        self, rules: Sequence[str], behavior: str, source: str, tools: Sequence[str] = ()
    ) -> bool:
        """Add rules to one source. Those that cannot reach the disk last until the gate closes."""
        from fsguard.settings.saving import save_rules

        behavior = one_of(Behavior, behavior, "behavior")
        source = Source(one_of(("session", "local", "project", "user"), source, "place for a rule"))
        layer = self._checked_rules({behavior: rules, "tools": tools}, source)
        with self.lock:
            if source is not Source.SESSION:
                saved = save_rules(self.files, source, behavior, layer.rules)
            elif saved := self._session is not None:
                self._session.add_rules(behavior, rules)
            if not saved:
                self._own_layers.append(layer)
            self._stale = True
            self.refresh()
        return saved

    def still_reaches(self, path: str, writing: bool) -> bool:
        """Whether a root that has not been withdrawn holds `path`."""
        held = {(root.path, root.writable) for root in self._roots.all} - self.withdrawn_roots
        return any(is_within(path, root) for root, writable in held if writable or not writing)

    def _read(self, table: Mapping[str, Any], source: Source) -> Layer:
        from fsguard.settings.parsing import read_options

        with self.lock:
            return read_options(table, source, self.files.tools)

    def _checked_rules(self, table: Mapping[str, Any], source: Source) -> Layer:
        """Some faults show only against the roots, and a saved one would stop the gate for good."""
        layer = self._read(table, source)
        self._rule_set(layer.rules)
        return layer

    def _checked_mode(self, name: str) -> str:
        name = one_of(MODE_NAMES, name, "mode")
        if name == BYPASS_MODE and self._bypass is False:
            raise ConfigError(
                f"{BYPASS_MODE} contradicts a gate or session whose bypass is off.",
                next_step="Choose another mode, or start a new session with bypass.",
            )
        return name

    def _rebuild(self) -> None:
        recorded = [self._session.layer] if self._session else []
        settings = merge([*self._file_layers, *self._own_layers, *recorded])
        self._open_roots(settings)
        name = self._mode or settings.mode
        bypass = name == BYPASS_MODE if self._bypass is None else self._bypass
        name = Mode.ACCEPT_EDITS if name == BYPASS_MODE else name
        notices = [
            f"{self._roots.display(file)} is not trusted, so it cannot set {', '.join(keys)}. "
            "A person can run `fsguard trust`."
            for file, keys in settings.ignored
        ]
        if (limit := settings.loosest_mode) not in (None, BYPASS_MODE):
            if bypass or MODE_NAMES.index(name) > MODE_NAMES.index(limit):
                notices.append(f"The policy file allows nothing looser than {limit} mode.")
            name, bypass = min(name, str(limit), key=MODE_NAMES.index), False
        if bypass:
            notices.append("Bypass is on: only denies and immune asks stop a call.")
        rules = self._rule_set(settings.rules) if settings.rules else None
        self.protect = self._protected(settings) if settings.protect else None
        self.settings, self._scoped = settings, {}
        self.stance = Stance(
            Mode(name), bypass, settings.allow_code, settings.ceiling, rules, self._roots.display
        )
        for notice in notices:
            if notice not in self._notices:
                self._notify(notice)
        self._notices = set(notices)

    def _rule_set(self, rules: Sequence[Rule]) -> RuleSet:
        from fsguard.policy.ruleset import RuleSet

        return RuleSet(rules, self.files.places())

    def _protected(self, settings: Settings) -> ProtectedPatterns:
        from fsguard.policy.protect import ProtectedPatterns

        return ProtectedPatterns(settings.protect, self.files.places())

    def _open_roots(self, settings: Settings) -> None:
        wanted = [(path, True) for path in settings.extra_roots]
        wanted += [(path, False) for path in settings.read_roots]
        for path, writable in wanted:
            if (path, writable) not in self._settings_roots:
                real = self._roots.add(os.path.expanduser(path), writable=writable)
                self._settings_roots[path, writable] = real
            real, workspace = self._settings_roots[path, writable], self._roots.primary
            spelled = os.path.normpath(os.path.join(workspace, os.path.expanduser(path)))
            if is_within(spelled, workspace) and not is_within(real, workspace):
                raise ConfigError(
                    f"The root {path} in the settings is a link that any edit could re-point.",
                    code="bad_root",
                    next_step="Name the folder that it leads to.",
                )
        kept = self._given_roots | {(self._settings_roots[key], key[1]) for key in wanted}
        self.withdrawn_roots = {(root.path, root.writable) for root in self._roots.all} - kept


def _warn(notice: str) -> None:
    print(f"fsguard: {printable(notice)}", file=sys.stderr)
