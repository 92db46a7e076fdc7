"""Replacement and patches beside the usual tools. Every side reads and writes the file."""

import subprocess

from fsguard.editing.patch import parse_patch
from fsguard.editing.replace import replace
from tests.benchmarks.harness import Row, medians


def rows(scratch):
    yield from _compare(scratch, "7 KB", lines=200, hunks=2, rounds=20)
    yield from _compare(scratch, "4 MB", lines=100_000, hunks=5000, rounds=3)
    yield from _compare(scratch, "85 MB", lines=2_000_000, hunks=10, rounds=3)


def _compare(scratch, size, *, lines, hunks, rounds):
    file = scratch / "f"
    old = b"".join(
        b"    value_%d = %s(item, %d)\n" % (n, b"compute" if n % (lines // hunks) else b"slow", n)
        for n in range(1, lines + 1)
    )
    new = old.replace(b"slow", b"fast")
    file.write_bytes(old)
    labels = ["--label", "a/f", "--label", "b/f"]
    patch = subprocess.run(
        ["diff", "-u", *labels, file, "-"], input=new, capture_output=True
    ).stdout

    def tool(*command):
        return lambda: subprocess.run(command, cwd=scratch, input=patch, check=True)

    def patching():
        file.write_bytes(parse_patch(patch)[0].apply(file.read_bytes()))

    def replacing():
        file.write_bytes(replace(file.read_bytes(), "slow", "fast", path="f", replace_all=True)[0])

    calls = [
        patching,
        tool("git", "apply"),
        tool("patch", "-sp1"),
        replacing,
        tool("sed", "-i.old", "s/slow/fast/", "f"),
    ]
    for call in calls:
        file.write_bytes(old)
        call()
        assert file.read_bytes() == new
    ours, git, gnu, replaced, sed = medians(
        *calls, rounds=rounds, reset=lambda: file.write_bytes(old)
    )
    yield Row(f"Patch {size}, {hunks} hunks", ours, "git apply", git)
    yield Row(f"Patch {size}, {hunks} hunks", ours, "patch", gnu)
    yield Row(f"Replace in {size}", replaced, "sed", sed)
