"""Keeps `with` scopes in force for a transaction that outlasts them."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from fsguard.settings.live import LiveSettings

if TYPE_CHECKING:
    from fsguard.policy.rules import Rule


class CarriedScopes:
    """A deny or ask counts if any operation was drafted under it, and an allow if all were."""

    def __init__(self, live: LiveSettings) -> None:
        self._live = live
        self._rules: tuple[Rule, ...] | None = None

    def note(self) -> None:
        """Call it for each operation, in the thread or task that makes it."""
        now = self._live.scoped_rules()
        if self._rules is None or self._rules == now:
            self._rules = now
            return
        shared = {*self._rules} & {*now}
        both = dict.fromkeys(self._rules + now)
        self._rules = tuple(rule for rule in both if rule.behavior != "allow" or rule in shared)

    def in_force(self) -> AbstractContextManager[None]:
        return self._live.scope_of(self._rules) if self._rules else nullcontext()
