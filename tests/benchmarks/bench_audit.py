"""`audit` against `find` plus its own start-up, and how `watch` keeps up."""

import os
import random
import statistics
import subprocess
import sys
import time

from tests.benchmarks.harness import Row, medians
from tests.watching import Watch

WORDS = "api core util model view test data index client server parse render config store".split()  # noqa: SIM905
ENDINGS = (".py", ".ts", ".tsx", ".js", ".json", ".md", ".go", ".css", ".d.ts", ".png")
FILES_IN_A_FOLDER = 12

# Long enough to take in a rescan.
IDLE_SECONDS = 60


def plant(root, files):
    """Twelve files a folder, all with different names, and a package with surfaces per 5,000."""
    chance = random.Random(files)
    folders = [root]
    root.mkdir()
    for number in range(files):
        if number % FILES_IN_A_FOLDER == 0:
            folders.append(chance.choice(folders) / f"{chance.choice(WORDS)}{number}")
            folders[-1].mkdir()
        name = f"{chance.choice(WORDS)}_{number}{chance.choice(ENDINGS)}"
        os.close(os.open(folders[-1] / name, os.O_CREAT, 0o644))
        if number % 5000 == 0:
            (folders[-1] / "AGENTS.md").write_text("Run the tests.\n")
            (folders[-1] / "package.json").write_text("{}")
    (root / "CLAUDE.md").write_text("Be brief.\n")
    return root


def quietly(*command):
    return lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def audit(root):
    return quietly(sys.executable, "-m", "fsguard", "-C", root, "audit")


def cpu_seconds(pid):
    total = 0
    for task in os.listdir(f"/proc/{pid}/task"):
        with open(f"/proc/{pid}/task/{task}/schedstat") as file:
            total += int(file.read().split()[0])
    return total / 1e9


def latency(root, watch):
    times = []
    for number in range(40):
        start = time.perf_counter()
        (root / "CLAUDE.md").write_text(str(number))
        watch.until(path="CLAUDE.md")
        times.append(time.perf_counter() - start)
        time.sleep(0.05)
    return statistics.median(times)


def storm(root, watch):
    """Returns how long the storm took, and how long until its last change was reported."""
    wanted = set()
    start = time.perf_counter()
    for number in range(100_000):
        folder = root / f"storm/{number // 100}"
        if number % 100 == 0:
            folder.mkdir(parents=True)
            name = ("AGENTS.md", ".envrc", f"../../.github/workflows/{number}.yml")[number % 3]
            (folder / name).write_text("x")
            wanted.add(os.path.relpath(folder / name, root))
        (folder / f"{number}.py").write_text("x")
    lasted = time.perf_counter() - start
    while wanted:
        wanted.discard(watch.until(120, event="change")["path"])
    return lasted, time.perf_counter() - start


def rows(scratch):
    empty, tree = plant(scratch / "empty", 1), plant(scratch / "tree", 50_000)
    ours, start_up, find = medians(audit(tree), audit(empty), quietly("find", tree), rounds=9)
    yield Row("audit, 50,000 files", ours, "find, plus audit's start-up", find + start_up, 2)
    yield Row("The same, less start-up", ours - start_up, "find", find)

    large = plant(scratch / "large", 500_000)
    larger, ours = medians(audit(large), audit(tree), rounds=3)
    yield Row("audit, 500,000 files", larger, "audit, 50,000 files", ours, 10)

    (tree / ".github/workflows").mkdir(parents=True)
    with Watch(tree) as watch:
        yield Row("watch: change to report", latency(tree, watch), "the limit", 0.1, 1)
        before = cpu_seconds(watch.process.pid)
        time.sleep(IDLE_SECONDS)
        idle = cpu_seconds(watch.process.pid) - before
        yield Row("watch: CPU while idle", idle, "time passed", IDLE_SECONDS, 0.01)
        lasted, reported = storm(tree, watch)
        yield Row("watch: all 1,000 reported, amid 100,000", reported, "the storm", lasted)
