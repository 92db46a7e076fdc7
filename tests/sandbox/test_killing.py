"""fsguard is killed between its system calls, from the gate to the last clearing away."""

import os
import signal
import subprocess
import sys
import uuid

import pytest

import fsguard
from fsguard.staging import commit
from tests.shells import processes_with, sh, wait_for
from tests.trees import build, contents, picture

TREE = {"a": "1\n", "b": "2\n", "d/x": "3\n"}
SCRIPT = "sed -i s/1/one/ a; mv b c; rm -r d; mkdir -p n/m; echo new > n/m/f"

# Set FSGUARD_KILL_STRIDE=1 to try every point.
STRIDE = int(os.environ.get("FSGUARD_KILL_STRIDE", "17"))


def run_until(root, last_call):
    """Whether the run was killed before it had finished."""
    calls = 0

    def count(_frame, event, function):
        nonlocal calls
        calls += event == "c_call" and getattr(function, "__module__", "") == "posix"
        if calls == last_call:
            os.kill(os.getpid(), signal.SIGKILL)

    if not (pid := os.fork()):
        try:
            guard = fsguard.Guard(root, durable=False)
            sys.setprofile(count)
            sh(guard, SCRIPT)
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.mark.parametrize("many", [commit._MANY, 0], ids=["staged", "placed"])
def test_the_workspace_is_as_before_or_as_after(bubblewrap, tmp_path, monkeypatch, many):
    monkeypatch.setattr(commit, "_MANY", many)
    build(model := tmp_path / "model", TREE)
    before = picture(model)
    with fsguard.Guard(model) as guard:
        sh(guard, SCRIPT)
    outcomes = [before, picture(model)]
    seen, last_call, killed = set(), 1, True
    while killed:
        build(root := tmp_path / str(last_call), TREE)
        # A new store looks at those beside it, which would add calls with every round.
        monkeypatch.setenv("XDG_STATE_HOME", f"{root}-state")
        killed = run_until(root, last_call)
        with fsguard.Guard(root, durable=False):
            assert picture(root) in outcomes, last_call
        seen.add((killed, picture(root) == before))
        last_call += STRIDE
    assert seen == {(True, True), (True, False), (False, False)}
    with open("/proc/self/mountinfo") as mounts:
        assert str(tmp_path) not in mounts.read()


def test_the_command_dies_too_and_its_work_is_swept(guard, root):
    marker = f"20.{uuid.uuid4().int % 10**9}"
    command = [sys.executable, "-m", "fsguard", "run", "sh", "-c", f"touch a; sleep {marker}"]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.DEVNULL) as process:
        wait_for(lambda: processes_with(marker))
        sh(guard, "true")
        assert len(os.listdir(guard.gate.store.file("runs"))) == 1
        process.kill()
    wait_for(lambda: not processes_with(marker))
    sh(guard, "true")
    assert (contents(root), os.listdir(guard.gate.store.file("runs"))) == ({}, [])
