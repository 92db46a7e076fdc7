"""Short ways to question a gate, and a person at a real pseudo-terminal."""

import os
import select
import subprocess
import sys
import time

from fsguard.store import decisions, trust

SETTINGS = ".fsguard.toml"


def edit(gate, path):
    return gate.decide(gate.tool_call("Edit", {"file_path": str(path)}))


def read(gate, path):
    return gate.decide(gate.tool_call("Read", {"file_path": str(path)}))


def shell(gate, command, **options):
    return gate.decide(gate.shell_call(command, **options))


def write(gate, path, content="x"):
    return gate.authorize("Write", {"file_path": path, "content": content})


def logged(gate):
    return decisions.search(gate.store)[::-1]


def trust_file(gate, file):
    trust.trust(gate.store, str(file), file.read_bytes())


def user_settings(home, text):
    file = home / ".config/fsguard/config.toml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


_TAKE_TERMINAL = (
    "import fcntl, os, sys, termios; fcntl.ioctl(1, termios.TIOCSCTTY, 0); "
    "os.execv(sys.executable, [sys.executable, '-P', *sys.argv[1:]])"
)


class Seat:
    """Runs Python with a controlling terminal, and types into it."""

    def __init__(self, *words, cwd, **streams):
        self._master, slave = os.openpty()
        streams = {"stdin": slave, "stdout": slave, "stderr": slave, **streams}
        command = [sys.executable, "-S", "-c", _TAKE_TERMINAL, *map(str, words)]
        self.process = subprocess.Popen(command, cwd=cwd, start_new_session=True, **streams)
        os.close(slave)
        self.screen = ""

    def _read(self):
        if not select.select([self._master], [], [], 30)[0]:
            self.process.kill()
            raise AssertionError(f"It hangs after:\n{self.screen}")
        try:
            data = os.read(self._master, 65536)
        except OSError:
            data = b""
        self.screen += data.decode(errors="replace")
        return data

    def wait_for(self, text):
        while text not in self.screen:
            assert self._read(), f"{text!r} never came:\n{self.screen}"
        return self

    def type(self, keys):
        os.write(self._master, keys.encode())
        return self

    def finish(self):
        while self._read():
            pass
        os.close(self._master)
        assert "Traceback" not in self.screen, self.screen
        return self.process.wait(30)


def seat(*words, cwd, **streams):
    return Seat("-m", "fsguard", *words, cwd=cwd, **streams)


def confirm(*words, cwd, reply="y"):
    person = seat(*words, cwd=cwd).wait_for("[y/N]").type(f"{reply}\n")
    return person.finish(), person.screen


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)
