import asyncio
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fsguard import ApprovalRequiredError, DeniedError, Gate, Guard
from fsguard.approval.context import ABORTED, Answer
from fsguard.approval.handlers import Coordinator, Interactive
from fsguard.policy.targets import Target
from fsguard.policy.terms import Answerer
from fsguard.policy.tools import Verdict
from tests.gates import edit, logged, shell, write


async def _async_yes(request):
    return True


@pytest.mark.parametrize(
    "approver", [lambda _: 1, lambda _: "yes", lambda _: None, lambda _: 1 / 0, _async_yes]
)
def test_only_true_approves(root, approver):
    with Gate(root, approver=approver) as gate, pytest.raises(DeniedError) as caught:
        write(gate, ".envrc")
    assert caught.value.exit_code == 4


def test_an_approver_sees_the_request_and_may_keep_it(root):
    seen = []
    with Guard(root, approver=lambda request: seen.append(request) or True) as guard:
        guard.write(".github/workflows/ci.yml", "on: push\n")
        (row,) = logged(guard.gate)
    assert (row["answered_by"], row["subject"]) == ("person", ".github/workflows/ci.yml")
    assert seen[0].paths == [".github/workflows/ci.yml"]
    assert seen[0].decision.immune and "+on: push" in seen[0].diff


@pytest.mark.parametrize("role", ["hook", "classifier"])
def test_an_advisor_may_deny_an_immune_ask_and_allow_only_others(root, role):
    def advise(request):
        return Verdict("deny", "Not that.") if request.paths == [".envrc"] else "allow"

    options = {"hooks": [advise]} if role == "hook" else {"classifier": advise}
    with Gate(root, mode="default", approver=lambda _: False, **options) as gate:
        allowed = write(gate, "a")
        assert (allowed.answered_by, allowed.by_person) == (role, False)
        with pytest.raises(DeniedError, match="Not that"):
            write(gate, ".envrc")
        with pytest.raises(DeniedError, match="A person said no"):
            write(gate, "CLAUDE.md")


def test_headless_runs_hooks_alone_and_a_failing_one_denies(root):
    hooks = [lambda request: (request.paths == ["b"] and 1 / 0) or None]
    with Gate(root, mode="default", hooks=hooks, classifier=lambda _: "allow") as gate:
        with pytest.raises(ApprovalRequiredError):
            write(gate, "a")
        with pytest.raises(DeniedError, match="The hook failed"):
            write(gate, "b")


def test_a_quick_classifier_does_not_outrun_a_hooks_no(root):
    never = threading.Event()
    options = {"hooks": [lambda _: time.sleep(0.05) or "deny"], "classifier": lambda _: "allow"}
    with Gate(root, mode="default", handler=Interactive(lambda _: never.wait()), **options) as gate:
        with pytest.raises(DeniedError, match="hook denied"):
            write(gate, "a")
        never.set()


def test_without_a_terminal_the_interactive_handler_still_hears_the_hooks(root, monkeypatch):
    monkeypatch.setattr("fsguard.approval.prompt.open_terminal", lambda: None)
    hooks = [lambda _: time.sleep(0.05) or "allow"]
    with Gate(root, mode="default", handler=Interactive(), hooks=hooks) as gate:
        assert write(gate, "a").answered_by == "hook"
        with pytest.raises(ApprovalRequiredError):
            write(gate, ".envrc")


def test_a_yes_to_reading_for_the_session_is_no_yes_to_writing(root):
    def handler(context):
        if context.request.tool == "Read":
            context.settle(Answer(True, Answerer.PERSON, remember="session"))

    with Gate(root, ask=["Read(.env)"], handler=handler) as gate:
        said = [gate.authorize("Read", {"file_path": ".env"}).answered_by for _ in range(2)]
        assert said == ["person", "grant"]
        with pytest.raises(ApprovalRequiredError):
            write(gate, ".env")


def test_a_mode_set_while_a_person_thinks_applies(root):
    def approve(request):
        gate.mode = "plan"
        return True

    with Gate(root, approver=approve) as gate, pytest.raises(DeniedError, match="plan mode"):
        write(gate, ".envrc")


def test_a_fifth_handler_has_only_its_frozen_context(root):
    def handler(context):
        with pytest.raises(AttributeError):
            context.settle = None
        assert not context.settle(Answer(True, Answerer.CLASSIFIER))
        assert context.settle(Answer(True, Answerer.PERSON, remember="session"))
        assert not context.settle(Answer(False, Answerer.PERSON))

    with Gate(root, handler=handler) as gate:
        assert [write(gate, ".envrc").answered_by for _ in range(2)] == ["person", "grant"]
        assert [row["saved"] for row in logged(gate)] == [False, None]


def test_a_yes_for_the_project_saves_narrow_rules_and_never_an_immune_one(root):
    def handler(context):
        context.settle(Answer(True, Answerer.PERSON, remember="local"))

    with Gate(root, mode="default", handler=handler) as gate:
        assert write(gate, "[id]*.ts").saved
        assert gate.authorize("Bash", {"command": "make a | wc"}).saved
        assert write(gate, ".envrc").saved is False
    with Gate(root, mode="default") as gate:
        said = [
            edit(gate, "[id]*.ts"),
            shell(gate, "make a"),
            edit(gate, "i.ts"),
            shell(gate, "make"),
        ]
        assert [decision.behavior for decision in said] == ["allow", "allow", "ask", "ask"]


def test_cancelling_aborts_the_ask_and_the_approver(root):
    async def main():
        started, cancelled = asyncio.Event(), asyncio.Event()

        async def think(request):
            started.set()
            try:
                await asyncio.sleep(60)
            finally:
                cancelled.set()

        with Gate(root, handler=Coordinator(think)) as gate:
            task = asyncio.create_task(gate.authorize_async("Write", {"file_path": ".envrc"}))
            await started.wait()
            task.cancel()
            await asyncio.wait_for(cancelled.wait(), 10)
            assert [row["answered_by"] for row in logged(gate)] == ["abort"]

    asyncio.run(main())


RACES = 10_000
ENTRANTS = [
    *(Answer(by != "hook", Answerer(by)) for by in ("person", "hook", "classifier")),
    ABORTED,
]


def _outcome(settle):
    try:
        return settle().behavior
    except DeniedError:
        return "deny"


def _check_races(gate, outcomes):
    rows = logged(gate)
    assert len(outcomes) == RACES
    assert {row["subject"]: row["behavior"] for row in rows} == outcomes
    assert len(rows) == RACES
    assert {row["answered_by"] for row in rows} == {answer.by for answer in ENTRANTS}


def _asks(gate):
    call = gate.tool_call("Edit", {"file_path": "a"})
    ask = gate.admit(call)
    return {f"{n}": (call._replace(writes=[Target(f"{n}")]), ask) for n in range(RACES)}


def test_races_on_threads_settle_once(root):
    rng, wins = random.Random(1), []

    def handler(context):
        wins.append(sum(entrants.map(context.settle, rng.sample(ENTRANTS, 4))))

    with (
        ThreadPoolExecutor(8) as entrants,
        ThreadPoolExecutor(4) as callers,
        Gate(root, mode="default", handler=handler) as gate,
    ):
        asks = _asks(gate)
        outcomes = callers.map(lambda ask: _outcome(lambda: gate.answer(*ask)), asks.values())
        _check_races(gate, dict(zip(asks, outcomes, strict=True)))
    assert wins == [1] * RACES


def test_races_on_asyncio_settle_once(root):
    rng, wins = random.Random(2), []

    async def enter(context, answer):
        for _ in range(rng.randrange(3)):
            await asyncio.sleep(0)
        if context.settle(answer):
            wins.append(context.request.paths[0])

    async def handler(context):
        await asyncio.gather(*(enter(context, answer) for answer in ENTRANTS))

    async def race(call, ask):
        try:
            return (await gate.answer_async(call, ask)).behavior
        except DeniedError:
            return "deny"

    async def main():
        return {name: await race(*ask) for name, ask in _asks(gate).items()}

    with Gate(root, mode="default", handler=handler) as gate:
        _check_races(gate, outcomes := asyncio.run(main()))
    assert wins == list(outcomes)


def test_abort_denies_the_asks_that_are_open(root):
    asked, never = threading.Event(), threading.Event()
    handler = Interactive(lambda _: asked.set() or never.wait())
    with Gate(root, handler=handler) as gate, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(write, gate, ".envrc")
        asked.wait(10)
        gate.abort()
        assert "aborted" in str(waiting.exception(10))
        never.set()


def test_the_interactive_handler_logs_once_however_its_race_ends(root):
    rng = random.Random(3)

    def after_a_while(said):
        return lambda _: time.sleep(rng.random() / 1000) or said

    options = {"hooks": [after_a_while("allow")], "classifier": after_a_while("deny")}
    with Gate(root, mode="default", handler=Interactive(after_a_while(True)), **options) as gate:
        outcomes = [_outcome(lambda: write(gate, "a")) for _ in range(200)]
        assert [row["behavior"] for row in logged(gate)] == outcomes
        assert {row["answered_by"] for row in logged(gate)} == {"person", "hook", "classifier"}
