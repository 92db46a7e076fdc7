"""Whole `fsguard hook` processes, beside an interpreter that does nothing."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.harness import Row, medians
from tests.trees import build

HOOK = [str(Path(sys.executable).with_name("fsguard")), "hook", "claude"]
PATTERNS = 'protect = ["deploy/**"]\n[permissions]\ndeny = ["Edit(secrets/**)", "Edit(*.pem)"]\n'


def project(root, files):
    subprocess.run(["git", "init", "-q", root], check=True)
    build(root, {f"src/p{n % 20}/m{n}.py": "x = 1\n" * 700 for n in range(200)})
    build(root, {"AGENTS.md": "Be brief.\n", ".github/workflows/ci.yml": "on: push\n", **files})
    subprocess.run([HOOK[0], "install", "claude"], cwd=root, check=True, capture_output=True)
    return root


def timed(root, tool, given):
    """The medians before and after one call, and of the bare interpreter."""
    # With compiled bytecode, as in any installed copy.
    env = os.environ | {"PYTHONPYCACHEPREFIX": str(root.parent / "bytecode")}
    env |= {"PYTHONDONTWRITEBYTECODE": "", "CLAUDE_PROJECT_DIR": str(root)}
    payload = {"session_id": "s", "cwd": str(root), "tool_name": tool, "tool_input": given}
    counter = itertools.count()

    def run(command, event=""):
        data = json.dumps(payload | {"hook_event_name": event}).encode()
        subprocess.run(command, input=data, env=env, check=True)

    return medians(
        lambda: run(HOOK, "PreToolUse"),
        lambda: (root / "src/p0/m0.py").write_text(f"x = {next(counter)}\n" * 700),
        lambda: run(HOOK, "PostToolUse"),
        lambda: run([sys.executable, "-c", "pass"]),
        rounds=30,
    )


def rows(scratch):
    plain = project(scratch / "plain", {})
    ruled = project(scratch / "ruled", {".fsguard.toml": PATTERNS})
    edit = {"file_path": "src/p0/m0.py", "old_string": "1", "new_string": "2"}
    for work, root, tool, given, target in [
        ("an edit", plain, "Edit", edit, 5),
        ("an edit, with the user's patterns", ruled, "Edit", edit, 8),
        ("a shell command", plain, "Bash", {"command": "sed -i s/1/2/ src/p0/m0.py"}, None),
    ]:
        before, _, after, bare = timed(root, tool, given)
        yield Row(f"Hook before {work}", before, "python -c pass", bare, target)
        yield Row(f"Hook after {work}", after, "python -c pass", bare, target)
