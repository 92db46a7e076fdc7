"""Ordinary edits, on the files that other tools get wrong."""

import hashlib
import os
import socket
import struct
import sys

import pytest
import xattr

from fsguard import ApprovalRequiredError, ConflictError, EditError, GuardError
from tests.mounts import run_with_mounts
from tests.trees import Link, build, contents, picture


def let_another_user_in(path, which):
    """Set an ACL as `setfacl -m u:1234:rw` would."""
    if sys.platform != "linux":
        pytest.skip("needs POSIX ACLs")
    entries = [(0x01, 7, -1), (0x02, 6, 1234), (0x04, 5, -1), (0x10, 7, -1), (0x20, 5, -1)]
    value = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    xattr.setxattr(path, f"system.posix_acl_{which}", value)


def test_new_lines_take_the_local_ending(guard, root):
    build(root, {"f": b"a\r\n\tb\r\nc\nd"})
    guard.edit("f", "a\n\tb", "x\n\ty\nz")
    assert (root / "f").read_bytes() == b"x\r\n\ty\r\nz\r\nc\nd"


def test_an_unknown_encoding_is_never_guessed(guard, root):
    build(root, {"f": b"# caf\xe9\nn=1\n"})
    guard.edit("f", "n=1", "n=2")
    assert (root / "f").read_bytes() == b"# caf\xe9\nn=2\n"
    with pytest.raises(EditError, match="encoding"):
        guard.edit("f", "n=2", "n='é'")
    guard.edit("f", "n=2", "n='é'", encoding="latin-1")
    assert (root / "f").read_bytes() == b"# caf\xe9\nn='\xe9'\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_byte_order_mark_stays_single(guard, root, codec):
    build(root, {"f": "\ufeffone\ntwo\n".encode(codec)})
    guard.edit("f", "one", "é")
    assert (root / "f").read_bytes() == "\ufeffé\ntwo\n".encode(codec)
    guard.write("f", guard.read_text("f") + "three\n")
    assert (root / "f").read_bytes() == "\ufeffé\ntwo\nthree\n".encode(codec)


def test_several_matches_or_none_say_where(guard, root):
    build(root, {"f": "x = 1\nretries = 3\nx = 1\n"})
    with pytest.raises(EditError, match=r"1\b.*\b3\b"):
        guard.edit("f", "x = 1", "x = 2")
    with pytest.raises(EditError, match="retries = 3"):
        guard.edit("f", "retries = 4", "")
    assert guard.edit("f", "x = 1", "x = 2", replace_all=True).replacements == 2


def test_mode_group_xattr_and_acl_survive_an_edit_and_its_undo(guard, root):
    build(root, {"f": "old"})
    path = root / "f"
    groups = [4321] if os.geteuid() == 0 else os.getgroups() or [-1]
    os.chown(path, -1, groups[-1])
    xattr.setxattr(path, "user.note", b"\0kept")
    let_another_user_in(path, "access")
    path.chmod(0o755)
    first = picture(root)["f"]
    assert len(first[3]) == 2
    guard.edit("f", "old", "new")
    assert picture(root)["f"] == (b"new", *first[1:])
    guard.undo()
    assert picture(root)["f"] == first


def test_new_entries_get_what_plain_calls_give(guard, root):
    build(root, {"shared": None, "shared/old": "x"})
    let_another_user_in(root / "shared", "default")
    (root / "shared").chmod(0o2775)
    old = picture(root)["shared/old"]
    build(root, {"shared/plain/f": "x"})
    guard.write("shared/ours/f", "x")
    guard.write("shared/old", "x")
    with guard.open("shared/ours/big", "wb") as file:
        file.write(bytes(2 << 20))
    seen = picture(root / "shared")
    assert (seen["ours"], seen["ours/f"], seen["old"]) == (seen["plain"], seen["plain/f"], old)
    assert seen["ours/big"][1:] == seen["plain/f"][1:]


@pytest.mark.parametrize("other", ["../outside", ".git/config"])
@pytest.mark.parametrize("call", [("edit", "old", "new"), ("chmod", 0o777)])
def test_a_hard_link_is_split(guard, root, other, call):
    build(root, {other: "old"})
    os.link(root / other, root / "f")
    mode = (root / other).stat().st_mode
    assert getattr(guard, call[0])("f", *call[1:]).split_links == ("f",)
    assert ((root / other).read_text(), (root / other).stat().st_mode) == ("old", mode)


def test_a_write_goes_through_a_link(guard, root):
    build(root, {"conf/real.conf": "old", "app.conf": Link("conf/real.conf")})
    assert guard.write("app.conf", "new").paths == ("conf/real.conf",)
    assert contents(root) == {
        "conf": None,
        "conf/real.conf": "new",
        "app.conf": Link("conf/real.conf"),
    }


def test_a_bind_mounted_file(root):
    build(root, {"f": "", "../host": "a longer old text"})
    script = """
        mount("--bind", "../host", "f")
        host = pathlib.Path("../host")
        with fsguard.Guard(".") as guard:
            guard.edit("f", "longer old", "new")
            assert host.read_text() == "a new text"
            guard.undo()
        assert (host.read_text(), os.listdir()) == ("a longer old text", ["f"])
    """
    run_with_mounts(script, root)


@pytest.mark.parametrize("full", ["workspace", "store"])
@pytest.mark.parametrize("size", [100_000, 3_000_000])
def test_a_full_disk(root, full, size):
    script = f"""
        os.mkdir("workspace"), os.mkdir("store")
        mount("-t", "tmpfs", "-o", "size=8m", "none", "{full}")
        file = pathlib.Path("workspace/f")
        file.write_bytes(old := os.urandom({size}))
        with fsguard.Guard("workspace", state_dir="store") as guard:
            guard.write("first", "x")
            with pytest.raises(OSError), open("{full}/filler", "wb", 0) as filler:
                while True:
                    filler.write(bytes(4096))
            with pytest.raises(fsguard.GuardError) as caught:
                guard.write("f", b"n" * {size})
            assert caught.value.code == "no_space", caught.value
            os.unlink("{full}/filler")
            assert (file.read_bytes(), sorted(os.listdir("workspace"))) == (old, ["f", "first"])
            assert len(guard.history()) == 1
            guard.write("f", "room again")
    """
    run_with_mounts(script, root)


def test_a_move_between_filesystems(root):
    script = """
        os.makedirs("d/sub"), os.mkdir("other")
        pathlib.Path("d/sub/f").write_text("x")
        os.chmod("d/sub/f", 0o751), os.utime("d/sub/f", (9, 9))
        mount("-t", "tmpfs", "none", "other")
        with fsguard.Guard(".") as guard:
            guard.move("d", "other/d")
            assert (os.stat("other/d/sub/f").st_mode, os.listdir()) == (0o100751, ["other"])
            assert os.stat("other/d/sub/f").st_mtime == 9
            guard.undo()
        assert (open("d/sub/f").read(), os.listdir("other")) == ("x", [])
    """
    run_with_mounts(script, root)


def test_the_longest_name(guard, root):
    guard.write("n" * 255, "one")
    guard.write("n" * 255, "two")
    assert contents(root) == {"n" * 255: "two"}


def test_content_counts_and_time_does_not(guard, root):
    build(root, {"f": "one"})
    guard.read_text("f")
    os.utime(root / "f", (1, 1))
    guard.write("f", "two")
    guard.write("f", "own")
    (root / "f").write_text("new")
    for stale in (lambda: guard.write("f", "x"), lambda: guard.remove("f")):
        with pytest.raises(ConflictError):
            stale()
    guard.chmod("f", 0o600)
    guard.move("f", "g")
    with pytest.raises(ConflictError):
        guard.edit("g", "new", "x")
    assert guard.read_text("g") == "new"
    guard.write("g", "fresh")


def test_a_named_session_remembers_its_reads(open_guard, root):
    build(root, {"f": "one"})
    open_guard(session="s").read_text("f")
    (root / "f").write_text("two")
    with pytest.raises(ConflictError):
        open_guard(session="s").write("f", "x")
    open_guard(session="other").write("f", "x")


def test_expect(guard, root):
    build(root, {"f": "one"})
    digest = hashlib.sha256(b"one").hexdigest()
    guard.write("f", "two", expect=digest.upper())
    for path in ("f", "missing"):
        with pytest.raises(ConflictError):
            guard.write(path, "three", expect=digest)
    assert contents(root) == {"f": "two"}


def test_a_read_only_file_asks(open_guard, root):
    build(root, {"f": "old"})
    (root / "f").chmod(0o444)
    with pytest.raises(ApprovalRequiredError, match="read-only"):
        open_guard().edit("f", "old", "new")
    open_guard(approver=lambda request: True).edit("f", "old", "new")
    assert picture(root)["f"][:2] == (b"new", "0o100444")


def test_special_files_are_refused_without_a_hang(guard, root, monkeypatch):
    os.mkfifo(root / "fifo")
    monkeypatch.chdir(root)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    for name in ("fifo", "socket"):
        for call in (("write", "x"), ("edit", "a", "b"), ("read_bytes",), ("chmod", 0o666)):
            with pytest.raises(GuardError) as caught:
                getattr(guard, call[0])(name, *call[1:])
            assert caught.value.code == "not_a_file"


@pytest.mark.root
def test_a_device_is_refused(guard, root):
    os.mknod(root / "null", 0o20666, os.stat(os.devnull).st_rdev)
    with pytest.raises(GuardError, match="device"):
        guard.write("null", "x")


def test_a_patch_whose_last_file_fails_changes_nothing(guard, root):
    build(root, {"a": "1\n", "b": "2\n"})
    patch = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+x\n--- a/b\n+++ b/b\n@@ -1 +1 @@\n-3\n+y\n"
    with pytest.raises(EditError):
        guard.apply_patch(patch)
    assert contents(root) == {"a": "1\n", "b": "2\n"}


def test_a_begin_patch(guard, root):
    build(root, {"a.py": "def f():\n    old()\n", "junk/x": ""})
    before = picture(root)
    guard.apply_patch(
        "*** Begin Patch\n*** Add File: docs/n.txt\n+hi\n*** Update File: a.py\n"
        "*** Move to: b.py\n@@ def f():\n-    old()\n+    new()\n"
        "*** Delete File: junk/x\n*** End Patch\n"
    )
    assert contents(root) == {
        "docs": None,
        "docs/n.txt": "hi\n",
        "b.py": "def f():\n    new()\n",
        "junk": None,
    }
    guard.undo()
    assert picture(root) == before


def test_a_file_past_the_limit_is_refused_unread(guard, root):
    with open(root / "huge", "wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(EditError, match="256 MiB"):
        guard.edit("huge", "a", "b")


def test_chmod_keeps_the_modification_time(guard, root):
    build(root, {"f": "x"})
    os.utime(root / "f", (1000, 1000))
    guard.chmod("f", 0o755)
    guard.undo()
    assert (root / "f").stat().st_mtime == 1000


@pytest.mark.skipif(not hasattr(os, "O_NOATIME"), reason="Linux alone can read unnoticed")
def test_a_refused_edit_leaves_the_access_time(guard, root):
    build(root, {"f": "old"})
    os.utime(root / "f", (1, 2))
    with pytest.raises(EditError):
        guard.edit("f", "missing", "new")
    assert (root / "f").stat().st_atime == 1
