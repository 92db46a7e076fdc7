"""Random operations give what plain `os` calls give, and undoing them gives the first tree."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import xattr
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import fsguard
from tests.trees import Link, build, picture

START = {"a/a": "one\n", "a/b/c": "two\n", "b": "three\n", "c": Link("a/b"), "a/c": Link("../b")}

paths = st.lists(st.sampled_from("abcd"), min_size=1, max_size=3).map("/".join)
link_texts = st.sampled_from(["a", "b", "a/b", "d", "."])
operations = st.one_of(
    st.tuples(st.just("write"), paths, st.binary(max_size=6)),
    st.tuples(st.just("mkdir"), paths),
    st.tuples(st.just("symlink"), paths, link_texts),
    st.tuples(st.just("chmod"), paths, st.sampled_from([0o700, 0o755, 0o775])),
    st.tuples(st.just("remove"), paths, st.booleans()),
    st.tuples(st.just("move"), paths, paths),
)


class Plain:
    """The same operations by path, with `mkdir -p` for parents."""

    def __init__(self, root):
        self.root = root

    def _real(self, path, follow=True):
        head, tail = (path, "") if follow else os.path.split(path)
        with suppress(FileNotFoundError):
            os.stat(self.root / head)  # A loop or a file on the way is an error.
        real = Path(os.path.realpath(self.root / head), tail)
        if not real.is_relative_to(self.root):
            raise PermissionError
        return real

    def _with_parents(self, path, follow=True):
        real = self._real(path, follow)
        real.parent.mkdir(parents=True, exist_ok=True)
        return real

    def _not_root(self, real):
        if real == self.root:
            raise PermissionError
        return real

    def write(self, path, data):
        self._with_parents(path).write_bytes(data)

    def mkdir(self, path):
        self._with_parents(path).mkdir(exist_ok=True)

    def symlink(self, path, target):
        self._with_parents(path, False).symlink_to(target)

    def chmod(self, path, mode):
        self._not_root(self._real(path)).chmod(mode)

    def remove(self, path, recursive):
        real = self._real(path, False)
        if real.is_symlink() or not real.is_dir():
            real.unlink()
        else:
            (shutil.rmtree if recursive else os.rmdir)(real)

    def move(self, source, destination):
        old, new = self._real(source, False), self._real(destination, False)
        old.lstat()
        if os.path.lexists(new) or new.is_relative_to(old):
            raise FileExistsError
        old.rename(self._with_parents(destination, False))


def succeeds(target, operation, error):
    try:
        getattr(target, operation[0])(*operation[1:])
    except error:
        return False
    return True


class AgreesWithOs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp()).resolve()
        self.ours, self.theirs = self.scratch / "ours", self.scratch / "theirs"
        for tree in (self.ours, self.theirs):
            build(tree, START)
            for name in ("a/a", "a/b"):
                xattr.setxattr(tree / name, "user.mark", name.encode())
            (tree / "b").chmod(0o640)
        self.plain = Plain(self.theirs)
        self.guard = fsguard.Guard(self.ours, durable=False, state_dir=self.scratch / "state")
        self.earlier = []

    def _both(self, target, operation):
        expected = succeeds(self.plain, operation, OSError)
        assert succeeds(target, operation, fsguard.GuardError) == expected
        return expected

    @rule(operation=operations)
    def one(self, operation):
        before = picture(self.ours)
        if self._both(self.guard, operation):
            self.earlier.append(before)

    @rule(several=st.lists(operations, min_size=2, max_size=10))
    def transaction(self, several):
        self.earlier.append(picture(self.ours))
        with self.guard.transaction() as tx:
            for operation in several:
                self._both(tx, operation)

    @precondition(lambda self: self.earlier)
    @rule()
    def undo_and_redo(self):
        self.guard.undo()
        assert picture(self.ours) == self.earlier[-1]
        self.guard.redo()

    @invariant()
    def same_trees(self):
        assert picture(self.ours) == picture(self.theirs)

    def teardown(self):
        try:
            while self.earlier:
                self.guard.undo()
                assert picture(self.ours) == self.earlier.pop()
        finally:
            self.guard.close()
            shutil.rmtree(self.scratch)


TestAgreesWithOs = AgreesWithOs.TestCase
TestAgreesWithOs.settings = settings(max_examples=60, stateful_step_count=20)
