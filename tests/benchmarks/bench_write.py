"""Small writes, with the gate, the snapshot and the journal on."""

import asyncio
import itertools
import json
import shutil
import subprocess
from contextlib import contextmanager

from atomicwrites import atomic_write
from deepagents.backends import FilesystemBackend

import fsguard
from tests.benchmarks.harness import Row, medians
from tests.trees import build

FS_SAFE = "@openclaw/fs-safe@0.28.2"
FS_SAFE_SERVER = """
import { root } from "@openclaw/fs-safe";
import { createInterface } from "node:readline";
const safe = await root(process.argv[2]);
for await (const line of createInterface({ input: process.stdin })) {
  await safe.write(...JSON.parse(line));
  console.log("done");
}
"""

_counter = itertools.count()


def text():
    """4 KiB that differ each time."""
    return f"{next(_counter):<4095}\n"


def repository(folder):
    """A workspace with the pointers and protected folders that a real one has."""
    subprocess.run(["git", "init", "-q", folder], check=True)
    build(folder, {"CLAUDE.md": "Be brief.\n", ".claude/settings.json": "{}", "src/pkg/f": text()})
    build(folder, {".github/workflows/ci.yml": "on: push\n"})
    return folder


def atomically(path):
    with atomic_write(path, overwrite=True) as file:
        file.write(text())


@contextmanager
def fs_safe(folder, workspace):
    folder.mkdir()
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, FS_SAFE], check=True)
    (folder / "server.mjs").write_text(FS_SAFE_SERVER)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["node", folder / "server.mjs", workspace], **pipes) as server:

        def write():
            print(json.dumps(["src/pkg/f", text()]), file=server.stdin, flush=True)
            assert server.stdout.readline() == "done\n"

        yield write


def rows(scratch):
    ours, theirs = repository(scratch / "ours"), repository(scratch / "theirs")
    with fsguard.Guard(ours) as guard:
        yield from flushed(guard, theirs, scratch)
        yield from unflushed(ours, theirs)
        # Last, as ext4 makes files slowly just after many were deleted.
        yield from hundred_files(guard, theirs)


def flushed(guard, theirs, scratch):
    def write():
        guard.write("src/pkg/f", text())

    mine, peer = medians(write, lambda: atomically(theirs / "src/pkg/f"), rounds=100, each=30)
    yield Row("Overwrite 4 KiB", mine, "atomicwrites", peer, 1.75)
    if shutil.which("npm"):
        with fs_safe(scratch / "node", theirs) as peer_write:
            mine, peer = medians(write, peer_write, rounds=30, each=30)
        yield Row("Overwrite 4 KiB", mine, "fs-safe, over a pipe", peer, 0.5)


def hundred_files(guard, theirs):
    names = [f"src/pkg/m{n}.py" for n in range(100)]

    def transaction():
        with guard.transaction() as tx:
            for name in names:
                tx.write(name, text())

    mine, peer = medians(transaction, lambda: [atomically(theirs / name) for name in names])
    yield Row("100 files in one transaction", mine, "atomicwrites loop", peer, 2 / 3)


def unflushed(ours, theirs):
    backend = FilesystemBackend(root_dir=theirs, virtual_mode=True)

    def peer_write():
        assert backend.write("/src/pkg/f", text()).error is None

    with fsguard.Guard(ours, durable=False) as guard:
        mine, peer = medians(
            lambda: guard.write("src/pkg/f", text()), peer_write, rounds=100, each=100
        )
        yield Row("Overwrite 4 KiB, durable=False", mine, "deepagents", peer, 1)
        # One write's median leaves out the batches and checkpoints that fall to a few.
        mine, peer = medians(
            lambda: [guard.write("src/pkg/f", text()) for _ in range(500)],
            lambda: [peer_write() for _ in range(500)],
            rounds=8,
        )
        yield Row("500 of them in a row", mine, "deepagents", peer)
        mine, peer = medians(
            lambda: guard.read_text("src/pkg/f"), lambda: backend.read("/src/pkg/f"), each=100
        )
        yield Row("Read 4 KiB", mine, "deepagents", peer)
    with asyncio.Runner() as loop:
        guard = fsguard.AsyncGuard(ours, durable=False)
        mine, peer = medians(
            lambda: loop.run(guard.write("src/pkg/f", text())),
            lambda: loop.run(backend.awrite("/src/pkg/f", text())),
            each=50,
        )
        loop.run(guard.close())
    yield Row("The same write, async", mine, "deepagents", peer)
