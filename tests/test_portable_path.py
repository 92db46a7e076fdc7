"""The library with every Linux-only call taken away, as it must work on macOS."""

import os
import subprocess
import sys
from pathlib import Path

WITHOUT_LINUX = """
import os, sys, tempfile, pytest, fsguard.guard, fsguard.staging.spool, fsguard.api.upkeep

tempfile._O_TMPFILE_WORKS = False
for name in ("O_TMPFILE", "O_PATH", "listxattr", "getxattr", "setxattr", "removexattr"):
    vars(os).pop(name, None)


class OnlyPortableCalls:
    def __getattr__(self, name):
        if name == "statx":
            raise AttributeError(name)
        raise AssertionError(f"{name} was called")


class Elsewhere:
    platform = "other"

    def __getattr__(self, name):
        return getattr(sys, name)


fsguard.fs.syscalls._libc = OnlyPortableCalls()
for name, module in sys.modules.items():
    if name.startswith("fsguard.") and hasattr(module, "sys"):
        module.sys = Elsewhere()
options = ["-q", "-p", "no:cacheprovider", "-k", "not async and not quota"]
sys.exit(pytest.main([*options, *sys.argv[1:]]))
"""


def test_the_library_tests_pass_without_linux_only_calls(tmp_path):
    tests = [f"tests/api/test_{name}.py" for name in ("editing", "paths", "transactions", "undo")]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_LINUX, f"--basetemp={tmp_path}/inner", *tests],
        cwd=Path(__file__).parents[1],
        env={name: value for name, value in os.environ.items() if "PYTEST" not in name},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:]
