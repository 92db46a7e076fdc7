"""Runs the real command, with no terminal."""

import subprocess
import sys


def fsguard(*words, cwd, stdin=b"", **options):
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    command = [sys.executable, "-P", "-m", "fsguard", *map(str, words)]
    done = subprocess.run(
        command,
        cwd=cwd,
        input=stdin,
        capture_output=True,
        start_new_session=True,
        timeout=60,
        **options,
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    done.stdout, done.stderr = (
        data.decode(errors="replace") for data in (done.stdout, done.stderr)
    )
    return done
