"""Passes signals on to a command, which in a session of its own gets none from the terminal."""

from __future__ import annotations

import os
import signal
from contextlib import ExitStack, suppress

_PASSED_ON = ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "WINCH", "TSTP", "CONT")


class Relay:
    """Holds back those that come before the command's process group exists."""

    def __init__(self) -> None:
        self._group = 0
        self._early: list[int] = []

    def install(self, until: ExitStack) -> None:
        for number in (signal.Signals[f"SIG{name}"] for name in _PASSED_ON):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                until.callback(signal.signal, number, signal.signal(number, self._pass_on))

    def aim_at(self, group: int) -> None:
        self._group = group
        for number in self._early:
            self._pass_on(number)

    def _pass_on(self, number: int, _frame: object = None) -> None:
        if not self._group:
            self._early.append(number)
        elif number == signal.SIGTSTP:
            # A group with no terminal ignores SIGTSTP.
            send(self._group, signal.SIGSTOP)
            os.kill(os.getpid(), signal.SIGSTOP)
        else:
            send(self._group, number)


def send(group: int, number: int) -> None:
    # macOS answers EPERM for a group that holds only the dead.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
