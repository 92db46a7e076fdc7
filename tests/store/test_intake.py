"""Small changes wait in the intake, and must be as safe there as in the database."""

import itertools
import os
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path
from zlib import crc32

import pytest

from fsguard import Guard, GuardError
from fsguard.fs import syscalls
from fsguard.staging.commit import Commit
from fsguard.store import intake, rows
from fsguard.store.journal import Journal
from tests.mounts import run_with_mounts
from tests.trees import build

LAP = intake.CAPACITY // 4096

# Dies as it is about to make the Nth write or flush of its own in the store.
DYING = """
import os, signal, sys, fsguard
guard, left = fsguard.Guard(sys.argv[1]), int(sys.argv[2])
def counted(call):
    def dying(*arguments):
        global left
        if (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return call(*arguments)
    return dying
os.pwrite, os.fsync = counted(os.pwrite), counted(os.fsync)
fsguard.fs.syscalls.flush_data = counted(fsguard.fs.syscalls.flush_data)
exec(sys.argv[3])
"""


def dies(root, point, work):
    code = subprocess.run([sys.executable, "-c", DYING, root, str(point), work]).returncode
    assert code in (0, -signal.SIGKILL)
    return code != 0


def store_file(guard, name):
    return Path(guard.gate.store.file(name))


def filed(guard):
    return guard.gate.store.query("SELECT count(*) FROM changes")[0][0]


def paths_in(root):
    with Guard(root) as guard:
        return [change.paths[0] for change in reversed(guard.history())]


def test_changes_enter_the_table_in_batches_and_can_all_be_undone(root):
    with Guard(root, durable=False, session="sé") as guard:
        for n in range(2 * LAP + 5):
            guard.write("é", str(n))
        assert filed(guard) == 2 * LAP
        assert store_file(guard, "intake").stat().st_size <= intake.CAPACITY
    with Guard(root, durable=False) as guard:
        assert {change[2:5] for change in guard.history()} == {("sé", "write", ("é",))}
        for n in reversed(range(2 * LAP + 4)):
            guard.undo()
            assert (root / "é").read_text() == str(n)


def test_two_guards_and_large_changes_keep_one_order(root):
    sizes = itertools.cycle((1, 9000, 1, 100_000, 400_000))
    with Guard(root, durable=False) as one, Guard(root, durable=False) as other:
        for n, guard in zip(range(3 * LAP), itertools.cycle((one, other, other))):
            assert guard.write(str(n), "x" * next(sizes)).id == n + 1
    assert paths_in(root) == list(map(str, range(3 * LAP)))


@pytest.mark.parametrize("survivor", ["open all along", "new"])
def test_a_kill_at_any_point_of_a_batch_loses_nothing(tmp_path, survivor):
    names = list(map(str, range(LAP)))
    for point in itertools.count():
        (root := tmp_path / str(point)).mkdir()
        with Guard(root, durable=False) as guard:
            for name in names:
                guard.write(name, "ours")
            killed = dies(root, point, "guard.write('other', 'theirs')")
            with guard if survivor != "new" else Guard(root) as later:
                later.write("last", "ours")
                assert "lost" not in str(later.recover())
        landed = ["other"] * (root / "other").exists()
        assert paths_in(root) == [*names, *landed, "last"]
        assert len(os.listdir(root)) == LAP + len(landed) + 1
        if not killed:
            break
    assert point > 5


def test_what_a_killed_reader_left_half_filed_does_not_come_back(tmp_path):
    for point in itertools.count():
        (root := tmp_path / str(point)).mkdir()
        with Guard(root) as guard:
            guard.write("f", "1")
            killed = dies(root, point, "guard.history()")
            assert guard.gc(retention_days=0) == 1
        assert paths_in(root) == []
        if not killed:
            break
    assert point > 3


def test_a_witnessed_change_is_whole_or_absent_for_every_guard(tmp_path):
    work = """if True:
        from fsguard.staging import draft, plans, witness
        ledger, view = guard._ledger, draft.Draft(guard.gate.roots)
        with ledger.lock:
            steps = witness.steps_since({guard.root + "/seen": None}, (), view)
            witness.record(ledger, "edit", plans.Plan(steps), view, approved=False)
    """
    histories = []
    for point in itertools.count():
        build(root := tmp_path / str(point), {"seen": "1"})
        with Guard(root) as guard:
            guard.write("first", "1")
            killed = dies(root, point, work)
            written = b"seen" in store_file(guard, "intake").read_bytes()
            guard.write("last", "1")
        histories.append(paths_in(root))
        assert histories[-1] == ["first", *["seen"] * written, "last"]
        if not killed:
            break
    assert histories.count(["first", "seen", "last"]) > 1


def test_a_record_too_long_for_the_intake_goes_to_the_table(root):
    with Guard(root) as guard, guard.transaction("x" * intake.CAPACITY) as tx:
        tx.write("f", "1")
    assert paths_in(root) == ["f"]


@pytest.mark.parametrize("lost", ["lock", "intake"])
def test_a_power_cut_may_keep_either_the_mark_or_unflushed_records(root, lost):
    with Guard(root, durable=False) as guard:
        guard.write("a", "1")
        earlier = store_file(guard, lost).read_bytes()
        guard.write("b", "1")
    store_file(guard, lost).write_bytes(earlier)
    with Guard(root) as guard:
        guard.write("c", "1")
    assert paths_in(root) == list("abc" if lost == "lock" else "ac")


def test_a_mark_from_before_the_last_batch_raises_no_alarm(root):
    with Guard(root) as guard:
        guard.write("a", "1")
        guard.write("b", "1")
        earlier = store_file(guard, "lock").read_bytes()
        guard.history()
        guard.write("c", "1")
    store_file(guard, "lock").write_bytes(earlier)
    with Guard(root) as guard:
        assert guard.recover() == []
    assert paths_in(root) == list("abc")


def test_a_record_beyond_a_torn_one_stays_lost(root):
    with Guard(root, durable=False) as guard:
        for name in "abc":
            guard.write(name, "1")
    with open(store_file(guard, "intake"), "r+b") as file:
        os.pwrite(file.fileno(), b"torn", 4096 + 100)
    with Guard(root) as guard:
        assert "lost the latest changes" in guard.recover()[0]
        guard.write("d", "1")
    assert paths_in(root) == ["a", "d"]


def paths_after_a_forgery(root):
    """A file's content holds a record, which an earlier batch leaves where the next would start."""
    row = rows.Row(99, time.time(), None, "write", "0" * 16, False, False, 0, 0, "", ("forged",))
    record = rows.to_record(row, "[[],[],[],[]]", b"", False)
    forged = struct.pack("<II", len(record), crc32(record)) + record
    with Guard(root, durable=False) as guard:
        guard.write("f", b"content")
        padding = 4096 - store_file(guard, "intake").read_bytes().index(b"content")
        guard.history()
        guard.write("g", bytes(padding) + forged)
        guard.history()
        guard.write("h", "1")
        assert store_file(guard, "intake").read_bytes()[4096:].startswith(forged)
    return paths_in(root)


def test_content_cannot_pass_for_a_record(root):
    assert paths_after_a_forgery(root) == list("fgh")


def test_control_it_could_if_each_checksum_stood_alone(root, monkeypatch):
    monkeypatch.setattr(intake, "crc32", lambda data, _: crc32(data))
    assert "forged" in paths_after_a_forgery(root)


@pytest.mark.parametrize("durable", [True, False])
def test_durable_records_are_dropped_only_once_the_table_is_flushed(root, monkeypatch, durable):
    with Guard(root, durable=durable) as writer, Guard(root, durable=False) as reader:
        writer.write("f", "1")
        seen, file = [], store_file(reader, "intake")

        def note(fd):
            is_intake = os.path.samestat(os.fstat(fd), file.stat())
            seen.append((is_intake, any(file.read_bytes()[:8])))

        monkeypatch.setattr(syscalls, "flush_data", note)
        reader.history()
    assert seen == ([(False, True), (True, False)] if durable else [])


def test_a_change_that_is_taken_back_leaves_those_before_it(root, monkeypatch):
    with Guard(root) as guard:
        guard.write("a", "1")
        with monkeypatch.context() as patched, pytest.raises(GuardError):
            patched.setattr(Commit, "_clear_away", lambda _: os.close(-1))
            guard.write("b", "1")
        assert filed(guard) == 0
    assert paths_in(root) == os.listdir(root) == ["a"]


def test_waiting_changes_expire_too(root, monkeypatch):
    with Guard(root) as guard:
        guard.write("old", "1")
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    with Guard(root) as guard:
        guard.write("new", "1")
    assert paths_in(root) == ["new"]


def test_an_id_with_progress_on_record_is_not_used_again(root):
    with Guard(root) as guard:
        guard.gate.store.execute("INSERT INTO progress VALUES (7, 1, NULL)")
    with Guard(root) as guard:
        assert guard.write("f", "1").id == 8


def test_on_a_full_disk_reads_go_on_and_gc_makes_room(root):
    script = """
        os.mkdir("state"), os.mkdir("app")
        mount("-t", "tmpfs", "-o", "size=8m", "none", "state")
        with fsguard.Guard("app", state_dir="state") as guard:
            guard.write("large", bytes(2 << 20))
            guard.remove("large")
            for n in range(100):
                guard.write("f", f"{n:4096}")
            subprocess.run("cat /dev/zero > state/filler", shell=True)
            with pytest.raises(fsguard.GuardError) as refusal:
                for n in range(100, 1000):
                    guard.write("f", f"{n:4096}")
            assert refusal.value.code == "no_space"
            assert int(guard.read_text("f")) == n - 1
            # Too little for the batch, but enough to strike out a large change.
            os.truncate("state/filler", os.path.getsize("state/filler") - (64 << 10))
            with pytest.raises(fsguard.GuardError, match="disk is full"):
                guard.history()
            guard.gc(quota_bytes=3 << 20)
            guard.write("f", "room again")
            guard.undo()
            guard.undo()
            assert int(guard.read_text("f")) == n - 2
    """
    run_with_mounts(script, root)


def test_a_closed_journal_opens_nothing_again(root):
    with Guard(root) as guard:
        guard.write("f", "1")
        journal = Journal(guard.gate.store)
        journal.close()
        with pytest.raises(GuardError, match="closed"):
            journal.newest()


def test_recovery_needs_no_room_for_the_batch(root):
    script = """
        from fsguard.fs import syscalls
        os.mkdir("state"), os.mkdir("app")
        mount("-t", "tmpfs", "-o", "size=8m", "none", "state")
        with fsguard.Guard("app", state_dir="state") as guard:
            for n in range(16):
                guard.write("ab"[n % 2], "old" * 1500 + str(n))
        if not (child := os.fork()):
            exchange = syscalls.exchange
            syscalls.exchange = lambda *names: (exchange(*names), os._exit(0))
            with fsguard.Guard("app", state_dir="state").transaction() as tx:
                tx.write("a", "new"), tx.write("b", "new")
        os.waitpid(child, 0)
        assert open("app/a").read() == "new"
        subprocess.run("cat /dev/zero > state/filler", shell=True)
        os.truncate("state/filler", os.path.getsize("state/filler") - (64 << 10))
        with fsguard.Guard("app", state_dir="state") as guard:
            assert (guard.read_text("a")[:3], guard.listdir()) == ("old", ["a", "b"])
            with pytest.raises(fsguard.GuardError, match="disk is full"):
                guard.history()
    """
    run_with_mounts(script, root)
