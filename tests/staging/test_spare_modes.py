"""Nobody may open a spare file who could not read the file that it replaces."""

import os

import pytest
import xattr

from fsguard import Guard
from fsguard.staging import swap
from tests.trees import build


def modes_at_birth(root, monkeypatch, mode, attribute=None):
    build(root, {"f": "old"})
    if attribute:
        xattr.setxattr(root / "f", attribute, b"1")
    (root / "f").chmod(mode)
    seen, apply = [], swap.apply_metadata

    def note(fd, wanted):
        seen.append(os.fstat(fd).st_mode & 0o7777)
        apply(fd, wanted)

    monkeypatch.setattr(swap, "apply_metadata", note)
    umask = os.umask(0)
    try:
        for durable in (True, False):
            with Guard(root, durable=durable) as guard:
                guard.write("f", "new")
            assert (root / "f").stat().st_mode & 0o7777 == mode
    finally:
        os.umask(umask)
    return set(seen)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o604, 0o664, 0o666, 0o755, 0o2644], ids=oct)
def test_it_is_private_until_its_owner_is_set(root, monkeypatch, mode):
    assert modes_at_birth(root, monkeypatch, mode) == {0o600}


def test_so_is_one_whose_attributes_may_hold_an_acl(root, monkeypatch):
    assert modes_at_birth(root, monkeypatch, 0o644, "user.note") == {0o600}


def test_control_one_that_everyone_may_read_is_not(root, monkeypatch):
    assert modes_at_birth(root, monkeypatch, 0o644) == {0o644}


def test_a_strict_umask_does_not_change_its_mode(root):
    build(root, {"f": "old"})
    (root / "f").chmod(0o644)
    umask = os.umask(0o077)
    try:
        with Guard(root) as guard:
            guard.write("f", "new")
    finally:
        os.umask(umask)
    assert (root / "f").stat().st_mode & 0o7777 == 0o644
