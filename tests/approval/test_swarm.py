import os
import subprocess
import sys
import threading
from collections import Counter

import pytest

from fsguard import ApprovalRequiredError, DeniedError, Gate
from fsguard.approval.swarm import Worker
from tests.gates import logged, write

WORKER = """if True:
    import sys, fsguard
    from fsguard.approval.swarm import Worker
    with fsguard.Gate(sys.argv[1], handler=Worker(30)) as gate:
        for number in range(125):
            try:
                gate.authorize("Write", {"file_path": f".claude/{sys.argv[2]}-{number}"})
                print(number)
            except fsguard.DeniedError:
                pass
"""
DYING_LEADER = """if True:
    import os, sys, time, fsguard
    def die(request):
        time.sleep(0.2)
        os.kill(os.getpid(), 9)
    fsguard.Gate(sys.argv[1], approver=die).lead(bool)
"""


def test_eight_workers_and_a_leader_settle_a_thousand_asks(root):
    seen = []

    def approve_even(request):
        seen.append(request.paths[0])
        return int(request.paths[0].rpartition("-")[2]) % 2 == 0

    commands = [[sys.executable, "-c", WORKER, root, str(n)] for n in range(8)]
    workers = [subprocess.Popen(c, stdout=subprocess.PIPE, text=True) for c in commands]
    with Gate(root, approver=approve_even) as leader:
        leader.lead(lambda: all(worker.poll() is not None for worker in workers))
        rows = logged(leader)
        assert os.listdir(leader.store.file("mailbox")) == ["leader"]
    for worker in workers:
        assert worker.communicate()[0].split() == [*map(str, range(0, 125, 2))]
    assert len(seen) == len(set(seen)) == 1000
    assert Counter(row["subject"] for row in rows) == Counter(seen)


def test_a_killed_leader_means_deny(root):
    with subprocess.Popen([sys.executable, "-c", DYING_LEADER, root]) as leader:
        try:
            with Gate(root, handler=Worker(30)) as gate, pytest.raises(DeniedError, match="gone"):
                write(gate, ".envrc")
        finally:
            leader.kill()


def test_no_leader_means_deny_at_the_timeout(root):
    with Gate(root, handler=Worker(0.05)) as gate:
        with pytest.raises(DeniedError, match="No leader answered"):
            write(gate, ".envrc")
        assert logged(gate)[0]["answered_by"] == "timeout"


def test_a_leaders_hook_lifts_no_immune_ask(root):
    done = threading.Event()
    with Gate(root, hooks=[lambda _: "allow"]) as leader:
        thread = threading.Thread(target=leader.lead, args=(done.is_set,))
        thread.start()
        try:
            with Gate(root, mode="default", handler=Worker(30)) as gate:
                assert write(gate, "a").answered_by == "hook"
                with pytest.raises(ApprovalRequiredError):
                    write(gate, ".envrc")
        finally:
            done.set()
            thread.join()
