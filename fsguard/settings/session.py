"""A named session: recorded when it starts, and held to that when it is resumed."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

from fsguard.errors import ConfigError
from fsguard.policy.terms import BYPASS_MODE, MODE_NAMES, Mode, Source
from fsguard.settings.merging import Layer, Settings
from fsguard.store import sessions
from fsguard.store.database import Store

MAX_NAME = 200

# Use puts off a session's expiry, but only this often, to spare most calls a write.
_RENEWAL_SECONDS = 3600


def checked_name(name: object) -> str:
    if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= MAX_NAME):
        raise ConfigError(
            f"{name!r:.80} cannot name a session.",
            next_step=f"Use 1 to {MAX_NAME} printable characters.",
        )
    return name


class NamedSession:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, checked_name(name)
        self._row: sessions.SessionRow | None = None
        self._tightened: str | None = None
        self.layer = Layer(Source.SESSION, None, {})

    def open(
        self, mode: str | None, bypass: bool | None, asked: Mapping[str, Any], settings: Settings
    ) -> bool:
        """Start or resume the session, given the gate's options. Returns its bypass."""
        if sessions.find(self._store, self._name) is None:
            on = (mode or settings.mode) == BYPASS_MODE if bypass is None else bypass
            sessions.create(self._store, self._name, mode, on, _limits(settings), _expiry(settings))
        row = self.reload()
        if mode != Mode.PLAN or bypass:
            self._hold("bypass", bool(row.bypass), True if mode == BYPASS_MODE else bypass)
        for key, value in asked.items():
            if key in ("allow_code", "ceiling") or key.startswith("budgets."):
                self._hold(key, self.layer.values.get(key), value)
        if mode is not None and mode != row.mode:
            self._resume_in(mode, row, settings.mode)
        return bool(row.bypass)

    def _resume_in(self, mode: str, row: sessions.SessionRow, default: str) -> None:
        """Another mode may tighten this gate alone. Under bypass only `plan` would."""
        present, wanted = _plain(row.mode or default), _plain(mode)
        if wanted == present:
            return
        if MODE_NAMES.index(wanted) > MODE_NAMES.index(present) or (row.bypass and mode != "plan"):
            self._hold("mode", f"{present} with bypass" if row.bypass else present, mode)
        self._tightened = mode

    def _hold(self, what: str, recorded: object, given: object) -> None:
        if given is not None and given != recorded:
            raise ConfigError(
                f"The session {self._name} has {what} = {recorded}, which {given} contradicts.",
                code="session_mismatch",
                next_step="Leave that option out, or start a session under another name.",
            )

    @property
    def local_mode(self) -> str | None:
        """The mode that the session gives this gate, if it gives one."""
        modes = filter(None, (self._tightened, self._row and self._row.mode))
        return min(modes, key=MODE_NAMES.index, default=None)

    def renew(self, settings: Settings) -> None:
        if self._row and abs((expires := _expiry(settings)) - self._row.expires) > _RENEWAL_SECONDS:
            sessions.set_expiry(self._store, self._name, expires)
            self._row = self._row._replace(expires=expires)

    def changed(self) -> bool:
        return sessions.find(self._store, self._name) != self._row

    def reload(self) -> sessions.SessionRow:
        row = sessions.find(self._store, self._name)
        if row is None:
            raise ConfigError(f"The session {self._name} is gone.", next_step="Open a new gate.")
        self.layer = Layer(Source.SESSION, None, json.loads(row.limits))
        if lists := json.loads(row.rules):
            from fsguard.settings.parsing import read_options

            rules = read_options(lists, Source.SESSION, tools=None).rules
            self.layer = self.layer._replace(rules=rules)
        self._row = row
        return row

    def set_mode(self, mode: str) -> None:
        self._tightened = None
        if self.reload().mode != mode:
            sessions.set_mode(self._store, self._name, mode)

    def add_rules(self, behavior: str, rules: Sequence[str]) -> None:
        with self._store.transaction(flush=True):
            lists = json.loads(self.reload().rules)
            lists[behavior] = list(dict.fromkeys([*lists.get(behavior, ()), *rules]))
            sessions.set_rules(self._store, self._name, json.dumps(lists))


def _expiry(settings: Settings) -> float:
    # However short the retention, a pause must not shed a session's rules and limits.
    return time.time() + max(settings.retention_days, 1) * 86_400


def _limits(settings: Settings) -> str:
    limits: dict[str, object] = {f"budgets.{name}": cap for name, cap in settings.budgets.items()}
    limits["defaulted"] = sorted(settings.budgets.keys() - settings.explicit_budgets)
    limits["allow_code"] = settings.allow_code
    return json.dumps(limits | ({"ceiling": settings.ceiling} if settings.ceiling else {}))


def _plain(mode: str) -> str:
    return Mode.ACCEPT_EDITS if mode == BYPASS_MODE else mode
