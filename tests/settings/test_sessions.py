import time

import pytest

from fsguard import ConfigError, Gate
from fsguard.settings import merging
from fsguard.store import requests, sessions
from tests.gates import edit, shell, user_settings


def test_a_resumed_session_keeps_its_bypass_and_limits(root, home, monkeypatch):
    Gate(root, session="on", bypass=True, budgets={"turns": 3}).close()
    Gate(root, session="off", ceiling="code_executing").close()
    user_settings(home, 'mode = "bypassPermissions"')
    monkeypatch.setitem(merging.DEFAULT_BUDGETS, "errors", 5)
    with Gate(root, session="on") as on, Gate(root, session="off") as off, Gate(root) as new:
        assert (on.bypass, off.bypass, new.bypass) == (True, False, True)
        assert on.settings.budgets == {"turns": 3, "errors": 50, "seconds": 86_400}
        assert off.settings.ceiling == "code_executing"


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ({}, {"bypass": True}),
        ({}, {"mode": "bypassPermissions"}),
        ({"bypass": True}, {"bypass": False}),
        ({"bypass": True}, {"mode": "default"}),
        ({"mode": "default"}, {"mode": "yolo"}),
        ({"budgets": {"turns": 3}}, {"budgets": {"turns": 4}}),
        ({"allow_code": False}, {"allow_code": True}),
    ],
)
def test_an_option_that_contradicts_the_session_is_refused(root, first, later):
    for _ in range(2):
        Gate(root, session="s", **first).close()
    with pytest.raises(ConfigError, match="contradicts"):
        Gate(root, session="s", **later)
    with Gate(root, session="s", mode="plan") as gate:
        assert edit(gate, "a").behavior == "deny"
    with Gate(root, session="s") as gate:
        assert gate.mode != "plan"


def test_a_sessions_mode_and_rules_reach_its_other_gates_alone(root):
    with Gate(root, session="s") as one, Gate(root, session="s") as two, Gate(root) as other:
        assert one.remember("Bash(make)")
        assert not other.remember("Bash(ls)")
        assert (shell(two, "make").source, shell(other, "make").source) == ("session", None)
        one.mode = "plan"
        assert (edit(two, "a").behavior, edit(other, "a").behavior) == ("deny", "allow")


@pytest.mark.parametrize("name", ["", "a\n", "\udc80", "x" * 201, 3])
def test_bad_names(root, name):
    with pytest.raises(ConfigError):
        Gate(root, session=name)


@pytest.mark.parametrize("by_gc", [True, False])
def test_a_session_expires_once_unused_for_the_retention(root, monkeypatch, by_gc):
    start = time.time()
    with Gate(root, session="idle", retention_days=3) as idle:
        idle.report(turns=1)
    with Gate(root, session="busy", retention_days=3) as busy:
        for days, left in ((2, {"idle", "busy"}), (4, {"busy"})):
            monkeypatch.setattr(time, "time", lambda days=days: start + days * 86_400)
            if by_gc:
                requests.expire(busy.store)
            else:
                Gate(root, session=f"new{days}").close()
            assert {row.name for row in sessions.listing(busy.store)} & {"idle", "busy"} == left
            assert edit(busy, "a").behavior == "allow"
        assert sessions.StoredTally(busy.store, "idle").used() == {}
