import json
import subprocess

import pytest

from fsguard.cli.main import main


class Report:
    def __init__(self, code, data):
        self.code, self.data = code, data
        self.findings = data.get("findings", [])
        self.rules = {(f["rule"], f["severity"]) for f in self.findings}
        self.drift = {f["path"]: f for f in self.findings if f["rule"] == "drift"}
        self.protected = {s["path"] for s in data.get("surfaces", ()) if s["level"] == "protected"}


@pytest.fixture
def run(root, capsys):
    """Runs a command in this process, with --json."""

    def run(*words, at=root):
        capsys.readouterr()
        code = main(["-C", str(at), *words, "--json"])
        return Report(code, json.loads(capsys.readouterr().out))

    return run


@pytest.fixture
def git(root):
    def git(*commands, at=root):
        for command in commands:
            subprocess.run(["git", *command.split()], cwd=at, check=True, capture_output=True)

    return git
