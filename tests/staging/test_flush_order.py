"""A name made before the journal is on the disk could outlast a power cut unknown to recovery."""

import errno
import os

import pytest

from fsguard import Guard, GuardError
from fsguard.fs import syscalls
from fsguard.staging.ledger import Ledger
from tests.trees import build


def names_at_journal_flushes(root, monkeypatch):
    build(root, {"f": "old"})
    seen, flush = [], syscalls.flush_data
    monkeypatch.setattr(
        syscalls, "flush_data", lambda fd: (seen.append(sorted(os.listdir(root))), flush(fd))
    )
    with Guard(root) as guard:
        guard.write("f", "new")
        guard.write("g", "new")
    return seen


def test_the_journal_is_flushed_before_any_name_is_made(root, monkeypatch):
    assert names_at_journal_flushes(root, monkeypatch) == [["f"], ["f"]]


def test_control_a_missing_flush_is_noticed(root, monkeypatch):
    monkeypatch.setattr(Ledger, "flush", lambda self: None)
    assert names_at_journal_flushes(root, monkeypatch) == []


def test_a_failed_flush_changes_nothing_and_leaks_nothing(root, monkeypatch):
    def fail(fd):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with Guard(root) as guard:
        guard.write("f", "old")
        guard.history()  # Opens all that the store keeps open.
        held = len(os.listdir("/dev/fd"))
        with monkeypatch.context() as patched, pytest.raises(GuardError):
            patched.setattr(syscalls, "flush_data", fail)
            guard.write("f", "new")
        assert (os.listdir(root), guard.read_text("f"), len(guard.history())) == (["f"], "old", 1)
        assert len(os.listdir("/dev/fd")) == held


@pytest.mark.parametrize("lacking", ["open_unnamed", "give_name"])
def test_a_write_lands_without_unnamed_files(root, monkeypatch, lacking):
    monkeypatch.setattr(syscalls, lacking, lambda *_: None)
    build(root, {"f": "old"})
    (root / "f").chmod(0o640)
    with Guard(root) as guard:
        guard.write("f", "new")
    assert (os.listdir(root), (root / "f").read_text()) == (["f"], "new")
    assert (root / "f").stat().st_mode & 0o777 == 0o640
