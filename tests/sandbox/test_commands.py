"""`fsguard run` and `fsguard doctor`, as typed."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from fsguard import Guard
from fsguard.cli.main import main
from tests.commands import fsguard
from tests.mounts import run_with_mounts
from tests.shells import wait_for
from tests.trees import build, contents

pytestmark = pytest.mark.usefixtures("bubblewrap")


def test_streams_and_the_code_pass_through(root):
    build(root, {".fsguard.toml": "", "sub": None})
    done = fsguard(
        "run", "--", "sh", "-c", "tee a; echo err >&2; exit 9", cwd=root / "sub", stdin="in"
    )
    assert (done.returncode, done.stdout) == (9, "in")
    assert done.stderr == "err\nfsguard: Changed sub/a (change 1)\n"
    assert fsguard("undo", cwd=root).returncode == 0
    assert not (root / "sub/a").exists()


def test_json_and_dry_run(root):
    done = fsguard("run", "--json", "--dry-run", "--", "sh", "-c", "echo x | tee a", cwd=root)
    report = json.loads(done.stdout)
    assert (report["stdout"], report["receipt"], contents(root)) == ("x\n", None, {})
    assert "+x" in report["diff"]


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["./no-such-program"], 127),
        (["sh", "-c", "kill -9 $$"], 137),
        ([], 125),
        (["--no-such-option", "--", "true"], 125),
        (["--mode", "plan", "--", "true"], 125),
        (["--retry", "../x"], 125),
    ],
)
def test_exit_codes(root, words, code):
    assert fsguard("run", *words, cwd=root).returncode == code


def test_the_whole_set_waits_for_approval(root, monkeypatch):
    done = fsguard("run", "--json", "sh", "-c", "echo x > a; echo y > AGENTS.md", cwd=root)
    assert (done.returncode, contents(root)) == (125, {})
    monkeypatch.setattr("fsguard.cli.answer.require_person", lambda *_: None)
    assert main(["-C", str(root), "approve", json.loads(done.stdout)["request_id"], "--apply"]) == 0
    assert contents(root) == {"a": "x\n", "AGENTS.md": "y\n"}
    with Guard(root) as guard:
        assert guard.history()[0].action == "run"


def state_of(pid):
    with open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(")")[2].split()[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_pass_through(root, number):
    script = "trap 'touch tidied; exit 42' INT TERM; echo up; while :; do sleep 0.05; done"
    with subprocess.Popen(
        [sys.executable, "-m", "fsguard", "run", "--timeout", "30", "sh", "-c", script],
        cwd=root,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTSTP)
        wait_for(lambda: state_of(process.pid) == "T")
        process.send_signal(signal.SIGCONT)
        process.send_signal(number)
    assert (process.returncode, contents(root)) == (42, {"tidied": ""})


def with_bwrap(folder, script):
    build(folder, {"bwrap": f"#!/bin/sh\n{script}\n"})
    (folder / "bwrap").chmod(0o755)
    return {**os.environ, "PATH": str(folder)}


def refusal(root, home, env):
    command = ["/bin/sh", "-c", f": > {home}/out/ran"]
    done = fsguard("run", "--json", "--writable", home / "out", "--", *command, cwd=root, env=env)
    assert (done.returncode, os.listdir(home / "out")) == (125, [])
    return json.loads(done.stdout)


def test_a_bubblewrap_in_the_workspace_is_never_used(root, home):
    env = with_bwrap(root / "bin", f": > {home}/out/ran")
    assert refusal(root, home, env)["code"] == "no_bubblewrap"
    (home / "bin").symlink_to(root / "bin")
    assert refusal(root, home, env | {"PATH": f"bin:{home}/bin"})["code"] == "no_bubblewrap"


def test_an_old_bubblewrap(root, home):
    env = with_bwrap(home / "bin", "echo 'bwrap: Unknown option --overlay-src' >&2; exit 1")
    assert "0.11 or later" in refusal(root, home, env)["next_step"]
    done = fsguard("doctor", cwd=root, env=env)
    assert done.returncode == 1
    assert "NO  staging" in done.stdout


def test_a_bubblewrap_that_may_not_make_a_namespace(root, home):
    real = shutil.which("bwrap")
    outer = f"{real} --dev-bind / / --unshare-user --disable-userns"
    error = refusal(root, home, with_bwrap(home / "bin", f'exec {outer} {real} "$@"'))
    assert error["code"] == "no_namespaces"
    assert "not run" in error["message"]
    assert error["next_step"]


def test_a_mount_in_the_workspace_is_named(root):
    script = """
        os.mkdir("volume")
        mount("-t", "tmpfs", "none", "volume")
        with fsguard.Guard(".") as guard:
            with pytest.raises(fsguard.GuardError, match="mount in it: .*/volume"):
                guard.run(["true"])
            assert guard.run(["touch", "volume/a"], live=True).returncode == 0
    """
    run_with_mounts(script, root)


def test_doctor(root):
    done = fsguard("doctor", "--json", cwd=root)
    assert (done.returncode, contents(root)) == (0, {}), done.stdout
    assert {"confinement", "staging"} < {
        check["name"] for check in json.loads(done.stdout)["checks"]
    }


def test_doctor_works_where_a_guard_cannot_open(root):
    build(root, {".fsguard.toml": "[["})
    done = fsguard("doctor", cwd=root)
    assert done.returncode == 1
    assert "NO  settings" in done.stdout
    assert "ok  staging" in done.stdout
