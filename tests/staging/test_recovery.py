"""A process is killed in the middle of a change, and the next call recovers."""

import os
import signal
import subprocess
import sys

import pytest

import fsguard
from tests.trees import build, contents, picture

# Dies as it is about to make its Nth rename.
SCRIPT = """
import os, signal, sys, fsguard
from fsguard.fs import syscalls
rename, left = syscalls._rename_with, int(sys.argv[2])
def dying(*arguments):
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return rename(*arguments)
syscalls._rename_with = dying
with fsguard.Guard(sys.argv[1], extra_roots=sys.argv[4:]) as guard, guard.transaction() as tx:
    exec(sys.argv[3])
"""
THREE_FILES = "for name in 'abc': tx.write(name, 'new')"


def killed_after(renames, root, work, *extra_roots):
    command = [sys.executable, "-c", SCRIPT, root, str(renames), work, *extra_roots]
    code = subprocess.run(command).returncode
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.mark.parametrize("edited", "ac")
def test_a_persons_edit_stays_and_is_reported(root, edited, capsys):
    build(root, dict.fromkeys("abc", "old"))
    assert killed_after(2, root, THREE_FILES)
    assert (root / "b").read_text() == "new"
    (root / edited).write_text("person")
    with fsguard.Guard(root) as guard:
        (report,) = guard.recover()
        assert report.endswith(f"changed it: {edited}.")
        assert guard.history()[0].action == "interrupted"
    assert report in capsys.readouterr().err
    assert contents(root) == {**dict.fromkeys("abc", "old"), edited: "person"}


def test_a_guard_that_was_open_all_along_recovers_too(root):
    build(root, dict.fromkeys("abc", "old"))
    with fsguard.Guard(root) as guard:
        guard.write("d", "x")
        assert killed_after(1, root, THREE_FILES)
        assert guard.read_text("a") == "old"
    assert sorted(os.listdir(root)) == list("abcd")


def test_steps_that_depend_on_each_other(root):
    work = """if True:
        tx.move("a", "tmp"), tx.move("b", "a"), tx.move("tmp", "b")
        tx.write("a/f", "new"), tx.remove("b", True), tx.write("b", "a file")
    """
    build(root, {"a/f": "1", "a/sub/g": "2", "b/f": "3"})
    before, renames = picture(root), 0
    while killed_after(renames, root, work):
        fsguard.Guard(root).close()
        assert picture(root) == before
        renames += 1
    assert renames > 8
    assert contents(root) == {"a": None, "a/f": "new", "b": "a file"}


def test_recovery_reaches_an_extra_root_that_its_guard_lacks(root, tmp_path):
    build(tmp_path, {"lib/f": "old", "app/g": "old"})
    before = picture(tmp_path)
    work = "tx.write('../lib/f', 'new'); tx.write('g', 'new')"
    assert killed_after(1, root, work, tmp_path / "lib")
    fsguard.Guard(root).close()
    assert picture(tmp_path) == before


def test_a_lost_lock_file_takes_nothing_back(root):
    with fsguard.Guard(root) as guard, guard.transaction() as tx:
        tx.write("a", "new")
        tx.write("b", "new")
    (root / "b").write_text("person")
    os.unlink(guard.gate.store.file("lock"))
    fsguard.Guard(root).close()
    assert contents(root) == {"a": "new", "b": "person"}
