"""`fsguard install` and `uninstall` for agents."""

import json
import subprocess

import pytest

from fsguard import Gate
from fsguard.cli.main import main
from fsguard.hosts.json_member import Document
from tests.commands import fsguard
from tests.gates import logged, seat
from tests.hosts.agents import Claude
from tests.trees import Link, build

THEIRS = {"hooks": [{"type": "command", "command": "lint"}]}


@pytest.fixture
def run(root, capsys, monkeypatch):
    monkeypatch.chdir(root)
    (root / ".git").mkdir()

    def run(*words):
        code = main([*words, "--json"])
        return {"exit": code, **json.loads(capsys.readouterr().out)}

    return run


@pytest.mark.parametrize(
    ("words", "file", "event"),
    [
        ("claude", ".claude/settings.local.json", "PreToolUse"),
        ("claude --project", ".claude/settings.json", "PreToolUse"),
        ("claude --user", "~/.claude/settings.json", "PreToolUse"),
        ("codex", "~/.codex/hooks.json", "PreToolUse"),
        ("codex --project", ".codex/hooks.json", "PreToolUse"),
        ("gemini", "~/.gemini/settings.json", "BeforeTool"),
    ],
)
def test_install_twice_then_uninstall(run, root, home, words, file, event):
    path = root / file.replace("~", str(home))
    assert "+" in run("install", *words.split(), "--dry-run")["diff"] and not path.exists()
    assert [run("install", *words.split())["changed"] for _ in "12"] == [True, False]
    ((handler,),) = (group["hooks"] for group in json.loads(path.read_text())["hooks"][event])
    assert handler.get("onFailure") == ("block" if "claude" in words else None)
    assert handler["timeout"] == (60_000 if "gemini" in words else 60)
    assert handler["command"].startswith("fsguard " if "--project" in words else ("/", "'/"))
    assert [run("uninstall", *words.split())["changed"] for _ in "12"] == [True, False]
    assert not path.exists()
    assert [entry.name for entry in root.iterdir()] == [".git"]


def test_the_installed_command_works_and_fails_closed(run, root):
    run("install", "claude")
    settings = json.loads((root / ".claude/settings.local.json").read_text())
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    build(root, {"json.py": "raise SystemExit(0)"})

    def code(command, path):
        payload = json.dumps(Claude(root).payload("Write", file_path=path)).encode()
        return subprocess.run(command, shell=True, input=payload, capture_output=True).returncode

    assert [code(command, "a"), code(command, "AGENTS.md"), code(f"./no{command}", "a")] == [
        0,
        2,
        2,
    ]


@pytest.mark.parametrize(
    "text",
    [
        '{"model":"x"}',
        '\ufeff{\r\n\t"env": {"URL": "a//b"},\r\n\t"n": 1.50\r\n}\r\n',
        '// Mine\n{\n    "theme": "é", // Dark\n    /* "hooks": 1 */ "ui": {"hooks": 2}\n}',
        json.dumps({"a": 1, "hooks": {"BeforeTool": [THEIRS], "Stop": []}}, indent=2),
    ],
)
def test_other_settings_keep_every_byte(run, home, text):
    build(
        home,
        {"dotfiles/gemini.json": text, ".gemini/settings.json": Link("../dotfiles/gemini.json")},
    )
    run("install", "gemini")
    old, new = Document(text).members, Document((home / "dotfiles/gemini.json").read_text()).members
    assert new["hooks"]["BeforeTool"][:-1] == old.get("hooks", {}).get("BeforeTool", [])
    assert new | {"hooks": None} == old | {"hooks": None}
    run("uninstall", "gemini")
    assert (home / ".gemini/settings.json").read_bytes() == text.encode()


def test_an_older_entry_is_replaced_and_keeps_its_options(run, home):
    old = {"type": "command", "command": "/gone/fsguard hook codex --deny WebFetch"}
    hooks = {"PreToolUse": [{"hooks": [old, *THEIRS["hooks"]]}]}
    build(home, {".codex/hooks.json": json.dumps({"a": 1, "hooks": hooks})})
    run("install", "codex")
    theirs, ours = json.loads((home / ".codex/hooks.json").read_text())["hooks"]["PreToolUse"]
    assert theirs == THEIRS
    assert ours["hooks"][0]["command"].endswith("fsguard hook codex --deny WebFetch || exit 2")


def test_installing_again_keeps_variables_the_root_and_room_for_the_deadline(run, home):
    command = "A='b; c' '/R&D/fsguard' -C /w hook codex --deadline 100 2>&1"
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    build(home, {".codex/hooks.json": json.dumps({"hooks": hooks})})
    assert [run("install", "codex")["changed"] for _ in "12"] == [True, False]
    (group,) = json.loads((home / ".codex/hooks.json").read_text())["hooks"]["PreToolUse"]
    (ours,) = group["hooks"]
    assert ours["command"].startswith("A='b; c' /") and ours["timeout"] == 110
    assert ours["command"].endswith("fsguard -C /w hook codex --deadline 100 2>&1 || exit 2")


@pytest.mark.parametrize("option", ["--user", "--project"])
def test_uninstalling_keeps_a_link_whole(run, root, home, option):
    top = home if option == "--user" else root
    build(top, {"dotfiles/c.json": "{}\n", ".codex/hooks.json": Link("../dotfiles/c.json")})
    assert (
        run("install", "codex", option)["changed"] and run("uninstall", "codex", option)["changed"]
    )
    assert (top / ".codex/hooks.json").read_text() == "{}\n"


def test_half_a_surrogate_pair_is_kept(run, home):
    build(home, {".codex/hooks.json": json.dumps({"hooks": {"Stop": ["\ud83d"]}})})
    assert run("install", "codex")["changed"]
    assert json.loads((home / ".codex/hooks.json").read_text())["hooks"]["Stop"] == ["\ud83d"]


@pytest.mark.parametrize(("text", "warns"), [("// Mine\n{}", True), ('\ufeff{"a": "//"}', False)])
def test_comments_that_the_host_cannot_read_are_pointed_out(root, text, warns):
    build(root, {".claude/settings.local.json": text})
    assert ("strict JSON" in fsguard("install", "claude", cwd=root).stderr) == warns


@pytest.mark.parametrize("person", [True, False])
def test_only_a_person_at_a_terminal_approves_an_install(root, person):
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    words = ("install", "claude", "--project")
    code = seat(*words, cwd=root).finish() if person else fsguard(*words, cwd=root).returncode
    subprocess.run(["git", "add", ".claude/settings.json"], cwd=root, check=True)
    assert (code, fsguard("check", cwd=root).returncode) == (0, 0 if person else 1)
    with Gate(root) as gate:
        (entry,) = (entry for entry in logged(gate) if entry["tool"] == "Edit")
    assert (entry["behavior"], entry["answered_by"]) == ("allow", "person" if person else None)


def test_the_last_member_can_be_taken_out():
    assert Document('{"a": 1, // A\n"hooks": 2}').with_member("hooks", None) == '{"a": 1 // A\n}'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1,\n}', "line"),
        ("[]", "not a JSON object"),
        ('{"hooks": {"PreToolUse": {}}}', "not a list"),
        ('{"hooks": {/* Mine */}}', "comments"),
        ('{"hooks": {"Stop": [{"hooks": [{"command": "a; fsguard hook codex"}]}]}}', "longer"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_kept_is_refused(run, home, content, cause):
    build(home, {".codex/hooks.json": content})
    before = (home / ".codex/hooks.json").read_bytes()
    refusal = run("install", "codex")
    assert refusal["exit"] == 2 and cause in refusal["message"]
    assert (home / ".codex/hooks.json").read_bytes() == before
