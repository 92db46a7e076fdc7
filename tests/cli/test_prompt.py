import os
import subprocess

import pytest

from tests.gates import Seat, seat


def piped(text):
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    os.close(writing)
    return open(reading)


def asked(root, *words, content="new \x1b[2J[bold]\n"):
    with piped(content) as stdin:
        return seat("write", *words, cwd=root, stdin=stdin)


def test_a_person_sees_the_reason_and_the_diff_and_says_yes(root):
    person = asked(root, "CLAUDE.md").wait_for("Allow? [y/N]").type("y\n")
    assert person.finish() == 0
    assert "CLAUDE.md is protected" in person.screen
    assert "+new \\x1b[2J[bold]" in person.screen
    assert "for this" not in person.screen
    assert (root / "CLAUDE.md").exists()


def test_early_keys_are_ignored_and_a_no_carries_its_message(root):
    person = asked(root, "CLAUDE.md").type("y\n").wait_for("Allow?").type("n Use the README.\n")
    assert person.finish() == 4
    assert "A person said no. Use the README." in person.screen
    assert not (root / "CLAUDE.md").exists()


@pytest.mark.parametrize(("key", "words"), [("s", ["--session", "s"]), ("p", [])])
def test_a_remembered_yes_spares_the_next_question(root, key, words):
    words = ["a", "--mode", "default", *words]
    assert asked(root, *words).wait_for("Allow?").type(f"{key}\n").finish() == 0
    assert asked(root, *words, content="again").finish() == 0


@pytest.mark.parametrize(
    ("words", "streams"),
    [
        ([], {"stdin": subprocess.PIPE}),
        ([], {"stdin": subprocess.DEVNULL}),
        ([], {"stderr": subprocess.DEVNULL}),
        (["--json"], {}),
    ],
    ids=["silent pipe", "no input", "captured", "json"],
)
def test_an_unattended_command_never_waits(root, words, streams):
    (root / "CLAUDE.md").write_text("a")
    command = seat("edit", "CLAUDE.md", "a", "b", *words, cwd=root, **streams)
    assert command.finish() == 3
    assert "fsguard approve" in command.screen or "stderr" in streams
    command.process.communicate()


def test_a_hook_that_wins_the_race_ends_the_prompt(root):
    program = """if True:
        import time, fsguard
        from fsguard.approval.handlers import Interactive
        hooks = [lambda request: time.sleep(0.5) or "allow"]
        gate = fsguard.Gate(".", mode="default", handler=Interactive(), hooks=hooks)
        print("by", gate.authorize("Write", {"file_path": "a"}).answered_by)
    """
    person = Seat("-c", program, cwd=root)
    assert person.finish() == 0
    assert "by hook" in person.screen
