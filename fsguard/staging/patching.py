"""Applies a parsed patch to a draft."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable

from fsguard.editing.filepatch import FilePatch
from fsguard.errors import EditError, os_failure
from fsguard.fs.paths import ancestors
from fsguard.fs.reading import not_a_file
from fsguard.fs.walker import checked_text
from fsguard.staging import edits
from fsguard.staging.draft import Draft
from fsguard.staging.looking import whole_content
from fsguard.staging.steps import Entry, file_entry, with_content, with_mode


def apply_patches(draft: Draft, patches: Iterable[FilePatch], encoding: str | None) -> None:
    patching = _Patching(draft, encoding)
    for patch in patches:
        patching.apply(patch)
    patching.finish()


class _Patching:
    """Git lists files by name, not in an order that works: a file may arrive before the folder
    that it replaces has gone, and two may trade names. So new names are made last."""

    def __init__(self, draft: Draft, encoding: str | None) -> None:
        self._draft = draft
        self._encoding = encoding
        self._arriving: dict[str, Entry] = {}
        self._originals: dict[str, Entry] = {}
        self._vacated: list[str] = []

    def apply(self, patch: FilePatch) -> None:
        source, path = patch.source, patch.path
        if patch.next_commit:
            self.finish()
        if path in self._arriving or (source in self._arriving and not self._trades(patch)):
            self._arrive()
        entry = self._patched(None, patch) if source is None else self._from_source(source, patch)
        if path is None or path == source:
            return
        if patch.overwrite:
            real, old = edits.name_file(self._draft, path)
            self._draft.put(real, with_content(old, entry) if source is None else entry)
        else:
            self._arriving[path] = entry

    def _trades(self, patch: FilePatch) -> bool:
        """Whether a rename's source is the old holder of a name that another file is taking."""
        real = self._draft.resolve(patch.source or "", follow=False).path
        held = self._draft.kind(real) is not None or (patch.copy and real in self._originals)
        return patch.simultaneous and held

    def _from_source(self, source: str, patch: FilePatch) -> Entry:
        draft = self._draft
        follow = patch.path == source and not patch.link
        if patch.changes_content and not patch.link:
            edits.refuse_huge(draft, source)
        if patch.copy:
            real, aliases, _ = draft.resolve(source, follow=False)
        else:
            real, aliases, _ = draft.name(source, follow=follow)
        if patch.changes_content or patch.path not in (None, source):
            draft.sources.append((real, aliases))
        if patch.path not in (None, source):
            # Where it will be, unless links that this patch makes lead elsewhere.
            draft.copies.append((real, os.path.normpath(draft.roots.absolute(patch.path or ""))))
        old = (patch.copy and patch.simultaneous and self._originals.get(real)) or draft.entry(real)
        if old is None:
            raise os_failure(errno.ENOENT, source)
        if old.kind not in ("file", "link") or (
            patch.changes_content and (old.kind == "link") != patch.link
        ):
            raise not_a_file(old.kind, source) if old.kind != "file" else _not_a_link(source)
        new = self._patched(old, patch)
        self._originals.setdefault(real, old)
        if patch.path == source:
            draft.put(real, new)
        elif not patch.copy:
            draft.put(real, None)
            if not patch.overwrite:
                self._vacated.append(real)
        return new

    def _patched(self, old: Entry | None, patch: FilePatch) -> Entry:
        if old is not None and not patch.changes_content:
            new = old._replace(hard_links=0)
        elif patch.link:
            text = patch.apply(os.fsencode(old.digest) if old else b"")
            new = Entry("link", checked_text(os.fsdecode(text)) if patch.path else "")
        else:
            data = whole_content(old, patch.source or "") if old else b""
            new = with_content(old, file_entry(patch.apply(data, encoding=self._encoding)))
        if patch.executable is None or new.kind != "file":
            return new
        mode = new.metadata.mode
        if mode is None:
            return new._replace(executable=patch.executable)
        return with_mode(new, mode | (mode & 0o444) >> 2 if patch.executable else mode & ~0o111)

    def _arrive(self) -> None:
        draft = self._draft
        for path, entry in self._arriving.items():
            if draft.kind(draft.resolve(path, follow=False).path) == "folder":
                self._prune()
            draft.put(edits.name_free(draft, path), entry)
        self._arriving.clear()

    def _prune(self) -> None:
        """Remove the folders that the patch has emptied, as git and patch do."""
        draft = self._draft
        roots = {root.path for root in draft.roots.all}
        emptied = {folder for path in self._vacated for folder in ancestors(path)}
        for folder in sorted(emptied - roots, reverse=True):
            remains = draft.roots.writable(folder) and draft.kind(folder) == "folder"
            if remains and not draft.listing(folder):
                draft.put(folder, None)
        self._vacated.clear()

    def finish(self) -> None:
        self._arrive()
        self._prune()
        self._originals.clear()


def _not_a_link(path: str) -> EditError:
    return EditError(
        f"The patch changes a symbolic link, but {path} is a file.",
        code="patch_mismatch",
        path=path,
        next_step="Make the patch again from the workspace as it is now.",
    )
