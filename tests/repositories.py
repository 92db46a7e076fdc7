"""Real git repositories, and `fsguard check` run on them in this process."""

import contextlib
import io
import json
import os
import subprocess

from fsguard.check import scopes, stores
from fsguard.check.inspection import Inspection
from fsguard.cli.main import main
from fsguard.git import Git
from tests.trees import build


class Repository:
    def __init__(self, path):
        self.path = path

    @classmethod
    def make(cls, path, entries=None, *options):
        subprocess.run(["git", "init", "-qb", "main", "--template=", *options, path], check=True)
        made = cls(path)
        if entries:
            made.commit(entries)
        return made

    def attempt(self, *words, stdin=""):
        return subprocess.run(
            ["git", *map(str, words)],
            cwd=self.path,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )

    def git(self, *words, stdin=""):
        done = self.attempt(*words, stdin=stdin)
        assert done.returncode == 0, done.stdout
        return done.stdout.strip()

    def stage(self, entries=(), remove=()):
        for name in (*remove, *entries):
            (self.path / name).unlink(missing_ok=True)
        build(self.path, dict(entries))
        self.git("add", "-A")

    def commit(self, entries=(), remove=()):
        self.stage(entries, remove)
        self.git("commit", "-qm", "change", "--no-verify", "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def clone(self, path, *options):
        self.git("clone", "-q", "--template=", *options, self.path.as_uri(), path)
        return Repository(path)

    def run(self, *words):
        """The exit code and the output of an fsguard command."""
        with contextlib.redirect_stdout(io.StringIO()) as output:
            code = main(["-C", os.fspath(self.path), *words])
        return code, output.getvalue()

    def report(self, *words):
        code, output = self.run("check", "--json", *words)
        return {"exit": code, **json.loads(output)}

    def flagged(self, *words):
        report = self.report(*words)
        assert report["exit"] == bool(report["findings"]), report
        return {finding["path"] for finding in report["findings"]}

    def approve(self, commits=None):
        """What `fsguard approve` records once a person has said yes."""
        with Git(os.fspath(self.path)) as git:
            scope = scopes.in_range(git, commits) if commits else scopes.staged(git)
            stores.record(git, [change for change, _ in Inspection(git, scope).changes()])
