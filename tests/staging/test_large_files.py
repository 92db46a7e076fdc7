"""Old content is in memory up to a budget, and is read again past it. Both must work alike."""

import os

import pytest

from fsguard import ConflictError, Guard
from fsguard.fs import syscalls
from fsguard.fs.reading import CHUNK_BYTES
from fsguard.staging import draft, spool
from tests.trees import build, contents

LARGE = b"x" * (2 * CHUNK_BYTES) + b"one"


@pytest.fixture(params=[0, 32 << 20], ids=["read again", "in memory"])
def guard(request, root, monkeypatch):
    monkeypatch.setattr(draft, "_MEMORY_BYTES", request.param)
    build(root, dict.fromkeys(("edited", "written", "removed", "run"), LARGE))
    with Guard(root) as opened:
        yield opened


def test_a_change_lands_and_is_undone(guard, root):
    before = contents(root)
    with guard.transaction() as tx:
        tx.edit("edited", "one", "two")
        tx.write("written", "small")
        tx.remove("removed")
        tx.chmod("run", 0o755)
    assert guard.listdir() == ["edited", "run", "written"]
    assert (guard.read_bytes("edited"), guard.read_bytes("run")) == (LARGE[:-3] + b"two", LARGE)
    guard.undo()
    assert contents(root) == before


@pytest.mark.parametrize("saved", [LARGE[:-1] + b"!", LARGE[:-1], LARGE + b"!"], ids=len)
def test_a_save_just_before_the_swap_is_kept(guard, root, monkeypatch, saved):
    exchange = syscalls.exchange

    def save_first(*names):
        monkeypatch.setattr(syscalls, "exchange", exchange)
        (root / "written").write_bytes(saved)
        return exchange(*names)

    monkeypatch.setattr(syscalls, "exchange", save_first)
    with pytest.raises(ConflictError):
        guard.write("written", "small")
    assert (root / "written").read_bytes() == saved


def test_a_stream_longer_than_its_buffers_lands_whole(root, monkeypatch):
    monkeypatch.setattr(spool, "_CACHED_BYTES", CHUNK_BYTES)
    parts = [os.urandom(size * CHUNK_BYTES) for size in (1, 20, 1, 9, 9)]
    with Guard(root) as guard:
        with guard.open("f", "wb") as file:
            file.writelines(parts)
        assert (root / "f").read_bytes() == b"".join(parts)
        guard.undo()  # A conflict, unless the hash is right.
    assert contents(root) == {}
