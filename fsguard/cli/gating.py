"""The options of every command that decides, and telling whether a person is there."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from fsguard.errors import DeniedError
from fsguard.policy.terms import MODE_NAMES
from fsguard.text import printable

if TYPE_CHECKING:
    from fsguard.approval.context import Context


def add_gate_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("permissions")
    group.add_argument("--mode", help=f"one of {', '.join(MODE_NAMES)}")
    group.add_argument(
        "--dangerously-bypass-permissions",
        dest="bypass",
        action="store_const",
        const=True,
        help="allow all but denies and immune asks",
    )
    group.add_argument("--session", metavar="NAME", help="start or resume a named session")
    group.add_argument("--ceiling", metavar="CAPABILITY", help="the most that may be used at all")
    for behavior in ("allow", "ask", "deny"):
        group.add_argument(
            f"--{behavior}", action="append", metavar="RULE", help=f"add one {behavior} rule"
        )


def gate_options(args: Namespace) -> dict[str, Any]:
    """Keyword options for `Gate` or `Guard`."""
    names = ("mode", "bypass", "session", "ceiling", "allow", "ask", "deny")
    options = {name: value for name in names if (value := getattr(args, name, None)) is not None}

    def ask_if_a_person_is_there(context: Context) -> None:
        if is_attended():
            from fsguard.approval.prompt import prompt

            # An unnamed session ends with this command, so there is nothing to remember in it.
            if answer := prompt(context, offer_session="session" in options):
                context.settle(answer)

    if not getattr(args, "json", False):
        options["handler"] = ask_if_a_person_is_there
    return options


def is_attended() -> bool:
    """Whether a person typed this command, and is watching it.

    An agent's commands often inherit its terminal, but it captures their output and holds their
    input open or gives them none. A person's pipe has been closed by the time there is a question.
    """
    import select
    import stat

    try:
        if os.tcgetpgrp(2) != os.getpgrp():
            return False
        if os.isatty(0) or stat.S_ISREG(os.fstat(0).st_mode):
            return True
        poll = select.poll()
        poll.register(0, select.POLLIN)
        closed = any(events & select.POLLHUP for _, events in poll.poll(0))
        return closed and stat.S_ISFIFO(os.fstat(0).st_mode)
    except OSError:
        return False


def require_person(question: str | list[str], shown: str = "") -> None:
    """Raise unless a person answers yes on the controlling terminal. Never reads stdin.

    `question` is a line or a list of them. `shown` is a diff or a file to put before it.
    """
    from fsguard.approval.prompt import open_terminal

    sys.stdout.flush()
    terminal = open_terminal()
    if terminal is None:
        raise DeniedError(
            "This needs a person, and there is no terminal to ask on.",
            code="needs_person",
            next_step="Ask a person to run the same command in a terminal.",
        )
    with terminal:
        terminal.show_diff(shown)
        lines = "\n".join(map(printable, [question] if isinstance(question, str) else question))
        terminal.discard_keys()
        reply = terminal.read_line(f"{lines} [y/N] ")
    if (reply or "").lower() not in ("y", "yes"):
        raise DeniedError("The answer was no, so nothing changed.", code="declined")
