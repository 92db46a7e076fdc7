"""Input past a limit is refused by name, under a cap on memory and processor time."""

import subprocess
import sys

import pytest

import fsguard
from fsguard.staging import draft
from tests.trees import build


def capped(line, root, mebibytes):
    caps = f"ulimit -t 20; ulimit -d {mebibytes << 10}; "
    command = ["sh", "-c", caps + line, "sh", sys.executable, "-P", "-m", "fsguard"]
    return subprocess.run(
        command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("line", "mebibytes", "code", "limit"),
    [
        ('"$@" write ' + "a/" * 2100, 64, 1, "4,096"),
        ('"$@" edit huge a b', 64, 1, "256 MiB"),
        ('"$@" patch < /dev/zero', 384, 1, "256 MiB"),
        ('mv huge .fsguard.toml; "$@" write f', 64, 2, "1 MiB"),
        ('"$@" hook claude < /dev/zero', 192, 2, "64 MiB"),
    ],
    ids=["path", "file", "patch", "settings", "payload"],
)
def test_past_a_limit(root, line, mebibytes, code, limit):
    with open(root / "huge", "wb") as file:
        file.truncate(1 << 36)
    done = capped(line, root, mebibytes)
    assert (done.returncode, limit in done.stderr) == (code, True), done.stderr


def test_a_stream_needs_no_memory_to_speak_of(root):
    line = 'head -c 100000000 /dev/zero | "$@" write big && "$@" rm big && "$@" undo'
    assert capped(line, root, 64).returncode == 0
    assert (root / "big").stat().st_size == 100_000_000


@pytest.mark.parametrize("call", [("remove", "tree", True), ("move", "tree", "other")])
def test_too_many_entries(root, monkeypatch, call):
    build(root, {f"tree/{n}": "" for n in range(21)})
    monkeypatch.setattr(draft, "MAX_ENTRIES", 20)
    with fsguard.Guard(root) as guard, pytest.raises(fsguard.GuardError, match="limit of 20"):
        getattr(guard, call[0])(*call[1:])
