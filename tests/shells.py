"""Runs shell scripts, confined and not."""

import os
import subprocess
import threading
import time
from contextlib import contextmanager


def sh(guard, script, **options):
    """Run a script that must succeed."""
    result = guard.run(["sh", "-ec", script], **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def direct(folder, script, check=True):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def processes_with(marker):
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/cmdline") as file:
                if marker in file.read().split("\0"):
                    found.append(int(pid))
        except (OSError, UnicodeError):
            continue
    return found


@contextmanager
def meanwhile(post, action):
    """Gives a line of script that waits while `action` runs outside. Make `post` writable."""
    post.mkdir(exist_ok=True)

    def act():
        wait_for((post / "ready").exists)
        try:
            action()
        finally:
            (post / "done").touch()

    thread = threading.Thread(target=act)
    thread.start()
    try:
        yield f"touch {post}/ready; until [ -e {post}/done ]; do sleep 0.01; done"
    finally:
        thread.join()
