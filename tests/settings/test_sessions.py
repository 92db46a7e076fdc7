import pytest

from fsguard import ConfigError, Gate
from fsguard.settings import merging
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
