"""An ask as a person, a hook or a classifier sees it."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Callable, Mapping
from typing import Any

from fsguard.policy.calls import Call, Decision

_GONE = "(This change is no longer at hand.)\n"


class Request:
    def __init__(
        self,
        tool: str,
        paths: list[str],
        decision: Decision,
        read_diff: Callable[[], str],
        offers: tuple[str, ...] = (),
    ) -> None:
        self.tool = tool
        self.paths = paths
        """Relative to the root; absolute in another root."""
        self.decision = decision
        self.offers = offers
        """How a yes can be remembered: `session`, `local`, both or neither."""
        self._read_diff: Callable[[], str] | None = read_diff
        self._diff = _GONE
        self._lock = threading.Lock()

    @property
    def diff(self) -> str:
        """A unified diff, made on first use. For other tools, the command or the input."""
        with self._lock:
            if self._read_diff:
                self._diff = self._read_diff()
                self._read_diff = None
            return self._diff

    def detach(self) -> None:
        """Stop using the change, whose descriptors its owner is about to close."""
        with self._lock:
            self._read_diff = None

    def __repr__(self) -> str:
        return f"<Request {self.tool} {self.paths[:3]}: {self.decision.reason}>"


def paths_of(call: Call) -> list[str]:
    targets = (*call.writes, *call.reads)
    return list(dict.fromkeys(t.path for t in targets if t.path not in call.scaffolding))


def describe(call: Call) -> str:
    if call.proposal:
        return call.proposal.diff()
    if call.script:
        # The approval is for these too.
        said = (call.script.text, "")
        given = {"cwd": call.cwd, **call.input}.items()
        rest = {key: value for key, value in given if key != "command" and value not in said}
        return f"$ {call.script.text}\n" + (f"{_as_text(rest)}\n" if rest else "")
    return f"{call.tool} {_as_text(call.input, indent=2)}\n" if call.input else ""


def fingerprint(call: Call) -> str:
    """Equal for two calls only if approving one is approving the other."""
    if call.proposal:
        what: object = call.proposal.fingerprint()
    else:
        what = [_as_text(call.input), paths_of(call), call.confined, call.cwd]
    return hashlib.sha256(json.dumps([call.tool, what]).encode()).hexdigest()


def _as_text(fields: Mapping[str, Any], indent: int | None = None) -> str:
    """A model that repeats a call may give its fields in another order."""
    ordered = dict(sorted(fields.items(), key=lambda field: str(field[0])))
    return json.dumps(ordered, indent=indent, default=repr, ensure_ascii=False)
