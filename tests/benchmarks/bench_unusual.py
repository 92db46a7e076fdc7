"""The command line, and inputs ten times the usual size."""

import subprocess
import sys
from pathlib import Path

from deepagents.backends import FilesystemBackend

import fsguard
from tests.benchmarks.bench_write import atomically, repository, text
from tests.benchmarks.harness import Row, medians
from tests.trees import build

WRITER = """
import sys, fsguard
with fsguard.Guard(sys.argv[1], durable=False) as guard:
    for n in range(int(sys.argv[3])):
        guard.write(f"src/{sys.argv[2]}", f"{n:<4096}")
"""


def rows(scratch):
    tree = repository(scratch / "tree")
    yield from commands(tree)
    yield from shapes(tree)
    yield from writers(tree)


def commands(tree):
    def run(*words):
        return lambda: subprocess.run(words, cwd=tree, input=b"x", capture_output=True, check=True)

    program = Path(sys.executable).with_name("fsguard")
    lines = (["write", "f"], ["explain", "f", "--json"], ["log"])
    *ours, bare = medians(
        *(run(program, *line) for line in lines), run(sys.executable, "-c", "pass")
    )
    for line, mine in zip(lines, ours, strict=True):
        yield Row(f"`fsguard {line[0]}`", mine, "python -c pass", bare)


def shapes(tree):
    deep = "folder/" * 80 + "f"
    line = "word " * 4_000_000
    build(tree, {deep: "", "ours": f"{line}one", "theirs": f"{line}one"})
    backend = FilesystemBackend(root_dir=tree, virtual_mode=True, max_file_size_mb=100)
    with fsguard.Guard(tree) as guard:
        mine, peer = medians(
            lambda: guard.write(deep, text()), lambda: atomically(tree / deep), each=10
        )
        yield Row("Overwrite 4 KiB, 80 folders deep", mine, "atomicwrites", peer)
    with fsguard.Guard(tree, durable=False) as guard:
        pairs = (("one", "two"), ("two", "one"))
        mine, peer = medians(
            lambda: [guard.edit("ours", *pair) for pair in pairs],
            lambda: [backend.edit("/theirs", *pair) for pair in pairs],
            rounds=5,
        )
        yield Row("Two edits in one 20 MB line, durable=False", mine, "deepagents", peer)


def writers(tree):
    def together(processes):
        command = [sys.executable, "-c", WRITER, tree]
        count = str(4000 // processes)
        started = [subprocess.Popen([*command, str(n), count]) for n in range(processes)]
        assert [process.wait() for process in started] == [0] * processes

    mine, alone = medians(lambda: together(8), lambda: together(1), rounds=2)
    yield Row("4,000 writes by eight processes", mine, "by one", alone)
