"""Runs a script where it may mount things: in a mount namespace of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, subprocess, pathlib, pytest, fsguard
def mount(*words): subprocess.run(["mount", *map(str, words)], check=True)
"""


def run_with_mounts(script, folder):
    unshare = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
    if sys.platform != "linux" or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("no mount namespaces here")
    command = [*unshare, sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
