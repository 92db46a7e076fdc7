import json

import pytest

from fsguard import ApprovalRequiredError, DeniedError, Gate, Guard
from fsguard.cli.main import main
from tests.commands import fsguard
from tests.gates import SETTINGS, confirm, edit, write


@pytest.fixture
def ask(root, capsys):
    """Runs a command in this process, and returns each line of its JSON."""

    def run(*words, code=0):
        capsys.readouterr()
        assert main(["-C", str(root), *words, "--json"]) == code
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def request(root, path="CLAUDE.md", **options):
    with Guard(root, **options) as guard, pytest.raises(ApprovalRequiredError) as caught:
        guard.write(path, "new\n")
    return caught.value.request_id


def test_explain_names_the_rule_its_file_and_every_step(root, ask, home):
    (root / SETTINGS).write_text('permissions.deny = ["Edit(secrets/**)"]')
    (said,) = ask("explain", "secrets/a", "--session", "new")
    assert (said["behavior"], said["source"], said["immune"]) == ("deny", "project", False)
    assert (said["rule"], said["file"]) == ("Edit(secrets/**)", str(root / SETTINGS))
    assert [step["outcome"] for step in said["steps"]] == ["no match", "deny"] + ["not reached"] * 6
    assert ask("explain", "../a")[0]["reason_kind"] == "escape"
    assert ask("explain", "--shell", "git push")[0]["capability"] == "irreversible_external"
    assert ask("explain", ".envrc")[0]["immune"]
    assert not (home / ".local").exists()


def test_approve_shows_the_change_and_lets_it_through_once(root, ask):
    id = request(root)
    assert [found["id"] for found in ask("pending")[0]] == [id]
    assert "+new" in ask("pending", id)[0]["diff"]
    assert confirm("approve", id, cwd=root, reply="")[0] == 4
    code, screen = confirm("approve", id, cwd=root)
    assert code == 0 and "+new" in screen and "CLAUDE.md is protected" in screen
    with Guard(root) as guard:
        guard.write("CLAUDE.md", "new\n")
    assert ask("pending") == [[]]
    assert ask("approve", id, code=1)[0]["code"] == "not_found"


@pytest.mark.parametrize(
    "options", [{"path": "AGENTS.md", "session": "s"}, {"path": "a", "mode": "default"}]
)
def test_approve_can_land_the_stored_change(root, ask, options):
    id = request(root, **options)
    assert confirm("approve", id, "--apply", cwd=root)[0] == 0
    assert (root / options["path"]).read_text() == "new\n"
    ask("pending", id, code=1)


def test_a_rejection_reaches_the_model(root, ask):
    ask("reject", request(root), "-m", "Leave it.")
    assert ask("pending") == [[]]
    with Guard(root) as guard, pytest.raises(DeniedError, match="Leave it"):
        guard.write("CLAUDE.md", "new\n")


def test_loosening_needs_a_terminal_and_ignores_stdin(root):
    (root / SETTINGS).write_text('mode = "yolo"')
    id = request(root, session="s")
    for words in (["approve", id], ["grant", "a"], ["trust"], ["session", "s", "--mode", "yolo"]):
        done = fsguard(*words, "--json", cwd=root, stdin="y\n")
        assert (done.returncode, json.loads(done.stdout)["code"]) == (4, "needs_person")


def test_grant_and_revoke_reach_an_open_gate(root, ask):
    with Gate(root) as gate:
        assert confirm("grant", ".claude/skills/x", "--for", "1h30m", cwd=root)[0] == 0
        assert write(gate, ".claude/skills/x/SKILL.md").answered_by == "grant"
        assert ask("explain", ".claude/skills/x/a")[0]["granted"]
        assert ask("revoke", ".claude/skills/x") != ask("grant") == [[]]
        with pytest.raises(ApprovalRequiredError):
            write(gate, ".claude/skills/x/SKILL.md")
    for words in ([".claude/**"], ["."], ["a", "--for", "31d"]):
        ask("grant", *words, code=2)


def test_trust_shows_the_file_and_can_be_taken_back(root, ask):
    (root / SETTINGS).write_text('mode = "yolo"')
    with Gate(root) as gate:
        code, screen = confirm("trust", cwd=root)
        assert (code, gate.mode) == (0, "yolo") and 'mode = "yolo"' in screen
        ask("trust", "--revoke")
        assert gate.mode == "acceptEdits"


def test_a_session_can_be_tightened_from_outside(root, ask):
    with Gate(root, session="s") as gate:
        ask("session", "s", "--deny", "Edit(a)", "--mode", "default")
        assert [edit(gate, path).behavior for path in "ab"] == ["deny", "ask"]
    assert [found["rules"] for found in ask("session")[0]] == [{"deny": ["Edit(a)"]}]
    ask("session", "other", code=1)


def test_the_decision_log_has_filters_and_json_lines(root, ask):
    request(root, session="s")
    with Guard(root, deny=["Edit(b)"]) as guard, pytest.raises(DeniedError):
        guard.write("a", "")
        guard.write("b", "")
    assert [row["behavior"] for row in ask("log", "--decisions")] == ["deny", "allow", "ask"]
    assert [row["source"] for row in ask("log", "--decisions", "--behavior", "deny")] == ["cli"]
    for words in (["--session", "s"], ["--path", "CLAUDE"], ["--answered-by", "nobody"]):
        assert [row["subject"] for row in ask("log", "--decisions", *words)] == ["CLAUDE.md"]
