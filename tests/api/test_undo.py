"""The history: taking changes back, and what the store keeps."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from fsguard import ApprovalRequiredError, ConflictError, GuardError, StoreError
from tests.trees import build, contents, picture


def store_of(guard):
    return Path(guard.gate.store.folder)


def stored_bytes(guard):
    return [path.read_bytes() for path in store_of(guard).rglob("*") if path.is_file()]


def tamper(guard, sql, *values):
    guard.history()  # Brings every row into the table.
    with closing(sqlite3.connect(store_of(guard) / "store.db")) as database, database:
        database.execute(sql, values)


def test_undo_from_a_new_process(guard, root):
    build(root, {"f": "old"})
    guard.edit("f", "old", "new")
    script = "import fsguard, sys; fsguard.Guard(sys.argv[1]).undo()"
    subprocess.run([sys.executable, "-c", script, root], check=True)
    assert contents(root) == {"f": "old"}


def test_an_edit_never_lists_the_tree(guard, root, monkeypatch):
    """What keeps an edit among 200,000 files as fast as one in an empty workspace."""
    build(root, {"src/f": "old", "src/deep/g": "", "other/h": ""})
    listed = []
    for name in ("scandir", "listdir"):
        real = getattr(os, name)

        def spy(at, real=real):
            listed.append(os.stat(at).st_ino)
            return real(at)

        monkeypatch.setattr(os, name, spy)
    folders = {(root / name).stat().st_ino for name in ("src", "src/deep", "other")}
    guard.edit("src/f", "old", "new")
    guard.undo()
    assert folders.isdisjoint(listed)
    list(guard.walk())
    assert folders <= set(listed)


def test_undo_and_redo_are_a_stack(guard, root):
    for text in "abc":
        guard.write("f", text)
    seen = []
    for step in (guard.undo, guard.undo, guard.redo, guard.undo, guard.redo, guard.redo):
        step()
        seen.append((root / "f").read_text())
    assert "".join(seen) == "bababc"
    with pytest.raises(GuardError, match="nothing to redo"):
        guard.redo()
    assert not any(change.undone for change in guard.history() if change.action == "write")


@pytest.mark.parametrize("bad", [99, "x", -1, 10**30, "1; DROP"])
def test_unknown_ids(guard, bad):
    guard.write("f", "x")
    with pytest.raises(GuardError) as caught:
        guard.undo(bad)
    assert caught.value.code == "no_such_change"


def test_a_change_is_undone_once(guard):
    change = guard.write("f", "x").id
    guard.undo(str(change))
    with pytest.raises(GuardError, match="already"):
        guard.undo(change)


def test_undoing_a_session_spares_others(open_guard, root):
    build(root, dict.fromkeys("abc", "0"))
    first, second = open_guard(session="1"), open_guard(session="2")
    for name in "aca":
        first.write(name, first.read_text(name) + "1")
    second.write("b", "2")
    (root / "c").write_text("person")
    with pytest.raises(ConflictError) as caught:
        first.undo(session="1")
    assert (caught.value.path, contents(root)) == ("c", {"a": "011", "b": "2", "c": "person"})
    assert first.undo(session="1", skip_conflicts=True).skipped == ("c",)
    assert contents(root) == {"a": "0", "b": "2", "c": "person"}
    (root / "c").write_text("01")
    first.undo(2)
    assert (root / "c").read_text() == "0"
    assert [change.paths for change in second.history()] == [("b",)]


def test_a_persons_file_keeps_its_folder(guard, root):
    guard.write("out/log", "x")
    build(root, {"out/result.csv": "mine"})
    guard.undo()
    assert contents(root) == {"out": None, "out/result.csv": "mine"}


def test_a_persons_chmod_stays(guard, root):
    build(root, {"f": "old"})
    guard.write("f", "new")
    (root / "f").chmod(0o700)
    guard.undo()
    assert picture(root)["f"][:2] == (b"old", "0o100700")


@pytest.mark.parametrize("call", [("remove", "f"), ("move", "f", "g")])
def test_a_persons_new_file_is_not_overwritten(guard, root, call):
    build(root, {"f": "old"})
    getattr(guard, call[0])(*call[1:])
    build(root, {"f": "mine"})
    with pytest.raises(ConflictError):
        guard.undo()
    assert (root / "f").read_text() == "mine"


def test_undo_passes_the_gate(open_guard, root):
    open_guard(approver=lambda request: True).write("CLAUDE.md", "x")
    guard = open_guard()
    assert guard.history()[0].approved
    with pytest.raises(ApprovalRequiredError):
        guard.undo()
    assert contents(root) == {"CLAUDE.md": "x"}


@pytest.mark.parametrize("size", [10, 1_000_000])
@pytest.mark.parametrize("damage", [b"", b"wrong"], ids=["missing", "corrupt"])
def test_a_damaged_snapshot_restores_nothing(guard, root, size, damage):
    build(root, {"f": b"o" * size})
    guard.write("f", "new")
    tamper(guard, "UPDATE changes SET pack = ?", damage * 3)
    for pack in store_of(guard).glob("packs/*"):
        pack.write_bytes(damage * (size // 5)) if damage else pack.unlink()
    with pytest.raises(StoreError, match="snapshot"):
        guard.undo()
    assert contents(root) == {"f": "new"}


@pytest.mark.parametrize("size", [1500, 40_000, 400_000])
def test_the_quota_holds_oldest_out_first(open_guard, size):
    guard = open_guard(quota_bytes=10 << 20, durable=False)
    for _ in range(500):
        last = guard.write("f", os.urandom(size)).id
        assert sum(path.stat().st_size for path in store_of(guard).rglob("*")) <= 10 << 20
    kept = [change.id for change in guard.history()]
    assert kept == list(range(last, last - len(kept), -1))
    assert len(kept) * size > min(500 * size - 1, 3 << 20)


def test_a_snapshot_that_would_crowd_out_the_history_asks(open_guard, root):
    build(root, {"huge": bytes(5 << 20), "one": b"1" * (3 << 19), "two": b"2" * (3 << 19)})
    guard = open_guard(quota_bytes=4 << 20, bypass=True)
    guard.remove("one")
    for name, why in (("huge", "does not fit"), ("two", "last day")):
        with pytest.raises(ApprovalRequiredError, match=why):
            guard.remove(name)


def test_old_changes_and_abandoned_stores_expire(open_guard, guard, tmp_path):
    build(tmp_path, {"gone": None, "idle": None})
    stores = {}
    for name in ("gone", "idle"):
        other = open_guard(tmp_path / name)
        other.mkdir(".")
        other.close()
        stores[name] = store_of(other)
    (tmp_path / "gone").rmdir()
    guard.write("f", "old")
    guard.write("f", "new")
    assert stores["gone"].exists()
    long_ago = time.time() - 31 * 86_400
    for path in (*stores["gone"].iterdir(), *stores["idle"].iterdir()):
        os.utime(path, (long_ago, long_ago))
    tamper(guard, "UPDATE changes SET time = ? WHERE id = 1", long_ago)
    assert guard.gc() == 1
    assert [change.id for change in guard.history()] == [2]
    assert (stores["gone"].exists(), stores["idle"].exists()) == (False, True)


def test_ids_are_never_reused(guard):
    first = guard.write("f", "x").id
    guard.gc(retention_days=0)
    assert guard.write("f", "y").id > first


@pytest.mark.parametrize("padding", [0, 600_000])
def test_purge_erases_every_copy(open_guard, root, padding):
    guard = open_guard(approver=lambda request: True)
    build(root, {"draft": "TOKEN=dummy-zero", "keep": "kept"})
    guard.write("draft", "TOKEN=dummy-one" + "#" * padding)
    guard.move("draft", ".env")
    with guard.transaction() as tx:
        tx.edit(".env", "dummy-one", "dummy-two")
        tx.write("keep", "changed")
    with pytest.raises(ApprovalRequiredError):
        open_guard().edit(".env", "dummy-two", "dummy-three")
    assert store_of(guard).stat().st_mode & 0o777 == 0o700
    assert "dummy-" not in repr(guard.history())
    assert any(b"dummy-one" in data for data in stored_bytes(guard))
    assert guard.purge(".env") == 3
    assert not any(b"dummy-" in data for data in stored_bytes(guard))
    assert "-kept" in guard.diff(tx.receipt.id)
    assert "not in the store" in guard.diff(tx.receipt.id)
    with pytest.raises(StoreError):
        guard.undo()
    assert guard.undo(skip_conflicts=True).skipped == (".env",)


def test_diff(guard, root):
    build(root, {"f": "a\nb\n"})
    change = guard.edit("f", "b", "c").id
    (root / "f").write_text("later")
    assert guard.diff(change).endswith("--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n")


def test_a_newer_store_is_refused(open_guard, guard):
    guard.write("f", "x")
    tamper(guard, "PRAGMA user_version = 2")
    with pytest.raises(StoreError, match="Upgrade"):
        open_guard()


def test_a_corrupt_store_is_refused(open_guard, guard, root):
    guard.write("f", "x")
    guard.close()
    (store_of(guard) / "store.db").write_bytes(b"junk" * 2000)
    with pytest.raises(StoreError) as caught:
        open_guard().write("f", "y")
    assert (caught.value.code, contents(root)) == ("store_corrupt", {"f": "x"})


def test_a_store_that_cannot_be_written_names_both_ways_out(open_guard, root, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match=r"XDG_STATE_HOME.*state_dir"):
        open_guard(state_dir=tmp_path / "file/state").write("f", "x")
    assert os.listdir(root) == []


def test_a_moved_file_that_was_edited_since_stays(guard, root):
    build(root, {"a": "a", "b": "b"})
    guard.move("a", "b", overwrite=True)
    (root / "b").write_text("person")
    with pytest.raises(ConflictError):
        guard.undo()
    assert contents(root) == {"b": "person"}


def test_the_undone_flag_follows_the_files(guard, root):
    guard.write("f", "x")
    guard.undo()
    redo = guard.redo().id
    guard.undo()
    guard.undo(redo)
    assert (guard.history()[-1].undone, os.listdir(root)) == (True, [])


def test_a_new_read_only_folder_can_be_undone(guard, root):
    with guard.transaction() as tx:
        tx.write("d/a", "x")
        tx.chmod("d", 0o555)
    guard.undo()
    assert os.listdir(root) == []


@pytest.mark.parametrize("mode", [0, 0o200])
def test_a_chmod_is_refused_or_can_be_undone(guard, root, mode):
    build(root, {"f": "x", "d": None})
    before = picture(root)
    for name in ("f", "d"):
        try:
            guard.undo(guard.chmod(name, mode).id)
        except GuardError as error:
            assert (error.code, os.geteuid() != 0) == ("bad_mode", True)
    assert picture(root) == before


def test_purge_follows_a_patchs_rename_and_finds_requests_by_content(guard):
    guard.write("cfg", "dummy-secret\n1\n")
    with pytest.raises(ApprovalRequiredError):
        guard.write(".env", "dummy-secret\n1\n")
    guard.apply_patch(
        "diff --git a/cfg b/new\nrename from cfg\nrename to new\n"
        "--- a/cfg\n+++ b/new\n@@ -2 +2 @@\n-1\n+2\n"
    )
    guard.purge("new")
    assert not any(b"dummy-" in data for data in stored_bytes(guard))


def test_new_content_does_not_crowd_out_the_history(open_guard):
    guard = open_guard(quota_bytes=4 << 20)
    guard.write("first", "x")
    with guard.transaction() as tx:
        for n in range(30):
            tx.write(f"new{n}", os.urandom(200_000))
    assert len(guard.history()) == 2


def test_a_store_that_is_deleted_under_a_guard_stops_it(guard, root):
    guard.write("f", "x")
    shutil.rmtree(store_of(guard))
    with pytest.raises(StoreError, match="deleted"):
        guard.write("f", "y")


def test_the_diff_of_an_empty_file(guard):
    guard.write("f", "")
    assert guard.diff() == "diff --git a/f b/f\nnew file mode 100644\n"


def test_the_history_never_reads_a_plan(guard):
    """What keeps it quick after a change of a million entries."""
    with guard.transaction() as tx:
        tx.write("caf\udce9/a", "")
        tx.write("b\nc", "")
    tamper(guard, "UPDATE changes SET plan = ?", "unreadable")
    assert [change.paths for change in guard.history()] == [("caf\udce9/a", "b\nc")]


def test_a_removed_tree_comes_back_though_it_is_deeper_than_a_path_may_be(guard, root):
    name = "é" * 100
    descend = f"for n in $(seq 25); do mkdir -p {name} && cd -P {name} || exit; done"
    subprocess.run(["bash", "-c", f"{descend}; echo kept > f"], cwd=root, check=True)
    guard.remove(name, recursive=True)
    assert os.listdir(root) == []
    guard.undo()
    assert subprocess.check_output(["bash", "-c", f"{descend}; cat f"], cwd=root) == b"kept\n"
