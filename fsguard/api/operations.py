"""The file operations, which a guard and a transaction share."""

from __future__ import annotations

import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, Generic, Literal, TypeVar, overload

from fsguard.api import reading
from fsguard.api.arguments import OPTIONAL_TEXT, TEXT, require
from fsguard.api.pipeline import Pipeline, Planner
from fsguard.editing.encoding import decode
from fsguard.errors import EscapeError, GuardError, os_failure
from fsguard.fs.paths import StrPath, join
from fsguard.fs.walker import Resolved
from fsguard.policy.targets import Target
from fsguard.receipts import Receipt
from fsguard.staging import edits
from fsguard.staging.draft import Draft
from fsguard.staging.steps import Entry, file_entry

if TYPE_CHECKING:
    from fsguard.api.streams import Writer
    from fsguard.editing.filepatch import FilePatch

T = TypeVar("T")
Result = TypeVar("Result", Receipt, None)

_CONTENT = TEXT | bytearray | memoryview


class Operations(ABC, Generic[Result]):
    """A path is relative to the root, or absolute and inside a root.

    Links are followed, except in the last place for `move` and `remove`. Missing parents are made.
    `expect` is the SHA-256 that the file's present content must have.
    """

    _pipeline: Pipeline

    @abstractmethod
    def _change(self, action: str, planner: Planner) -> Result: ...

    @abstractmethod
    def _view(self) -> Draft: ...

    def write(
        self,
        path: StrPath,
        data: str | bytes,
        *,
        encoding: str | None = None,
        expect: str | None = None,
    ) -> Result:
        """Create or overwrite a file. Text is UTF-8, unless the old file has a byte order mark."""
        if encoding is not None or expect is not None:
            require(OPTIONAL_TEXT, encoding=encoding, expect=expect)
        content = data if isinstance(data, str) else _as_entry(data)
        return self._change("write", lambda d: edits.write(d, path, content, encoding, expect))

    def edit(
        self,
        path: StrPath,
        old: str | bytes,
        new: str | bytes,
        replace_all: bool = False,
        *,
        encoding: str | None = None,
        expect: str | None = None,
    ) -> Result:
        """Replace the one match of `old`, or all of them. No other byte changes."""
        require(TEXT, old=old, new=new)
        require(OPTIONAL_TEXT, encoding=encoding, expect=expect)
        return self._change(
            "edit", lambda d: edits.edit(d, path, old, new, replace_all, encoding, expect)
        )

    def apply_patch(
        self, text: str | bytes | list[FilePatch], *, encoding: str | None = None
    ) -> Result:
        """Apply a unified diff, a git diff or a `*** Begin Patch` patch, whole or not at all."""
        from fsguard.editing.patch import FilePatch, parse_patch
        from fsguard.staging.patching import apply_patches

        require(TEXT | list, text=text)
        require(OPTIONAL_TEXT, encoding=encoding)
        patches = text if isinstance(text, list) else parse_patch(text)
        for patch in patches:
            require(FilePatch, text=patch)
        return self._change("patch", lambda d: apply_patches(d, patches, encoding))

    def move(self, source: StrPath, destination: StrPath, *, overwrite: bool = False) -> Result:
        """Rename a file, link or folder. `destination` is its whole new name."""
        return self._change("move", lambda d: edits.move(d, source, destination, overwrite))

    def remove(
        self, path: StrPath, recursive: bool = False, *, expect: str | None = None
    ) -> Result:
        """Remove a file, a link or an empty folder; with `recursive`, a folder and all in it."""
        require(OPTIONAL_TEXT, expect=expect)
        return self._change("remove", lambda d: edits.remove(d, path, recursive, expect))

    def mkdir(self, path: StrPath) -> Result:
        """Make a folder, unless it is there already."""
        return self._change("mkdir", lambda d: edits.mkdir(d, path))

    def symlink(self, path: StrPath, target: StrPath) -> Result:
        """Make `path` a link whose text is `target`."""
        return self._change("symlink", lambda d: edits.symlink(d, path, target))

    def chmod(self, path: StrPath, mode: int) -> Result:
        """Set the permission bits of a file or folder."""
        require(int, mode=mode)
        return self._change("chmod", lambda d: edits.chmod(d, path, mode))

    @overload
    def open(self, path: StrPath, mode: Literal["rb"] = "rb") -> BinaryIO: ...

    @overload
    def open(self, path: StrPath, mode: Literal["wb"], *, expect: str | None = None) -> Writer: ...

    def open(
        self, path: StrPath, mode: str = "rb", *, expect: str | None = None
    ) -> BinaryIO | Writer:
        """Stream a file of any size. What is written lands when the stream is closed."""
        require(OPTIONAL_TEXT, expect=expect)
        if mode == "wb":
            return self._open_writer(path, expect)
        if mode == "rb":
            return self._read(path, lambda d, p: reading.open_reader(d, p, self._pipeline.reads))
        raise GuardError(
            f"A file cannot be opened with mode {mode!r}.",
            code="bad_mode",
            next_step='Use "rb" or "wb".',
        )

    def peek(self, path: StrPath) -> BinaryIO:
        """Open a file for a search or an excerpt: the session is not held to have read it."""
        return self._read(path, lambda d, p: reading.open_reader(d, p, None))

    def read_bytes(self, path: StrPath) -> bytes:
        return self._read(path, lambda d, p: reading.read_bytes(d, p, self._pipeline.reads))

    def read_text(self, path: StrPath, encoding: str | None = None) -> str:
        """UTF-8, or what a byte order mark says. Line endings come as they are."""
        require(OPTIONAL_TEXT, encoding=encoding)
        return decode(self.read_bytes(path), path=os.fsdecode(path), encoding=encoding)

    def stat(self, path: StrPath, *, follow_symlinks: bool = True) -> os.stat_result:
        return self._read(path, reading.status, follow=follow_symlinks)

    def listdir(self, path: StrPath = ".") -> list[str]:
        """The names in a folder, sorted."""
        return sorted(self._read(path, reading.kinds_in, "folder"))

    def scandir(self, path: StrPath = ".") -> dict[str, os.stat_result]:
        """The names in a folder, sorted, each with its own status: links are not followed."""
        return self._read(path, reading.statuses_in, "folder")

    def resolve(self, path: StrPath) -> str:
        """The absolute path, free of links, that `path` means now. It need not exist."""
        return self._look(path, lambda draft: draft.resolve(path).path)

    def walk(self, path: StrPath = ".") -> Iterator[tuple[str, list[str], list[str]]]:
        """Like `os.walk`, sorted. A link counts as a file.

        A folder below `path` that is denied, unreadable or gone by then is not entered.
        """
        waiting: list[tuple[str, dict[str, str] | None]] = [
            self._read(path, lambda d, p: (p, reading.kinds_in(d, p)), "folder")
        ]
        while waiting:
            top, kinds = waiting.pop()
            if kinds is None and (kinds := self._enter(top)) is None:
                continue
            folders = sorted(name for name, kind in kinds.items() if kind == "folder")
            yield self._pipeline.roots.display(top), folders, sorted(kinds.keys() - folders)
            waiting += ((join(top, name), None) for name in reversed(folders))

    def _enter(self, folder: str) -> dict[str, str] | None:
        gate = self._pipeline.gate
        behavior = gate.decide(gate.read_call(Target(folder, (), "folder"))).behavior
        if behavior == "deny":
            return None
        if behavior == "ask":
            self._pipeline.admit_read(Resolved(folder, (), True), "folder")
        try:
            return self._look(folder, partial(reading.kinds_in, path=folder))
        except GuardError as error:
            if error.code not in ("not_found", "not_a_folder", "permission"):
                raise
            return None

    def _read(
        self,
        path: StrPath,
        read: Callable[[Draft, str], T],
        kind: str = "file",
        follow: bool = True,
    ) -> T:
        def gated(draft: Draft) -> T:
            resolved = draft.resolve(path, follow=follow)
            self._pipeline.admit_read(resolved, kind)
            if resolved.folder_only and draft.kind(resolved.path) not in (None, "folder"):
                raise os_failure(errno.ENOTDIR, os.fsdecode(path))
            return read(draft, resolved.path)

        self._pipeline.settle()
        try:
            return self._look(path, gated)
        except EscapeError as error:
            if self._pipeline.has_new_roots():
                return self._look(path, gated)
            self._pipeline.log_escape(error, reading=True)
            raise

    def _look(self, path: StrPath, look: Callable[[Draft], T]) -> T:
        draft = self._view()
        try:
            with self._pipeline.traffic, draft.folders:
                return look(draft)
        except OSError as error:
            raise os_failure(error.errno, draft.roots.display(os.fsdecode(path))) from error

    def _open_writer(self, path: StrPath, expect: str | None) -> Writer:
        from fsguard.api.streams import Writer
        from fsguard.staging.spool import Spool

        pipeline = self._pipeline
        scopes = pipeline.gate.carry_scopes()
        scopes.note()

        def vet(draft: Draft) -> str:
            """Refuse now what would be refused after the whole stream."""
            resolved = draft.resolve(path)
            pipeline.refuse_if_denied(draft, {resolved.path: resolved.aliases})
            edits.require_file(draft, resolved, draft.kind(resolved.path))
            return resolved.path

        def make_spool(draft: Draft) -> Spool:
            pipeline.gate.store.connect()
            near = edits.nearest_folder(draft, real)
            return Spool(near, pipeline.gate.store.folder, durable=pipeline.ledger.durable)

        def land(content: Entry) -> Result:
            with scopes.in_force():
                return self._change("write", lambda d: edits.write(d, path, content, None, expect))

        real: str = self._look(path, vet)
        return Writer(pipeline.roots.display(real), lambda: self._look(path, make_spool), land)


def _as_entry(data: bytes) -> Entry:
    require(_CONTENT, data=data)
    return file_entry(bytes(data))
