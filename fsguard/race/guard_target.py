"""fsguard as a target, through its public interface alone."""

from __future__ import annotations

from collections.abc import Callable

import fsguard
from fsguard.errors import GuardError
from fsguard.race import trees
from fsguard.race.operations import NEW_TEXT, OLD_TEXT, OPERATIONS, Operation
from fsguard.race.targets import RefusedError, Target

_CALLS_TO_WARM = 50
_MORE_THAN_IS_BUFFERED = bytes(1 << 20)

_PATCH = f"""\
--- a/{{0}}
+++ b/{{0}}
@@ -1 +1 @@
-{OLD_TEXT}+{NEW_TEXT}--- /dev/null
+++ b/{{1}}
@@ -0,0 +1 @@
+{NEW_TEXT}"""


class GuardTarget(Target):
    kind = "fsguard"
    is_guard = True
    default_operations = known_operations = tuple(OPERATIONS)
    refusals = GuardError

    def __init__(self, durable: bool = True) -> None:
        self._durable = durable
        self._guard: fsguard.Guard | None = None

    def forget(self) -> None:
        self._close()
        trees.empty(self.arena.state)

    def prepare(self, operation: Operation, cold: bool) -> None:
        """A guard's calls depend on its caches, so it is either new or thoroughly warm."""
        if operation.verb == "first-write":
            self.forget()
            self._open()
            return
        if self._guard is None:
            # This makes the store, which only the first write should have to do.
            self._open().gc()
            for _ in range(0 if cold else _CALLS_TO_WARM):
                self._open().explain(operation.path)
        if reports := self._open().recover():
            raise RefusedError(f"the last attempt was still unsettled: {reports}")
        self.lead_up(operation)
        if cold:
            self.recover()
        else:
            self._open().explain(operation.path)

    def lead_up(self, operation: Operation) -> None:
        first, _, verb = operation.verb.partition(" ")
        if verb:
            self.perform(operation._replace(verb=verb))
        if first == "redo":
            self._open().undo()

    def perform(self, operation: Operation) -> object:
        guard, path, second = self._open(), operation.path, operation.second_path
        actions: dict[str, Callable[[], object]] = {
            "write": lambda: guard.write(path, NEW_TEXT),
            "first-write": lambda: guard.write(path, NEW_TEXT),
            "fallback": lambda: guard.write(path, NEW_TEXT),
            "edit": lambda: guard.edit(path, "old", "new"),
            "move": lambda: guard.move(path, second),
            "remove": lambda: guard.remove(path, recursive=True),
            "mkdir": lambda: guard.mkdir(path),
            "symlink": lambda: guard.symlink(path, "file.txt"),
            "chmod": lambda: guard.chmod(path, 0o750),
            "stream": lambda: _stream(guard, path),
            "patch": lambda: guard.apply_patch(_PATCH.format(path, second)),
            "transaction": lambda: _transaction(guard, path, second),
            "undo": guard.undo,
            "redo": guard.redo,
            "read": lambda: guard.read_bytes(path),
            "stat": lambda: guard.stat(path),
            "list": lambda: guard.listdir(path),
            "walk": lambda: list(guard.walk(path)),
        }
        return actions[operation.verb.partition(" ")[0]]()

    def recover(self) -> None:
        """As a new process would."""
        self._close()
        self._open().recover()

    def reverse(self, operation: Operation) -> None:
        guard = self._open()
        (guard.redo if operation.verb.startswith("undo") else guard.undo)()

    def _open(self) -> fsguard.Guard:
        if self._guard is None:
            root, state = self.arena.root, self.arena.state
            self._guard = fsguard.Guard(root, state_dir=state, durable=self._durable)
        return self._guard

    def _close(self) -> None:
        guard, self._guard = self._guard, None
        if guard is not None:
            guard.close()


def _stream(guard: fsguard.Guard, path: str) -> None:
    with guard.open(path, "wb") as stream:
        stream.write(_MORE_THAN_IS_BUFFERED)


def _transaction(guard: fsguard.Guard, path: str, second: str) -> None:
    with guard.transaction() as transaction:
        transaction.write(path, NEW_TEXT)
        transaction.move(second, "a/b/new/new.txt")
