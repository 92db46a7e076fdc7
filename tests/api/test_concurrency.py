"""Threads, processes and cancelled tasks on one workspace."""

import asyncio
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fsguard
from tests.trees import build


def test_threads_lose_no_edit(root):
    build(root, {"f": "END"})
    with fsguard.Guard(root, durable=False) as guard, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: guard.edit("f", "END", f"{n} END"), range(200)))
    assert sorted(map(int, (root / "f").read_text().split()[:-1])) == list(range(200))


def test_processes_lose_no_edit_and_share_one_history(root):
    build(root, {"f": "END"})
    script = """if True:
        import fsguard, sys
        with fsguard.Guard(sys.argv[1], durable=False) as guard:
            for _ in range(40):
                guard.edit("f", "END", "x END")
    """
    writers = [subprocess.Popen([sys.executable, "-c", script, root]) for _ in range(5)]
    assert [writer.wait(60) for writer in writers] == [0] * 5
    assert (root / "f").read_text().count("x") == 200
    with fsguard.Guard(root, durable=False) as guard:
        for _ in range(200):
            guard.undo()
    assert (root / "f").read_text() == "END"


def test_a_cancelled_call_leaves_no_change_or_a_recorded_one(root):
    async def main():
        async with fsguard.AsyncGuard(root) as guard:
            for n in range(40):
                task = asyncio.create_task(guard.write(f"f{n}", "x"))
                await asyncio.sleep(n * 2e-5)
                task.cancel()
                await asyncio.wait([task])
                recorded = {path for change in await guard.history() for path in change.paths}
                assert set(os.listdir(root)) == recorded

    asyncio.run(main())


def test_cancelling_withdraws_the_ask(root):
    async def main():
        asked, withdrawn = asyncio.Event(), asyncio.Event()

        async def approver(request):
            asked.set()
            try:
                await asyncio.sleep(60)
            finally:
                withdrawn.set()
            return True

        async with fsguard.AsyncGuard(root, approver=approver) as guard:
            task = asyncio.create_task(guard.write("CLAUDE.md", "x"))
            await asked.wait()
            await guard.write("other", "the loop and the guard are both free")
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            await asyncio.wait_for(withdrawn.wait(), 10)

    asyncio.run(main())
    assert os.listdir(root) == ["other"]


def test_no_descriptor_is_leaked(root):
    def use():
        with fsguard.Guard(root) as guard:
            guard.write("a/b/f", "x")
            with guard.open("a/big", "wb") as file:
                file.write(bytes(2 << 20))
            for path in ("../out", "a", "a/b/f/g", "a/.git/x"):
                with pytest.raises(fsguard.GuardError):
                    guard.write(path, "x")
            guard.move("a", "c")
            guard.remove("c", recursive=True)

    use()
    before = len(os.listdir("/dev/fd"))
    use()
    assert len(os.listdir("/dev/fd")) <= before


def test_a_stream_that_is_dropped_lands_nothing(root):
    with fsguard.Guard(root) as guard:
        guard.open("f", "wb").write(b"half")
    assert os.listdir(root) == []


def test_a_run_of_failures_locks_nobody_out(root):
    with fsguard.Guard(root) as guard:
        for _ in range(60):
            with pytest.raises(fsguard.EscapeError):
                guard.write("../out", "x")
        guard.write("f", "x")


def test_closing_waits_for_calls_and_then_refuses_them(root, tmp_path):
    build(tmp_path, {"app/f": "inside", "other/f": "outside"})

    def use(guard):
        try:
            while True:
                assert guard.read_text("f") == "inside"
                guard.write("g", "x")
                assert guard.history(1)
        except fsguard.GuardError as error:
            return error.code

    for pause in range(30):
        guard = fsguard.Guard(root, durable=False)
        with ThreadPoolExecutor(4) as pool:
            users = [pool.submit(use, guard) for _ in range(4)]
            time.sleep(pause / 10_000)
            guard.close()
            reused = [os.open(tmp_path / "other", os.O_RDONLY) for _ in range(8)]
        for fd in reused:
            os.close(fd)
        assert {user.result() for user in users} == {"closed"}
    assert os.listdir(tmp_path / "other") == ["f"]
