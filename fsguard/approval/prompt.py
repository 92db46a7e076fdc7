"""Asking a person on the controlling terminal, whatever stdin and stdout are."""

from __future__ import annotations

import os
import select
import termios
import threading
from collections.abc import Callable
from contextlib import suppress

from fsguard.approval.context import Answer, Context
from fsguard.approval.request import Request
from fsguard.policy.terms import Answerer
from fsguard.text import printable

# A key pressed this soon was meant for whatever was on the screen before.
GRACE_SECONDS = 0.2
SHOWN_LINES = 200

_POLL_SECONDS = 0.05
_SHOWN_PATHS = 20
_OFFERS = {"session": ("s", "yes, for this session"), "local": ("p", "yes, for this project")}
_one_at_a_time = threading.Lock()


class Terminal:
    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._out = open(fd, "w", errors="backslashreplace")  # noqa: SIM115

    def __enter__(self) -> Terminal:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._out.close()

    def show(self, text: str, style: str | None = None) -> None:
        from fsguard.terminal import console

        console(self._out).print(printable(text), style=style, soft_wrap=True)

    def show_diff(self, diff: str) -> None:
        if diff:
            from fsguard.terminal import coloured_diff, console

            console(self._out).print(coloured_diff(diff), soft_wrap=True)

    def discard_keys(self) -> None:
        termios.tcflush(self._fd, termios.TCIFLUSH)

    def read_line(self, question: str, stop: Callable[[], bool] = bool) -> str | None:
        """The reply, which is empty at the end of input. None if `stop()` came first."""
        print(question, end="", file=self._out, flush=True)
        line = b""
        # Enter is a bare CR on a terminal that the embedding program keeps raw.
        while not line.endswith((b"\n", b"\r")):
            if stop():
                return None
            if select.select([self._fd], [], [], _POLL_SECONDS)[0]:
                try:
                    typed = os.read(self._fd, 4096)
                except OSError:
                    typed = b""
                if not typed:
                    return ""
                line += typed
        return line.decode(errors="replace").strip()


def open_terminal() -> Terminal | None:
    """None without a controlling terminal, and in the background, where reading would stop us."""
    try:
        fd = os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY)
    except OSError:
        return None
    with suppress(OSError):
        if os.tcgetpgrp(fd) == os.getpgrp():
            return Terminal(fd)
    os.close(fd)
    return None


def prompt(context: Context, *, offer_session: bool = True) -> Answer | None:
    """None if there is no terminal, or if the ask was settled meanwhile."""
    while not _one_at_a_time.acquire(timeout=_POLL_SECONDS):
        if context.wait(0):
            return None
    try:
        terminal = None if context.wait(0) else open_terminal()
        if terminal is None:
            return None
        with terminal:
            offers = [o for o in context.request.offers if offer_session or o != "session"]
            answer = _converse(terminal, context, offers)
            if answer is None:
                terminal.show("(settled meanwhile)", "dim")
            return answer
    finally:
        _one_at_a_time.release()


def _converse(terminal: Terminal, context: Context, offers: list[str]) -> Answer | None:
    request = context.request
    lines = request.diff.removesuffix("\n").split("\n")
    _introduce(terminal, request, lines)
    choices = {"y": "yes, once", **dict(_OFFERS[offer] for offer in offers)}
    if len(lines) > SHOWN_LINES:
        choices["d"] = f"show the other {len(lines) - SHOWN_LINES:,} lines"
    choices["n"] = "no; any words after it go to the model"
    for key, meaning in choices.items():
        terminal.show(f"  {key}  {meaning}")
    if context.wait(GRACE_SECONDS):
        return None
    terminal.discard_keys()
    question = f"Allow? [{'/'.join(choices)[:-1]}N] "
    remembered = {_OFFERS[offer][0]: offer for offer in offers}
    while (reply := terminal.read_line(question, lambda: context.wait(0))) is not None:
        key, _, message = reply.partition(" ")
        if key.lower().rstrip(",.:") in ("", "n", "no"):
            return Answer(False, Answerer.PERSON, message.strip())
        if reply.lower() in ("y", "yes", *remembered):
            return Answer(True, Answerer.PERSON, remember=remembered.get(reply.lower()))
        if reply.lower() == "d":
            terminal.show_diff("\n".join(lines[SHOWN_LINES:]))
    return None


def _introduce(terminal: Terminal, request: Request, lines: list[str]) -> None:
    terminal.show(f"fsguard: {request.decision.reason}", "bold yellow")
    if len(request.paths) > 1:
        for path in request.paths[:_SHOWN_PATHS]:
            terminal.show(f"  {path}")
        if len(request.paths) > _SHOWN_PATHS:
            terminal.show(f"  and {len(request.paths) - _SHOWN_PATHS:,} more")
    terminal.show_diff("\n".join(lines[:SHOWN_LINES]))
