import functools
import shutil
import subprocess
import sys

import pytest

import fsguard


@functools.cache
def _has_overlays():
    if sys.platform != "linux" or not shutil.which("bwrap"):
        return False
    trial = "bwrap --unshare-all --ro-bind / / --overlay-src /usr --tmp-overlay /usr true"
    return subprocess.run(trial.split(), capture_output=True).returncode == 0


@pytest.fixture
def bubblewrap():
    if not _has_overlays():
        pytest.skip("no bubblewrap with overlays here; see .ci/install-bubblewrap")


@pytest.fixture
def guard(root, bubblewrap):
    with fsguard.Guard(root, durable=False) as opened:
        yield opened


@pytest.fixture
def asks():
    return []


@pytest.fixture
def approving(root, bubblewrap, asks):
    """A guard whose person says yes, and notes in `asks` the paths of each request."""

    def approve(request):
        asks.append(request.paths)
        return True

    with fsguard.Guard(root, durable=False, approver=approve) as opened:
        yield opened
