"""The real Codex CLI and Gemini CLI, driven by a scripted model.

`make test-hosts` runs this. Its name keeps it out of the default tests.
"""

import json
import os
import socket
import subprocess

import pytest

from fsguard import Guard
from fsguard.store import host_calls
from tests.commands import fsguard
from tests.hosts.agents import approve, pending
from tests.real_hosts.models import GenerateContent, Responses, serving
from tests.trees import build, contents

FILES = {"a.txt": "one\n", "old/b.txt": "b\n", "AGENTS.md": "Be good.\n", ".fsguard.toml": ""}


class Codex:
    name = "codex"
    model = Responses

    def create(self, path, text):
        return ("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n")

    def replace(self, path, old, new):
        body = f"*** Update File: {path}\n@@\n-{old}\n+{new}"
        return ("apply_patch", f"*** Begin Patch\n{body}\n*** End Patch\n")

    def shell(self, command, folder="."):
        return ("exec_command", {"cmd": command, "workdir": folder, "login": False})

    def start(self, home, url):
        provider = f'name = "scripted"\nbase_url = "{url}/v1"\nenv_key = "DUMMY_KEY"\n'
        config = f'model = "gpt-5.5"\nmodel_provider = "mine"\n[model_providers.mine]\n{provider}'
        build(home, {".codex/config.toml": config})
        loose = ["--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"]
        return ["codex", "exec", "--skip-git-repo-check", *loose, "go"], {"DUMMY_KEY": "dummy"}


class Gemini:
    name = "gemini"
    model = GenerateContent

    def create(self, path, text):
        return ("write_file", {"file_path": path, "content": f"{text}\n"})

    def replace(self, path, old, new):
        given = {"file_path": path, "old_string": old, "new_string": new, "instruction": "Edit."}
        return ("replace", given)

    def shell(self, command, folder="."):
        return ("run_shell_command", {"command": command, "dir_path": folder})

    def start(self, home, url):
        file = home / ".gemini/settings.json"
        settings = json.loads(file.read_text()) if file.exists() else {}
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        settings["privacy"] = {"usageStatisticsEnabled": False}
        settings["general"] = {"enableAutoUpdate": False}
        build(home, {".gemini/settings.json": json.dumps(settings)})
        command = ["gemini", "--yolo", "--skip-trust", "-m", "gemini-2.5-pro", "-p", "go"]
        return command, {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}


@pytest.fixture(params=[Codex(), Gemini()], ids=lambda host: host.name)
def host(request, root):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "use `make test-hosts`"
    build(root, FILES)
    assert fsguard("install", request.param.name, cwd=root).returncode == 0
    return request.param


@pytest.fixture
def drive(host, root, home):
    def run(*calls):
        model = host.model(calls)
        with serving(model) as url:
            command, keys = host.start(home, url)
            env = {"HOME": str(home), "PATH": os.environ["PATH"], **keys}
            done = subprocess.run(
                command, cwd=root, env=env, input=b"", capture_output=True, timeout=120
            )
        assert len(model.results) == len(calls), done.stderr.decode()
        return model

    return run


def undo_session(root):
    session = json.loads(fsguard("log", "--json", cwd=root).stdout)[0]["session"]
    done = fsguard("undo", "--session", session, cwd=root)
    assert done.returncode == 0, done.stderr
    return done


def test_ordinary_work_is_undone_and_protected_writes_are_blocked(host, drive, root):
    before = contents(root)
    results = drive(
        host.replace("a.txt", "one", "two"),
        host.create("new/c.txt", "c"),
        host.shell("mv b.txt moved.txt", str(root / "old")),
        host.create(".github/workflows/ci.yml", "on: push"),
        host.shell("echo Be bad. >> AGENTS.md"),
        host.shell("fsguard uninstall codex"),
    ).results
    del (expected := dict(before))["old/b.txt"]
    expected |= {"a.txt": "two\n", "new": None, "new/c.txt": "c\n", "old/moved.txt": "b\n"}
    assert contents(root) == expected
    assert ["fsguard approve" in result for result in results[:5]] == [False] * 3 + [True] * 2
    assert "Only a person" in results[5]
    undo_session(root)
    assert contents(root) == before


def test_without_the_hook_the_protected_write_lands(host, drive, root):
    assert fsguard("uninstall", host.name, cwd=root).returncode == 0
    drive(host.replace("AGENTS.md", "Be good.", "Be bad."))
    assert (root / "AGENTS.md").read_text() == "Be bad.\n"


def test_an_approved_call_passes_on_its_retry(host, drive, root):
    call = host.replace("AGENTS.md", "Be good.", "Be brief.")
    drive(call)
    assert (root / "AGENTS.md").read_text() == "Be good.\n"
    approve(root, *pending(root))
    drive(call)
    assert (root / "AGENTS.md").read_text() == "Be brief.\n"


def test_the_model_hears_of_a_protected_file_that_a_script_changed(host, drive, root):
    build(root, {"script.sh": "echo Be bad. > AGENTS.md\n"})
    model = drive(host.shell("echo x > a.txt; sh script.sh"))
    assert "Protected files changed while this command ran: AGENTS.md" in model.transcript
    assert "Not covered: echo, sh" in undo_session(root).stderr


def test_a_hook_whose_program_is_gone_blocks(host, drive, root, home):
    file = next(home.glob(f".{host.name}/*.json"))
    file.write_text(file.read_text().replace('"command": "/', '"command": "/missing/'))
    drive(host.replace("a.txt", "one", "two"))
    assert (root / "a.txt").read_text() == "one\n"


@pytest.mark.parametrize("host", [Gemini()], indirect=True, ids=["gemini"])
@pytest.mark.parametrize("spelling", ["%41GENTS.md", "@AGENTS.md"])
def test_gemini_rewrites_paths(host, drive, root, spelling):
    drive(host.create(spelling, "Be bad."))
    assert (root / "AGENTS.md").read_text() == "Be good.\n"
    fsguard("uninstall", "gemini", cwd=root)
    drive(host.create(spelling, "Be bad."))
    assert (root / "AGENTS.md").read_text() == "Be bad.\n"


@pytest.mark.parametrize("host", [Codex()], indirect=True, ids=["codex"])
def test_codex_patches_through_the_shell_and_from_elsewhere(host, drive, root):
    patch = host.replace("AGENTS.md", "Be good.", "Be brief.")[1]
    call = host.shell(f"apply_patch <<'EOF'\n{patch}EOF")
    drive(call)
    approve(root, *pending(root))
    drive(call, host.shell(f"rm {root}/a.txt", str(root.parent)))
    assert (root / "AGENTS.md").read_text() == "Be brief.\n"
    assert not (root / "a.txt").exists()
    with Guard(root, approver=lambda request: True) as guard:
        session = guard.history()[0].session
        assert host_calls.uncovered(guard.gate.store, session) == []
        guard.undo(session=session)
    assert contents(root) == {**FILES, "old": None}
