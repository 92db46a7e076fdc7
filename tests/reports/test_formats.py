import json
import os
from urllib.parse import unquote_to_bytes

import pytest

from fsguard.reports.findings import Finding, Severity
from fsguard.reports.formats import print_report
from tests.gates import seat
from tests.repositories import Repository
from tests.trees import Link

NAME = ".claude/a\n::error::b ##[group],%0A\x1b[2J[bold]x[/bold](y){0}\u202e\udcff"
FINDING = Finding(NAME, "agent", Severity.HIGH, "Changed.", line=3, diff=" ::stop-commands::x\n")


def printed(capsys, form, findings=(FINDING,)):
    print_report(findings, form, command="check", summary=[NAME, "  ::error::x/AGENTS.md"])
    return capsys.readouterr().out


@pytest.mark.parametrize("form", ["table", "github"])
def test_a_name_stays_text_in_a_log(capsys, form):
    lines = printed(capsys, form).removesuffix("\n").split("\n")
    assert all(map(str.isprintable, lines))
    if form == "github":
        properties, _, message = lines.pop(0).removeprefix("::error ").partition("::")
        assert [part.partition("=")[0] for part in properties.split(",")] == [
            "file",
            "line",
            "title",
        ]
        assert "a%0A%3A%3Aerror" in properties and "%250A" in message
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in lines)


@pytest.mark.parametrize("form", ["json", "sarif"])
def test_json_in_a_log_holds_no_command(capsys, form):
    assert "##[" not in printed(capsys, form)


def test_json_keeps_the_exact_name(capsys):
    (finding,) = json.loads(printed(capsys, "json"))["findings"]
    assert (finding["path"], finding["rule"], finding["severity"]) == (NAME, "agent", "high")


def test_sarif_has_what_code_scanning_requires(capsys):
    log = json.loads(printed(capsys, "sarif", [FINDING, FINDING._replace(severity=Severity.LOW)]))
    (run,) = log["runs"]
    (rule,), (first, second) = run["tool"]["driver"]["rules"], run["results"]
    assert log["version"] == "2.1.0" and rule["id"] == first["ruleId"]
    assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    assert [rule["defaultConfiguration"]["level"], second["level"]] == ["error", "note"]
    assert first["partialFingerprints"] != second["partialFingerprints"]
    location = first["locations"][0]["physicalLocation"]
    assert unquote_to_bytes(location["artifactLocation"]["uri"]) == os.fsencode(NAME)
    assert location["region"]["startLine"] == 3
    assert r"\[/bold\](y){{0}}" in first["message"]["text"]


def test_sarif_shows_a_link_or_a_deleted_file_on_one_that_exists(root):
    repo = Repository.make(root, {"CLAUDE.md": "", "README": "", "a/b": ""})
    repo.stage({"AGENTS.md": Link("a/b")}, remove=["CLAUDE.md"])
    results = json.loads(repo.run("check", "--sarif")[1])["runs"][0]["results"]
    places = [one["locations"][0]["physicalLocation"]["artifactLocation"] for one in results]
    assert places == [{"uri": "README"}] * 2


def test_a_name_stays_text_on_a_terminal(root):
    Repository.make(root).stage({".claude/[red]\x1b[2J": ""})
    person = seat("check", cwd=root)
    assert person.finish() == 1
    assert r"[red]\x1b[2J" in person.screen and "\x1b[2J" not in person.screen
