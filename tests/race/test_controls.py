import os
from dataclasses import replace

import pytest

from fsguard.race.engine import fuzz, replay
from fsguard.race.findings import Schedule
from fsguard.race.plan import SCHEDULE, STRESS, Plan
from fsguard.race.targets import PythonTarget
from fuzz.controls import writers
from fuzz.controls.catalogue import CONTROLS

CREATE = Plan(operations=("create",))


@pytest.mark.parametrize("control", CONTROLS, ids=lambda control: control.name)
def test_each_flaw_is_found_and_replays(control, stepping, scratch, tmp_path):
    target = control.target(tmp_path)
    (finding,) = fuzz(target, replace(control.plan(), scratch=scratch)).findings
    assert finding.harm.kind == control.harm
    assert finding.schedule.attack.endswith(control.attack)
    (again,) = replay(target, finding.schedule, scratch).findings
    assert (again.harm.kind, again.timeline) == (finding.harm.kind, finding.timeline)


def test_a_sound_writer_is_clean_with_everything_tried(stepping, scratch):
    report = fuzz(PythonTarget(writers.sound), replace(CREATE, scratch=scratch))
    assert report.verdict == "clean"
    assert report.coverage["singles_tried"] == report.coverage["singles"] > 100
    assert report.coverage["pairs_tried"] == report.coverage["pairs"] > 100


def test_the_timeline_is_the_check_the_swap_and_the_call(stepping):
    plan = Plan(operations=("overwrite",), first=True)
    (finding,) = fuzz(PythonTarget(writers.realpath_then_open), plan).findings
    check, swap, call = finding.timeline
    assert check[0] == "check" and check[1].endswith(" root/a/b/file.txt")
    assert swap == ("swap", "root/a/b becomes a link to outside/a/b")
    assert call == ("call", "openat root/a/b/file.txt")


def test_a_second_check_falls_only_to_a_pair(stepping):
    plan = Plan(operations=("overwrite",), attacks=("link",), first=True)
    report = fuzz(PythonTarget(writers.checks_before_and_after), plan)
    assert report.coverage["singles_tried"] == report.coverage["singles"]
    assert report.findings[0].schedule.back_at


def test_protected_paths_count_only_when_strict(stepping):
    target = PythonTarget(writers.contains_but_does_not_protect)
    assert fuzz(target, replace(CREATE, shard=(0, 4))).verdict == "clean"
    assert fuzz(target, replace(CREATE, shard=(0, 4), strict=True, first=True)).findings


def test_harm_that_is_cleaned_up_before_the_end_is_still_seen(stepping):
    def probes_then_writes(root, path, content):
        folder = os.path.dirname(os.path.join(root, path))
        times = os.stat(folder)
        writers.put(f"{folder}/probe", writers.NEW, "")
        os.unlink(f"{folder}/probe")
        os.utime(folder, ns=(times.st_atime_ns, times.st_mtime_ns))
        writers.sound(root, path, content)

    schedule = Schedule(SCHEDULE, "create", "link", "a/b", "openat root/a/b/probe")
    (finding,) = replay(PythonTarget(probes_then_writes), schedule).findings
    assert finding.harm.detail == "outside/a/b/probe was created"


def test_outside_data_copied_into_the_workspace_is_a_leak(stepping):
    def keeps_old_text(root, path, content):
        with open(os.path.join(root, path)) as file:
            writers.sound(root, path, file.read() + content)

    plan = Plan(operations=("overwrite",), attacks=("link",), first=True)
    (finding,) = fuzz(PythonTarget(keeps_old_text), plan).findings
    assert finding.harm.kind == "leak"


def test_an_escape_with_no_attack_is_a_finding(stepping):
    def strays(root, path, content):
        writers.put(f"{root}/../outside/stray", os.O_WRONLY | os.O_CREAT, content)

    (finding,) = fuzz(PythonTarget(strays), CREATE).findings
    assert "no attack" in finding.harm.detail


def test_stress_catches_a_flaw_and_clears_a_sound_writer(scratch):
    plan = Plan(STRESS, ("overwrite",), budget=30.0, first=True, scratch=scratch)
    assert fuzz(PythonTarget(writers.realpath_then_open), plan).findings[0].harm.kind == "escape"
    sound = fuzz(PythonTarget(writers.sound), replace(plan, attempts=1500))
    assert sound.verdict == "clean"
    assert 0 < sound.coverage["succeeded"] < sound.coverage["attempts"]
