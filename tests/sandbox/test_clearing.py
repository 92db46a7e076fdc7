"""What a command leaves is removed whole, and nothing that it links to."""

import errno
import os
import threading

import pytest

from fsguard import Guard, StoreError
from fsguard.sandbox.clearing import remove_tree
from fsguard.sandbox.runs import RunFolder
from tests.trees import build, contents


@pytest.mark.parametrize("width", [2, 100], ids=["in one thread", "shared out"])
def test_locked_folders_go_and_what_links_lead_to_stays(tmp_path, width):
    build(tmp_path, {"outside/f": "kept", **{f"top/in/{n}/locked/f": "" for n in range(width)}})
    for n in range(width):
        (tmp_path / f"top/in/{n}/link").symlink_to(tmp_path / "outside")
        (tmp_path / f"top/in/{n}/locked").chmod(0)
        (tmp_path / f"top/in/{n}").chmod(0o500)
    held = len(os.listdir("/dev/fd"))
    remove_tree(str(tmp_path / "top"))
    assert contents(tmp_path) == {"outside": None, "outside/f": "kept"}
    assert len(os.listdir("/dev/fd")) == held


def wide(folder):
    build(folder, {f"{n}/f": "" for n in range(40)})
    return folder


def test_it_all_goes_where_no_thread_can_start(tmp_path, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    remove_tree(str(wide(tmp_path / "top")))
    assert contents(tmp_path) == {}


def test_threads_that_outlive_an_interrupt_stay_in_their_tree(tmp_path, monkeypatch):
    other, go, waited = wide(tmp_path / "other"), threading.Event(), []
    before, run = contents(other), threading.Thread.run

    def interrupted(thread):
        waited.append(thread)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(threading.Thread, "join", interrupted)
        patched.setattr(threading.Thread, "run", lambda thread: (go.wait(10), run(thread)))
        remove_tree(str(wide(tmp_path / "top")))
    reused = os.open(other, os.O_RDONLY)
    go.set()
    for thread in threading.enumerate():
        if thread.name == "fsguard-clear":
            thread.join()
    os.close(reused)
    assert waited
    assert (contents(other), contents(tmp_path / "top")) == (before, {})


def test_a_purge_that_cannot_remove_kept_work_fails(root, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with Guard(root) as guard:
        with RunFolder.new(guard.gate.store) as run:
            run.keep()
        with monkeypatch.context() as patched, pytest.raises(StoreError):
            patched.setattr(os, "rmdir", fail)
            guard.purge("f")
        guard.purge("f")
    assert not os.path.exists(run.path)
