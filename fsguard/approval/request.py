"""An ask as a person, a hook or a classifier sees it."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Callable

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
        return f"$ {call.script.text}\n"
    return f"{call.tool} {_input_text(call, indent=2)}\n" if call.input else ""


def fingerprint(call: Call) -> str:
    """Equal for two calls only if approving one is approving the other."""
    if call.proposal:
        what: object = call.proposal.fingerprint()
    else:
        what = [_input_text(call), paths_of(call), call.confined, call.cwd]
    return hashlib.sha256(json.dumps([call.tool, what]).encode()).hexdigest()


def _input_text(call: Call, indent: int | None = None) -> str:
    return json.dumps(dict(call.input), indent=indent, default=repr, ensure_ascii=False)
