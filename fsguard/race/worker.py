"""The process in which a target runs, and the supervisor's hold on it.

A seccomp filter binds one thread and what it starts. So the worker's main thread is stepped, while
a second thread, started earlier, sets up and inspects at full speed.
"""

from __future__ import annotations

import fcntl
import os
import pickle
import select
import signal
import socket
import termios
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import StrEnum
from typing import Any, NamedTuple, NoReturn

from fsguard.race import seccomp
from fsguard.race.targets import Target

KILL = -1
"""What a stop's handler returns to end the worker there. 0 lets the call run; an errno fails it."""

SETUP_SECONDS = 60.0

Handler = Callable[[seccomp.Notification], int]


class Status(StrEnum):
    DONE = "done"
    REFUSED = "refused"
    CRASHED = "crashed"
    HUNG = "hung"
    KILLED = "killed"


class Outcome(NamedTuple):
    status: Status
    value: Any = ""
    """What the task returned, or the text of what it raised."""


class CannotStepError(Exception):
    """This system does not let a process be stepped."""


def can_step() -> bool:
    # The filter cannot be taken off again, so a child tries it.
    pid = os.fork()
    if pid == 0:
        try:
            seccomp.install()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


class Worker:
    """Runs tasks, which are functions of the target. It and its children form a process group."""

    def __init__(self, target: Target, stepped: bool) -> None:
        self._main, their_main = socket.socketpair()
        self._side, their_side = socket.socketpair()
        self._listener: seccomp.Listener | None = None
        self._pid = os.fork()
        if self._pid == 0:
            self._main.close()
            self._side.close()
            _work(target, their_main, their_side, stepped)
        their_main.close()
        their_side.close()
        greeting, descriptors, _, _ = socket.recv_fds(self._main, 1024, 1)
        if descriptors:
            self._listener = seccomp.Listener(descriptors[0])
        elif stepped:
            self.close()
            raise CannotStepError(greeting.decode())

    @property
    def alive(self) -> bool:
        return self._pid != 0

    def run(
        self,
        task: Callable[..., object],
        *arguments: object,
        seconds: float = SETUP_SECONDS,
        handler: Handler | None = None,
    ) -> Outcome:
        """Run a task in the stepped thread. The worker is ended if it takes too long."""
        return self._ask(self._main, (task, arguments), seconds, handler)

    def run_unstepped(self, task: Callable[..., object], *arguments: object) -> Outcome:
        return self._ask(self._side, (task, arguments), SETUP_SECONDS, None)

    def _ask(
        self, channel: socket.socket, request: object, seconds: float, handler: Handler | None
    ) -> Outcome:
        try:
            channel.sendall(pickle.dumps(request))
            if (ending := self._serve_until_reply(channel, seconds, handler)) is None:
                with channel.makefile("rb") as replies:
                    return Outcome(*pickle.load(replies))
        except (EOFError, ConnectionError):
            ending = Outcome(Status.CRASHED, "the process died")
        self.close()
        return ending

    def _serve_until_reply(
        self, channel: socket.socket, seconds: float, handler: Handler | None
    ) -> Outcome | None:
        listener = self._listener
        waiting = select.poll()
        waiting.register(channel, select.POLLIN)
        if listener is not None:
            waiting.register(listener.fd, select.POLLIN)
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            for fd, events in waiting.poll(left * 1000):
                if listener is None or fd != listener.fd:
                    return None
                if not events & select.POLLIN:
                    waiting.unregister(fd)
                elif (notification := listener.receive()) is not None:
                    error = handler(notification) if handler else 0
                    if error == KILL:
                        return Outcome(Status.KILLED)
                    listener.answer(notification, error)
        return Outcome(Status.HUNG, f"no answer within {seconds:.1f} s")

    def close(self) -> None:
        pid, self._pid = self._pid, 0
        if pid:
            # Until it is waited for, no other process or group can have this number.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            self._main.close()
            self._side.close()
            if self._listener is not None:
                os.close(self._listener.fd)


def _work(target: Target, main: socket.socket, side: socket.socket, stepped: bool) -> NoReturn:
    try:
        # Not a new session, which Linux would schedule apart, whatever `nice` says.
        os.setpgid(0, 0)
        with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
            fcntl.ioctl(terminal, termios.TIOCNOTTY)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.chdir(target.arena.root)
        os.environ["XDG_STATE_HOME"] = target.arena.state
        silence = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(silence, stream)
        threading.Thread(target=_serve_then_end_group, args=(target, side), daemon=True).start()
        try:
            descriptors = [seccomp.install()] if stepped else []
        except OSError as error:
            main.sendall(str(error.strerror).encode())
        else:
            socket.send_fds(main, [b"ready"], descriptors)
            for fd in descriptors:
                os.close(fd)
            _serve(target, main)
    finally:
        os._exit(0)


def _serve_then_end_group(target: Target, channel: socket.socket) -> None:
    try:
        _serve(target, channel)
    finally:
        # The supervisor is gone, so nobody else will.
        os.killpg(os.getpid(), signal.SIGKILL)


def _serve(target: Target, channel: socket.socket) -> None:
    with channel.makefile("rb") as requests, suppress(EOFError):
        while True:
            task, arguments = pickle.load(requests)
            channel.sendall(pickle.dumps(outcome_of(task, target, *arguments)))


def outcome_of(task: Callable[..., object], target: Target, *arguments: object) -> Outcome:
    try:
        return Outcome(Status.DONE, task(target, *arguments))
    except (Exception, SystemExit) as error:
        status = Status.REFUSED if isinstance(error, target.refusals) else Status.CRASHED
        return Outcome(status, f"{type(error).__name__}: {error}")


def call(target: Target, method: str, *arguments: object) -> str:
    """The task that calls one of the target's methods, and returns the result as text."""
    result = getattr(target, method)(*arguments)
    return str(list(result) if isinstance(result, Iterator) else result)
