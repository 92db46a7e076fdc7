"""The guard behind the tools, held to the part of its roots that the client wants."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import TypeVar

from fsguard.api.pipeline import Planner
from fsguard.editing.filepatch import Change, FilePatch
from fsguard.errors import DeniedError, EscapeError, GuardError
from fsguard.fs.paths import StrPath, is_within
from fsguard.guard import Guard
from fsguard.policy.calls import Reason
from fsguard.policy.targets import Target
from fsguard.policy.terms import Capability
from fsguard.receipts import Receipt
from fsguard.staging.draft import Draft
from fsguard.staging.patching import apply_patches

T = TypeVar("T")

client_folders: ContextVar[Sequence[str] | None] = ContextVar("client_folders", default=None)
"""The real paths of the client's roots, for the call in hand. None if it names none."""


class Workspace(Guard):
    """Narrowing is checked on the paths that the walker resolved, so no link gets around it."""

    def real_folders(self, paths: Iterable[str]) -> list[str]:
        found = []
        for path in paths:
            try:
                found.append(self.resolve(path))
            except EscapeError as error:
                found.append(error.leads_to)
        return found

    def allowed(self) -> list[str]:
        """What lies both in a configured root and in one of the client's."""
        ours = [root.path for root in self.gate.roots.all]
        shared = (
            max(root, theirs, key=len)
            for root in ours
            for theirs in client_folders.get() or [root]
            if is_within(root, theirs) or is_within(theirs, root)
        )
        return list(dict.fromkeys(shared))

    def base(self) -> str:
        """Where relative paths start."""
        return self.root if client_folders.get() is None else [*self.allowed(), self.root][0]

    def place(self, path: str) -> str:
        """A tool's argument as the guard takes it."""
        if re.match(r"[A-Za-z]:([\\/]|$)", path):
            raise GuardError(
                f"{path} is a Windows path.",
                code="bad_path",
                path=path,
                next_step="list_allowed_directories shows where the files are.",
            )
        return os.path.join(self.base(), expand_home(path))

    def rewrite(self, path: str, change: Change) -> Receipt:
        """One edit, worked out under the lock, so that parallel edits of a file all land."""
        patches = [FilePatch(path, path, change)]
        return self._change("edit", lambda draft: apply_patches(draft, patches, None))

    def reaches(self, real: str) -> bool:
        folders = client_folders.get()
        return folders is None or any(is_within(real, folder) for folder in folders)

    def _require(self, paths: Iterable[str], *, writing: bool = False) -> None:
        """The gate logs the refusal, as it does any other."""
        if (path := next((path for path in paths if not self.reaches(path)), None)) is None:
            return
        message = f"{path} is outside the roots that the client has set."
        call = self.gate.read_call(Target(path))
        call = call._replace(barred=Reason("client_roots", message, path))
        if writing:
            call = call._replace(tool="Edit", capability=Capability.REVERSIBLE_LOCAL)
        try:
            self.gate.admit(call)
        except DeniedError as error:
            error.next_step = (
                "Use a path under list_allowed_directories, or ask a person to add that folder "
                "in the client or to start the server with --ignore-client-roots."
            )
            raise

    def _read(
        self,
        path: StrPath,
        read: Callable[[Draft, str], T],
        kind: str = "file",
        follow: bool = True,
    ) -> T:
        def narrowed(draft: Draft, real: str) -> T:
            self._require([real])
            return read(draft, real)

        # Also ahead of the gate, which would log an allow or put a question to a person.
        if client_folders.get() is not None:
            self._require(self._look(path, lambda draft: _resolved(draft, path, follow)))
        return super()._read(path, narrowed, kind, follow)

    def _change(self, action: str, planner: Planner) -> Receipt:
        def narrowed(draft: Draft) -> None:
            try:
                planner(draft)
            finally:
                # After a failure too, since its message can quote the file.
                self._require(draft.named, writing=True)
                self._require(path for path, _ in draft.sources)
                self._require((path for step in draft.steps for path in step.ends), writing=True)

        return super()._change(action, narrowed)


def _resolved(draft: Draft, path: StrPath, follow: bool) -> list[str]:
    """Nothing for a path outside the configured roots, which the guard itself refuses."""
    try:
        return [draft.resolve(path, follow=follow).path]
    except EscapeError:
        return []


def expand_home(path: str) -> str:
    """Only `~` itself: `~name` is an ordinary file name."""
    return os.path.expanduser(path) if path.partition("/")[0] == "~" else path
