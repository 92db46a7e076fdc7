import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsguard import DeniedError, Gate
from fsguard.approval.handlers import Coordinator, Headless, Interactive
from fsguard.policy.terms import MODE_NAMES
from fsguard.policy.tools import Tool, Verdict
from fsguard.settings import files, stamps
from tests.gates import SETTINGS, edit, shell, trust_file, user_settings

COLUMNS = ("plan", "default", "dontAsk", "acceptEdits", "yolo", "bypass")
TABLE = {
    # (capability, allow_code, confined): a cell for each column
    ("read_only", True, False): "allow allow allow allow allow allow",
    ("reversible_local", True, False): "deny ask ask allow allow allow",
    ("code_executing", True, True): "deny allow allow allow allow allow",
    ("code_executing", True, False): "deny ask ask ask allow allow",
    ("code_executing", False, True): "deny ask ask ask ask allow",
    ("code_executing", False, False): "deny ask ask ask ask allow",
    ("trust_mutating", True, True): "deny immune immune immune immune immune",
    ("irreversible_external", True, True): "deny immune immune immune immune immune",
}


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("row", TABLE)
def test_each_cell_of_the_table(root, row, column):
    capability, allow_code, confined = row
    cell = TABLE[row].split()[COLUMNS.index(column)]
    options = {"mode": "default", "bypass": True} if column == "bypass" else {"mode": column}
    tools = [Tool("T", capability, confined=confined)]
    with Gate(root, tools=tools, allow_code=allow_code, **options) as gate:
        decision = gate.decide(gate.tool_call("T", {}))
    assert (decision.capability, decision.immune) == (capability, cell == "immune")
    if column == "dontAsk" and cell in ("ask", "immune"):
        assert (decision.behavior, decision.reason.kind) == ("deny", "dont_ask")
        assert decision.reason.inner.message in decision.reason.message
    else:
        assert decision.behavior == ("ask" if cell == "immune" else cell)


def test_bypass_does_not_lift_plan_and_is_announced(root, capsys):
    with Gate(root, mode="plan", bypass=True) as gate:
        assert edit(gate, "a").behavior == "deny"
        gate.mode = "default"
        assert edit(gate, "a").reason.kind == "bypass"
        assert edit(gate, "../a").reason.kind == "escape"
    assert capsys.readouterr().err.count("Bypass is on") == 1


def test_the_ceiling_counts_a_protected_path_as_trust_mutating(root):
    with Gate(root, ceiling="code_executing", mode="yolo") as gate:
        assert shell(gate, "make").behavior == "allow"
        assert edit(gate, "CLAUDE.md").reason.kind == "ceiling"
        assert shell(gate, "git push").reason.kind == "ceiling"


@pytest.mark.parametrize("said", ["allow", "ask"])
def test_a_tools_check_hides_no_immune_ask(root, said):
    tools = [Tool("T", "reversible_local", writes=["path"], check=lambda _: said)]
    with Gate(root, tools=tools, bypass=True) as gate:
        assert gate.decide(gate.tool_call("T", {"path": "a"})).behavior == "allow"
        assert gate.decide(gate.tool_call("T", {"path": ".envrc"})).immune


def test_an_ask_rule_does_not_loosen_a_tools_deny(root):
    with Gate(root, tools=[Tool("T", "read_only", check=lambda _: "deny")], ask=["T"]) as gate:
        assert gate.decide(gate.tool_call("T", {})).behavior == "deny"


def test_an_early_allow_carries_the_normalised_input(root):
    def check(given):
        return Verdict("allow", input={"path": given["path"].strip()})

    (root / "link").symlink_to("real")
    tools = [Tool("T", "reversible_local", writes=["path"], check=check)]
    with Gate(root, tools=tools, mode="default") as gate:
        assert gate.authorize("T", {"path": " link "}).input == {"path": str(root / "real")}
        assert gate.decide(gate.tool_call("T", {})).behavior == "deny"


def test_undeclared_tools_and_those_that_need_a_person(root):
    tools = [Tool("mcp__db__get", "read_only"), Tool("Quiz", "read_only", needs_person=True)]
    with Gate(root, tools=tools, mode="yolo") as gate:
        said = {
            name: gate.decide(gate.tool_call(name, {}))
            for name in ("New", "mcp__db__get", "mcp__db__put", "Quiz")
        }
    assert [(d.behavior, d.immune) for d in said.values()] == [
        ("ask", False),
        ("allow", False),
        ("ask", True),
        ("ask", True),
    ]
    assert said["mcp__db__put"].capability == "irreversible_external"


LOOSE = ["Edit", "Edit(**)", "Bash", "Bash(git *)", "mcp__s__*", "Capability(code_executing)"]
SOURCES = ("policy", "flag", "cli", "user", "project", "local", "command", "session")
HELD = [
    ("Write", {"file_path": ".git/config"}),
    ("Write", {"file_path": "../outside"}),
    ("Write", {"file_path": "denied/a"}),
    ("Write", {"file_path": "asked/a"}),
    ("Bash", {"command": "ls && git push"}),
    ("Bash", {"command": "echo > CLAUDE.md"}),
    ("Bash", {"command": "ls $(rm x)"}),
    ("mcp__s__send", {}),
]


def _options(root, home, policy, sources):
    """Write the file sources, and return the others."""
    for source, file in (("policy", policy), ("user", user_settings(home, ""))):
        file.write_text(_toml(sources[source]))
    for source, name in (("project", SETTINGS), ("local", ".fsguard.local.toml")):
        (root / name).write_text(_toml(sources[source]))
    return {"flags": sources["flag"], **sources["cli"]}


def _no(request):
    return False


def _toml(lists):
    return "[permissions]\n" + "".join(f"{key} = {rules!r}\n" for key, rules in lists.items())


def test_nothing_but_a_person_lifts_a_deny_or_an_immune_ask(root, home, monkeypatch):
    monkeypatch.setattr(files, "POLICY_FILE", str(policy := home / "policy.toml"))
    monkeypatch.setattr(stamps, "_TICK_NS", 0)
    allowed = []

    @settings(max_examples=60)
    @given(
        mode=st.sampled_from(MODE_NAMES),
        bypass=st.sampled_from([None, True]),
        allows=st.lists(st.lists(st.sampled_from(LOOSE), max_size=3), min_size=8, max_size=8),
        strict=st.sampled_from(SOURCES),
        advice=st.sampled_from(["allow", True, None]),
        handler=st.sampled_from([Headless(), Coordinator(_no), Interactive(_no)]),
    )
    def holds(mode, bypass, allows, strict, advice, handler):
        sources = {name: {"allow": rules} for name, rules in zip(SOURCES, allows, strict=True)}
        sources[strict] |= {"deny": ["Edit(denied/**)", "Bash(rm *)"], "ask": ["Edit(asked/**)"]}
        options = _options(root, home, policy, sources)
        options |= {"hooks": [lambda _: advice], "classifier": lambda _: advice}
        with Gate(root, mode=mode, bypass=bypass, handler=handler, **options) as gate:
            for name in (SETTINGS, ".fsguard.local.toml"):
                trust_file(gate, root / name)
            for behavior, rules in sources["session"].items():
                gate.remember(*rules, behavior=behavior)
            with gate.scope(**sources["command"]):
                for tool, input in HELD:
                    with pytest.raises(DeniedError):
                        gate.authorize(tool, input)
                allowed.append(shell(gate, "git status").behavior == "allow")

    holds()
    assert any(allowed), "the same mixes do lift an ordinary ask"
    assert not all(allowed)
