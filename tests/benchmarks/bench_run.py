"""`fsguard run`: starting a command beside sandbox-runtime, and committing beside `cp -r`.

The first rows need sandbox-runtime's `srt` on PATH, with the socat and ripgrep that it needs.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time

from tests.benchmarks.harness import Row, medians

COMMAND = os.path.join(os.path.dirname(sys.executable), "fsguard")
DENY_RULES = [f"--deny={('Read', 'Edit')[n % 2]}(**/secret-{n}/**)" for n in range(15)]


def fill(folder, files, size):
    for number in range(files):
        if number % 20 == 0:
            inner = folder / f"package-{number // 200}" / f"part-{number}"
            inner.mkdir(parents=True)
        (inner / f"{number}.js").write_bytes(os.urandom(size))


def call(*argv, cwd):
    return lambda: subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, check=True)


def starting(scratch):
    if not shutil.which("srt"):
        print("bench_run: no `srt` on PATH, so starting is not compared", file=sys.stderr)
        return
    for files, rules in ((0, []), (200_000, DENY_RULES)):
        (root := scratch / f"start-{files}").mkdir()
        fill(root, files, 0)
        os.sync()
        ours, theirs = medians(
            call(COMMAND, "-C", ".", "run", *rules, "--", "true", cwd=root),
            call("srt", "true", cwd=root),
            rounds=10,
        )
        work = f"run -- true, {files:,} files, {len(rules)} deny rules"
        yield Row(work, ours, "srt true", theirs, 1 / 3)


def committing(scratch, files=30_000):
    fill(source := scratch / "source", files, 2000)
    ours, theirs = [], []
    for turn in range(5):
        (root := scratch / f"commit-{turn}").mkdir()
        os.sync()
        start = time.time()
        call("sh", "-c", f"cp -r source copy-{turn} && sync", cwd=scratch)()
        theirs.append(time.time() - start)
        command = [COMMAND, "-C", root, "run", "--readable", source, "--", "sh", "-c"]
        script = f"cp -r {source} new && date +%s.%N"
        done = subprocess.run(
            [*command, script], stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
        ours.append(time.time() - float(done.stdout))
    work = f"Commit a command's {files:,} new files"
    yield Row(work, statistics.median(ours), "cp -r, sync", statistics.median(theirs), 2)


def rows(scratch):
    yield from starting(scratch)
    yield from committing(scratch)
