import pytest

from fsguard import Answer, ApprovalRequiredError, DeniedError, Gate, Tool, Verdict
from fsguard.store import grants, requests
from tests.gates import logged, shell, write


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"a": value}
    return value


@pytest.mark.parametrize(
    "given", [nested(700), {"a": {(1, 2): 3}}, {"a": (x for x in "")}], ids=["deep", "key", "copy"]
)
def test_input_that_is_not_plain_data_is_denied(root, given):
    replacing = Tool("T", "read_only", check=lambda _: Verdict(input=given))
    with Gate(root, tools=[replacing]) as gate:
        for call in (("Other", given), ("T", {})):
            with pytest.raises(DeniedError, match="plain data"):
                gate.authorize(*call)


@pytest.mark.parametrize("opener", ["a $(", "a ${b:-", 'a "$('], ids=["command", "value", "quoted"])
def test_deep_substitutions_are_refused_before_they_fill_the_memory(root, opener):
    closer = {"a $(": ")", "a ${b:-": "}", 'a "$(': ')"'}[opener]
    with Gate(root, mode="yolo") as gate:
        assert shell(gate, opener * 20 + "a" + closer * 20).behavior == "allow"
        assert shell(gate, opener * 30_000 + "a" + closer * 30_000).reason.kind == "too_large"


def test_a_tools_writes_count_against_the_bytes_cap(root):
    (root / "a").write_text("12345")
    with Gate(root, budgets={"bytes": 10}) as gate:
        write(gate, "b", "\u00e9\u00e9")
        gate.authorize("Edit", {"file_path": "a", "old_string": "1", "new_string": "11"})
        with pytest.raises(DeniedError, match=r"budgets\.bytes"):
            write(gate, "c", "x")


def test_the_log_holds_nothing_that_a_check_a_hook_or_an_argument_says(root):
    tools = [
        Tool(name, "code_executing", check=lambda given, name=name: Verdict(name, given["text"]))
        for name in ("ask", "deny")
    ]
    commands = ("mvn clean -Dkey=DUMMY deploy", "$(echo DUMMY)", "'say DUMMY'")
    calls = [("ask", {"text": "DUMMY"}), ("deny", {"text": "DUMMY"})]
    calls += [("Bash", {"command": command}) for command in commands]
    with Gate(root, tools=tools, hooks=[lambda request: Verdict("deny", request.diff)]) as gate:
        for call in calls:
            with pytest.raises(DeniedError, match="DUMMY"):
                gate.authorize(*call)
        assert len(logged(gate)) == len(calls)
        assert "DUMMY" not in str(logged(gate))


def test_a_request_shows_all_that_it_approves_in_any_order(root):
    (root / "sub").mkdir()
    given = {"command": "make", "dangerouslyDisableSandbox": True}
    with Gate(root) as gate:
        with pytest.raises(ApprovalRequiredError) as refusal:
            gate.authorize(gate.tool_call("Bash", given, cwd="sub"))
        shown = requests.read_diff(gate.store, refusal.value.request_id)
        assert shown == '$ make\n{"cwd": "sub", "dangerouslyDisableSandbox": true}\n'
        requests.answer(gate.store, refusal.value.request_id, "approved")
        again = gate.tool_call("Bash", dict(reversed(given.items())), cwd="sub")
        assert gate.authorize(again).by_person


def test_a_command_grant_is_not_undone_by_a_rule_about_edits(root):
    with Gate(root, ask=["Capability(reversible_local)"]) as gate:
        grants.add(gate.store, grants.new("shell", "git push", None, 60))
        assert gate.authorize("Bash", {"command": "git push"}).by_person


@pytest.mark.parametrize(
    ("name", "saved"), [("Lint", True), ("Undeclared", True), ("Bash(rm *)", False)]
)
def test_a_tool_remembered_for_the_project_leaves_settings_that_all_can_read(root, name, saved):
    def always(context):
        context.settle(Answer(True, "person", remember="local"))

    with Gate(root, tools=[Tool("Lint", "code_executing")], handler=always) as gate:
        assert gate.authorize(name).saved is saved
    with Gate(root) as other:
        assert [rule.text for rule in other.settings.rules] == [name] * saved


@pytest.mark.parametrize(
    ("rule", "tool", "given"),
    [
        ("WebFetch(domain:example.invalid)", "WebFetch", {"url": "http://ex%61mple.invalid/"}),
        ("WebFetch(domain:example.invalid)", "WebFetch", {"url": "http://\uff45xample.invalid/"}),
        ("WebFetch(domain:*.\u00e9.invalid)", "WebFetch", {"url": "http://a.xn--9ca.invalid/"}),
        ("Bash( rm  -rf * )", "Bash", {"command": "rm -rf a"}),
        ("Edit( a/** )", "Write", {"file_path": "a/b"}),
        (r"Edit(\{a,b}\ )", "Write", {"file_path": "{a,b} "}),
        ("Bash(timeout:*)", "Bash", {"command": "timeout 5 ls"}),
        ("Capability(irreversible_external)", "Bash", {"command": "gradle :lib:publish"}),
    ],
)
def test_a_deny_fires_on_other_spellings(root, rule, tool, given):
    with Gate(root, deny=[rule]) as gate:
        assert gate.decide(gate.tool_call(tool, given)).behavior == "deny"
