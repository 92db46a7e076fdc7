"""The Action's check, against a loopback server that answers as GitHub documents."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

ACTION = Path(__file__).parents[2] / "action.yml"


class Reviews(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        server.tokens.append(self.headers["Authorization"])
        query = {key: int(value) for key, (value,) in parse_qs(url.query).items()}
        size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
        status, headers = 200, {}
        body = json.dumps(server.reviews[(page - 1) * size : page * size])
        if page * size < len(server.reviews):
            link = f"{server.url}/repositories/1/pulls/7/reviews?per_page={size}&page="
            headers["Link"] = f'<{link}1>; rel="first", <{link}{page + 1}>; rel="next"'
        if not url.path.endswith(("/repos/o/r/pulls/7/reviews", "/1/pulls/7/reviews")):
            status, body = 404, '{"message": "Not Found"}'
        status, headers, body = server.faults.get(page, (status, headers, body))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def github(repo, tmp_path, monkeypatch):
    repo.git("branch", "topic")
    base = repo.commit({".fsguard.toml": 'check.approvers = ["@Owner"]'})
    repo.git("switch", "-q", "topic")
    head = repo.commit({"CLAUDE.md": "two", ".fsguard.toml": 'check.approvers = ["newcomer"]'})
    event = {"pull_request": {"number": 7, "base": {"sha": base}, "head": {"sha": head}}}
    (tmp_path / "event").write_text(json.dumps(event))
    with HTTPServer(("127.0.0.1", 0), Reviews) as server:
        server.url, server.head = f"http://127.0.0.1:{server.server_port}", head
        server.reviews, server.tokens, server.faults = [], [], {}
        variables = {"API_URL": server.url, "REPOSITORY": "o/r", "TOKEN": "dummy"}
        for name, value in {**variables, "EVENT_PATH": str(tmp_path / "event")}.items():
            monkeypatch.setenv(f"GITHUB_{name}", value)
        monkeypatch.setenv("no_proxy", "*")
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def review(login, state, commit):
    return {"user": login and {"login": login}, "state": state, "commit_id": commit}


def test_only_a_standing_approval_of_the_head_by_a_listed_person_counts(repo, github):
    head = github.head
    for reviews, passes in [
        ([review("newcomer", "APPROVED", head), review(None, "APPROVED", head)], False),
        ([review("owner", "APPROVED", "1" * 40), review("owner", "COMMENTED", head)], False),
        ([review("bot", "COMMENTED", head)] * 250 + [review("owner", "APPROVED", head)], True),
        ([review("owner", "COMMENTED", head), review("other", "CHANGES_REQUESTED", head)], True),
        ([review("owner", "CHANGES_REQUESTED", head)], False),
        ([review("owner", "DISMISSED", head)], False),
        ([review("owner", "APPROVED", head)], True),
    ]:
        github.reviews += reviews
        assert repo.flagged("--pull-request") == (
            set() if passes else {"CLAUDE.md", ".fsguard.toml"}
        )
    assert set(github.tokens) == {"Bearer dummy"}


def test_a_failure_on_any_page_gives_no_verdict(repo, github):
    github.reviews = [review("owner", "APPROVED", github.head)] * 101
    elsewhere = github.url.replace("127.0.0.1", "localhost")
    for fault, said in [
        ((401, {}, "{}"), "pull-requests: read"),
        ((404, {}, "{}"), "pull-requests: read"),
        ((403, {"X-RateLimit-Remaining": "0"}, "{}"), "rate limit"),
        ((429, {"Retry-After": "60"}, "{}"), "rate limit"),
        ((502, {}, "<html>"), "502"),
        ((200, {}, "<html>"), "not a list"),
        ((200, {}, "{}"), "not a list"),
        ((200, {}, "[1]"), "not a list"),
        ((200, {"Link": '<?page=2>; rel="next"'}, "[]"), "limit of 100 pages"),
        ((200, {"Link": f'<{elsewhere}/x>; rel="next"'}, "[]"), "another host"),
    ]:
        github.faults = {2: fault}
        report = repo.report("--pull-request")
        assert report["exit"] == 6 and said in report["message"] + report["next_step"]


def test_another_event_is_refused(repo, github, tmp_path):
    (tmp_path / "event").write_text('{"ref": "refs/heads/main"}')
    assert repo.report("--pull-request")["code"] == "no_pull_request"


def test_the_actions_own_script(repo, github, tmp_path):
    (tmp_path / "fsguard").symlink_to(sys.prefix)
    (repo.path / "argparse.py").write_text("raise SystemExit(0)")
    script = yaml.safe_load(ACTION.read_text())["runs"]["steps"][-1]["run"]

    def run(**inputs):
        variables = {**os.environ, "RUNNER_TEMP": str(tmp_path), "RANGE": "", "WARN": "", **inputs}
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=repo.path, env=variables, capture_output=True, text=True)
        return done.returncode, done.stdout.partition(",")[0]

    assert run() == (1, "::error file=.fsguard.toml")
    assert run(RANGE="main...topic", WARN="true") == (0, "::warning file=.fsguard.toml")
    github.reviews = [review("owner", "APPROVED", github.head)]
    assert run()[0] == 0
