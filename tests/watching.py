"""Runs the real `fsguard watch --json`, and reads what it prints."""

import json
import queue
import signal
import subprocess
import sys
import threading


class Watch:
    def __init__(self, root, *options, prefix=()):
        command = [*prefix, sys.executable, "-P", "-m", "fsguard", "-C", root, "watch", "--json"]
        self.process = subprocess.Popen([*command, *options], stdout=subprocess.PIPE)
        self.events = []
        self._lines = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(json.loads(line))
        self._lines.put(None)

    def __enter__(self):
        self.until(event="ready")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def until(self, timeout=30, **wanted):
        while event := self._lines.get(timeout=timeout):
            self.events.append(event)
            if wanted.items() <= event.items():
                return event
        raise AssertionError(f"It ended without {wanted}: {self.events}")

    def stop(self, number=signal.SIGTERM):
        """Returns the exit code."""
        self.process.send_signal(number)
        self.events += iter(lambda: self._lines.get(timeout=120), None)
        return self.process.wait(30)

    @property
    def changes(self):
        return [(event["change"], event["path"]) for event in self.events if "change" in event]
