import asyncio

import pytest

from fsguard import ApprovalRequiredError, AsyncGuard, ConfigError, DeniedError, Gate, Guard
from tests.gates import edit


def test_a_deny_holds_for_a_transaction_that_outlasts_its_scope(root):
    with Guard(root) as guard:
        with pytest.raises(DeniedError, match="command source"), guard.transaction() as tx:
            with guard.gate.scope(deny=["Edit(a)"]):
                tx.write("a", "x")
            tx.write("b", "x")
        assert not any(root.iterdir())
        guard.write("a", "x")


def test_an_allow_counts_only_if_the_whole_transaction_had_it(root):
    with Guard(root, mode="default") as guard:
        with guard.transaction() as tx, guard.gate.scope(allow=["Edit"]):
            tx.write("a", "x")
        with pytest.raises(ApprovalRequiredError), guard.transaction() as tx:
            with guard.gate.scope(allow=["Edit"]):
                tx.write("b", "x")
            tx.write("c", "x")
    assert [path.name for path in root.iterdir()] == ["a"]


def test_a_scope_reaches_the_async_calls_of_its_own_task(root):
    async def scoped(guard):
        with guard.gate.scope(deny=["Edit(*)"]), pytest.raises(DeniedError):
            await guard.write("a", "x")
        with pytest.raises(DeniedError):
            async with guard.transaction() as tx:
                with guard.gate.scope(deny=["Edit(a)"]):
                    await tx.write("a", "x")

    async def main():
        async with AsyncGuard(root) as guard:
            await asyncio.gather(scoped(guard), guard.write("b", "x"))

    asyncio.run(main())
    assert [path.name for path in root.iterdir()] == ["b"]


def test_an_inner_scopes_exception_does_not_lift_an_outer_deny(root):
    inner = ["Edit(a.*)", "Edit(!a.key)"]
    with Gate(root) as gate, gate.scope(deny=["Edit(*.key)"]), gate.scope(deny=inner):
        assert edit(gate, "a.key").behavior == "deny"


@pytest.mark.parametrize("source", ["session", "local"])
def test_a_rule_that_would_stop_the_gate_is_never_saved(root, source):
    with Gate(root, session="s") as gate, pytest.raises(ConfigError, match="never match"):
        gate.remember(f"Edit({root}/a)", behavior="deny", source=source)
    with Gate(root, session="s") as gate:
        assert gate.settings.rules == ()
