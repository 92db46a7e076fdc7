"""Counting against the caps. Time and errors are per submission, the rest per session."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from time import monotonic
from typing import TYPE_CHECKING

from fsguard.errors import ConfigError
from fsguard.policy.calls import Call, Reason
from fsguard.settings.merging import DEFAULT_BUDGETS, Settings
from fsguard.store.database import Store

if TYPE_CHECKING:
    from fsguard.store.sessions import StoredTally

# A runtime need not report results, so only this many reservations wait for one.
_MAX_RESERVATIONS = 256


class Tally:
    """The usage of an unnamed session."""

    def __init__(self) -> None:
        self._used: dict[str, float] = {}
        self._lock = threading.Lock()

    def used(self) -> Mapping[str, float]:
        return self._used

    def add(self, amounts: Mapping[str, float], caps: Mapping[str, float]) -> bool:
        """Add all of `amounts`, unless that would pass one of `caps`."""
        with self._lock:
            totals = {name: round(self._used.get(name, 0) + n, 9) for name, n in amounts.items()}
            if any(total > caps.get(name, total) for name, total in totals.items()):
                return False
            self._used = self._used | totals
            return True


class Meter:
    def __init__(self, store: Store, session: str | None) -> None:
        self.tally: Tally | StoredTally = Tally()
        if session is not None:
            from fsguard.store import sessions

            self.tally = sessions.StoredTally(store, session)
        self._lock = threading.Lock()
        self._submitted = False
        self._started = monotonic()
        self._errors = 0
        self._reserved: dict[int, Call] = {}

    def begin(self, *, only_first: bool = False) -> None:
        if not (only_first and self._submitted):
            self._submitted, self._started, self._errors = True, monotonic(), 0

    def exhausted(self, call: Call, settings: Settings) -> Reason | None:
        caps, explicit = settings.budgets, settings.explicit_budgets
        # The defaults wait for a submission: a server that only edits files has none, and would
        # stop for good after a day, or after a run of refusals.
        if (self._submitted or "errors" in explicit) and self._errors >= caps["errors"]:
            return _spent("errors", caps, "consecutive tool errors")
        timed = self._submitted or "seconds" in explicit
        if timed and monotonic() - self._started >= caps["seconds"]:
            return _spent("seconds", caps)
        if len(caps) == len(DEFAULT_BUDGETS):
            return None
        used = self.tally.used()
        for name in ("turns", "tokens", "dollars"):
            if name in caps and used.get(name, 0) >= caps[name]:
                return _spent(name, caps)
        for name, amount in _cost(call).items():
            if name in caps and amount and used.get(name, 0) + amount > caps[name]:
                return _spent(name, caps, f"{name} changed")
        return None

    def reserve(self, call: Call, settings: Settings) -> Reason | None:
        """Charge an allowed call before it runs, so that calls in parallel cannot overshoot."""
        caps = settings.budgets
        if not (("files" in caps or "bytes" in caps) and (call.files or call.size)):
            return None
        if not self.tally.add(_cost(call), caps):
            return self.exhausted(call, settings) or _spent(
                "files" if "files" in caps else "bytes", caps
            )
        with self._lock:
            self._reserved[id(call)] = call
            if len(self._reserved) > _MAX_RESERVATIONS:
                del self._reserved[next(iter(self._reserved))]
        return None

    def release(self, call: Call | None, *, refund: bool) -> None:
        with self._lock:
            reserved = self._reserved.pop(id(call), None)
        if reserved and refund:
            self.tally.add({name: -amount for name, amount in _cost(reserved).items()}, {})

    def record(self, call: Call | None, ok: bool) -> None:
        if self._reserved:
            self.release(call, refund=not ok)
        if ok:
            self._errors = 0
            return
        with self._lock:
            self._errors += 1

    def report(self, **amounts: float) -> None:
        for name, amount in amounts.items():
            if not (isinstance(amount, int | float) and amount >= 0):
                raise ConfigError(f"{name} is {amount!r}.", next_step="Report a number from 0 up.")
        self.tally.add(amounts, {})


def _cost(call: Call) -> dict[str, float]:
    return {"files": call.files, "bytes": call.size}


def _spent(name: str, caps: Mapping[str, float], unit: str = "") -> Reason:
    return Reason(
        "budget", f"The cap of {caps[name]:,} {unit or name} (budgets.{name}) is reached."
    )
