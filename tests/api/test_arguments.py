"""Arguments of the wrong kind get a clear error and change nothing."""

import os

import pytest

import fsguard
from tests.trees import picture

CALLS = [
    ("write", ("f", None), {}),
    ("write", ("f", 3), {}),
    ("write", (None, "x"), {}),
    ("write", ("f", "x"), {"expect": 5}),
    ("write", ("f", "x"), {"encoding": 5}),
    ("edit", ("f", None, "x"), {}),
    ("apply_patch", (None,), {}),
    ("apply_patch", (["x"],), {}),
    ("chmod", ("f", "755"), {}),
    ("chmod", ("f", 7.5), {}),
    ("history", (2**70,), {}),
    ("history", ("x",), {}),
    ("undo", (), {"session": ""}),
    ("undo", (), {"session": []}),
    ("transaction", ("undo",), {}),
    ("transaction", (None,), {}),
    ("gc", (), {"retention_days": float("nan")}),
]


def test_wrong_arguments(guard, root):
    guard.write("f", "old")
    before = picture(root)
    for name, arguments, options in CALLS:
        with pytest.raises(fsguard.GuardError) as caught:
            getattr(guard, name)(*arguments, **options)
        assert caught.value.code.startswith("bad_"), name
    assert (picture(root), len(guard.history())) == (before, 1)


@pytest.mark.parametrize("options", [{"root": None}, {"extra_roots": None}, {"state_dir": "a\0"}])
def test_wrong_options(root, options):
    with pytest.raises(fsguard.ConfigError):
        fsguard.Guard(**{"root": root, **options})


def test_a_closed_guard_says_so(guard):
    guard.close()
    for call in (lambda: guard.write("f", ""), lambda: guard.resolve("f"), guard.history):
        with pytest.raises(fsguard.StoreError, match="closed"):
            call()


@pytest.mark.parametrize("umask", [0o177, 0o777])
def test_a_umask_that_locks_the_owner_out_leaves_nothing_half_done(root, umask):
    usual = os.umask(umask)
    try:
        with fsguard.Guard(root) as guard:
            guard.undo(guard.write("x/y/z", "text").id)
    except fsguard.GuardError as error:
        assert (error.code, os.geteuid() != 0) == ("permission", True)
    finally:
        os.umask(usual)
    assert os.listdir(root) == []
    with fsguard.Guard(root) as guard:
        guard.write("f", "x")
