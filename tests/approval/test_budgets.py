from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from fsguard import DeniedError, Gate, Guard, GuardError
from fsguard.approval import budgets
from tests.gates import edit, write


def test_the_defaults_hold_for_each_submission(root, monkeypatch):
    monkeypatch.setattr(budgets, "monotonic", lambda: now)
    now = 0
    with Gate(root) as gate:
        for ok in [False] * 49 + [True] + [False] * 50:
            write(gate, "a")
            gate.record_result(None, ok)
        with pytest.raises(DeniedError, match="50 consecutive tool errors"):
            write(gate, "a")
        gate.begin_submission()
        gate.report(turns=10**6, tokens=10**12, dollars=10**6)
        now = 86_399
        write(gate, "a")
        now = 86_400
        with pytest.raises(DeniedError, match="86,400 seconds"):
            write(gate, "a")


@pytest.mark.parametrize(("caps", "behavior"), [({}, "allow"), ({"errors": 50}, "deny")])
def test_a_guard_without_submissions_stops_only_at_an_explicit_cap(root, caps, behavior):
    with Guard(root, budgets=caps) as guard:
        for _ in range(50):
            with suppress(GuardError):
                guard.write("../a", "")
        assert guard.explain("a").behavior == behavior


@pytest.mark.parametrize("session", [None, "s"])
@pytest.mark.parametrize(("name", "step"), [("turns", 1), ("tokens", 100), ("dollars", 0.1)])
def test_reported_caps_are_exact(root, session, name, step):
    with Gate(root, session=session, budgets={name: round(step * 8, 1)}, bypass=True) as gate:
        for _ in range(8):
            assert edit(gate, "a").behavior == "allow"
            gate.report(**{name: step})
        assert f"budgets.{name}" in edit(gate, "a").reason.message


@pytest.mark.parametrize("session", [None, "s"])
def test_parallel_calls_cannot_overshoot(root, session):
    def attempt(number):
        with suppress(DeniedError):
            return write(gate, f"f{number}")

    with Gate(root, session=session, budgets={"files": 25}) as gate, ThreadPoolExecutor(8) as pool:
        assert len(list(filter(None, pool.map(attempt, range(100))))) == 25


def test_bytes_are_shared_by_a_session_and_given_back_on_failure(root):
    with Guard(root, session="s", budgets={"bytes": 10}, durable=False) as guard:
        call = guard.gate.tool_call("Edit", {"file_path": "a"})._replace(size=10)
        guard.gate.admit(call)
        guard.gate.record_result(call, False)
        guard.write("a", "123456")
    with Guard(root, session="s") as guard:
        with pytest.raises(DeniedError, match="10 bytes changed"):
            guard.write("b", "12345")
        guard.write("b", "1234")
