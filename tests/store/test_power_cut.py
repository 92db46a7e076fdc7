"""The power fails on a real filesystem, a few changes after the intake was emptied."""

import fcntl
import os
import struct
import subprocess
import sys

import pytest

from fsguard import Guard
from fsguard.store.intake import CAPACITY
from fuzz.filesystems import mounted
from fuzz.power_cut import EXT4_IOC_SHUTDOWN, SHUTDOWN_FLAGS

CHANGES = CAPACITY // 4096 + 3

# It does not close its guard, which would flush the database.
WRITER = """
import os, sys, fsguard.store.database
exec(sys.argv[2])
guard = fsguard.Guard("app", state_dir="state")
for n in range(int(sys.argv[1])):
    guard.write("f", str(n))
os._exit(0)
"""


def history_after_a_cut(sabotage=""):
    with mounted("ext4") as disk:
        os.mkdir(f"{disk.path}/app")
        command = [sys.executable, "-c", WRITER, str(CHANGES), sabotage]
        subprocess.run(command, cwd=disk.path, check=True)
        top = os.open(disk.path, os.O_RDONLY)
        fcntl.ioctl(top, EXT4_IOC_SHUTDOWN, struct.pack("I", SHUTDOWN_FLAGS["power-cut"]))
        os.close(top)
        disk.remount()
        with Guard(f"{disk.path}/app", state_dir=f"{disk.path}/state") as guard:
            assert guard.recover() == []
            guard.undo()
            assert guard.read_text("f") == str(CHANGES - 2)
            return [change.id for change in guard.history() if change.action == "write"]


@pytest.mark.root
def test_every_acknowledged_change_is_still_in_the_history():
    assert history_after_a_cut() == list(range(CHANGES, 0, -1))


@pytest.mark.root
def test_control_a_batch_that_was_not_flushed_is_lost():
    assert len(history_after_a_cut("fsguard.store.database.Store.flush = lambda _: None")) == 3
