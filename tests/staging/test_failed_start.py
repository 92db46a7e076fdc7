"""A write that fails before it has made any name."""

import errno
import os

import pytest

from fsguard import Guard, StoreError
from fsguard.fs import syscalls
from tests.trees import contents


@pytest.mark.parametrize(
    ("call", "failure", "raised"),
    [
        ("write_all", KeyboardInterrupt(), KeyboardInterrupt),
        ("flush_data", OSError(errno.EIO, "I/O error"), StoreError),
    ],
)
def test_it_leaves_no_change_and_no_descriptor(root, monkeypatch, call, failure, raised):
    real = getattr(syscalls, call)

    def fail(fd, *data):
        if data in ((), (b"new",)):
            raise failure
        real(fd, *data)

    with Guard(root) as guard:
        guard.write("f", "old")
        guard.history()  # Opens all that the store keeps open.
        before, descriptors = contents(root), len(os.listdir("/dev/fd"))
        with monkeypatch.context() as patched, pytest.raises(raised):
            patched.setattr(syscalls, call, fail)
            guard.write("f", "new")
        assert len(os.listdir("/dev/fd")) <= descriptors
        assert len(guard.history()) == 1
    assert contents(root) == before
