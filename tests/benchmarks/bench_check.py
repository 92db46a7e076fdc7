"""`fsguard check` beside the usual `language: fail` hook, under pre-commit and under prek."""

import os
import subprocess
import sys

from tests.benchmarks.harness import Row, medians

BIN = os.path.dirname(sys.executable)
ENDINGS = (".py", ".ts", ".c", ".h", ".go", ".rs", ".txt", ".png", ".json", ".md")
RECIPE = r"""
repos:
  - repo: local
    hooks:
      - id: protected
        name: protected
        entry: This path is protected.
        language: fail
        files: (^|/)(\.claude/|\.github/workflows/|CLAUDE\.md$|AGENTS\.md$|\.mcp\.json$)
"""


def rows(scratch):
    yield from _compare(scratch, 500)
    yield from _compare(scratch, 50_000, must_reach=1 / 3)


def make_repository(folder, files):
    """Twenty files to a folder, all names distinct, and a fifth of them Markdown or JSON."""
    tree = {
        f"pkg{n // 1000}/part{n // 20}/file_{n}{ENDINGS[n % len(ENDINGS)]}": f"{n % 100}\n"
        for n in range(files)
    }
    tree |= {
        ".pre-commit-config.yaml": RECIPE,
        "CLAUDE.md": "@AGENTS.md\n",
        "AGENTS.md": "Be brief.\n",
        ".claude/settings.json": '{"hooks": {"Stop": [{"command": "tools/stop.sh"}]}}',
        ".github/workflows/ci.yml": "on: push\n",
    }
    stream = "commit refs/heads/main\ncommitter a <a@example.invalid> 0 +0000\ndata 0\n" + "".join(
        f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in tree.items()
    )
    subprocess.run(["git", "init", "-qb", "main", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream.encode(), check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=folder, check=True)


def _compare(scratch, files, must_reach=None):
    folder = scratch / f"check-{files}"
    make_repository(folder, files)
    homes = ("PRE_COMMIT_HOME", "PREK_HOME", "XDG_STATE_HOME", "PYTHONPYCACHEPREFIX")
    environment = os.environ | {name: str(scratch / name) for name in homes}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def tool(name, *words, code):
        def call():
            done = subprocess.run(
                [f"{BIN}/{name}", *words], cwd=folder, env=environment, capture_output=True
            )
            assert done.returncode == code, done

        return call

    for outcome, path, code in (("passes", "pkg0/new.py", 0), ("fails", "AGENTS.md", 1)):
        (folder / path).write_text("changed\n")
        subprocess.run(["git", "add", path], cwd=folder, check=True)
        ours, pre_commit, prek = medians(
            tool("fsguard", "check", code=code),
            tool("pre-commit", "run", code=code),
            tool("prek", "run", code=code),
            rounds=10,
        )
        work = f"check {outcome}, {files:,} files"
        yield Row(work, ours, "pre-commit, language: fail", pre_commit, must_reach)
        yield Row(work, ours, "prek, language: fail", prek)
