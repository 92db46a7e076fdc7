"""Contained reads, of the workspace as it is or as a transaction would leave it."""

from __future__ import annotations

import errno
import io
import os
import stat
from hashlib import sha256
from typing import BinaryIO

from fsguard.editing.limits import MAX_BYTES
from fsguard.errors import os_failure
from fsguard.fs.paths import join
from fsguard.fs.reading import not_a_file, open_file
from fsguard.staging.draft import Draft
from fsguard.staging.looking import hash_of, whole_content
from fsguard.staging.steps import Entry
from fsguard.store.reads import Reads

_TYPE_BITS = {
    "file": stat.S_IFREG | 0o644,
    "folder": stat.S_IFDIR | 0o755,
    "link": stat.S_IFLNK | 0o777,
}


def read_bytes(draft: Draft, path: str, reads: Reads) -> bytes:
    with _open(draft, path, reads) as file:
        data = file.read()
    if isinstance(located := draft.locate(path), str):
        draft.folders.confirm()
        reads.set(located, sha256(data).hexdigest())
    return data


def open_reader(draft: Draft, path: str, reads: Reads | None) -> BinaryIO:
    file = _open(draft, path, reads)
    try:
        if isinstance(located := draft.locate(path), str):
            draft.folders.confirm()
            if reads is not None:
                small = os.fstat(file.fileno()).st_size <= MAX_BYTES
                reads.set(located, hash_of(file.fileno())[0] if small else None)
    except BaseException:
        file.close()
        raise
    return file


def _open(draft: Draft, path: str, reads: Reads | None) -> BinaryIO:
    located, shown = draft.locate(path), draft.roots.display(path)
    if located is None:
        raise os_failure(errno.ENOENT, shown)
    if isinstance(located, Entry):
        if located.kind != "file":
            raise not_a_file(located.kind, shown)
        return io.BytesIO(whole_content(located, shown))
    try:
        return open(open_file(draft.folders, located)[0], "rb")
    except FileNotFoundError:
        if reads is not None:
            reads.set(located, None)
        raise


def status(draft: Draft, path: str) -> os.stat_result:
    located = draft.locate(path)
    if isinstance(located, Entry):
        mode = _TYPE_BITS[located.kind]
        if located.metadata.mode is not None:
            mode = stat.S_IFMT(mode) | located.metadata.mode
        owner = located.metadata.owner or (os.geteuid(), os.getegid())
        return os.stat_result((mode, 0, 0, 1, *owner, located.size, 0, 0, 0))
    found = None if located is None else draft.folders.status(located)
    if found is None:
        raise os_failure(errno.ENOENT, draft.roots.display(path))
    draft.folders.confirm()
    return found


def statuses_in(draft: Draft, path: str) -> dict[str, os.stat_result]:
    found = {}
    for name in sorted(kinds_in(draft, path)):
        inner = join(path, name)
        on_disk = draft.locate(inner) == inner
        if (seen := draft.folders.status(inner) if on_disk else status(draft, inner)) is not None:
            found[name] = seen
    draft.folders.confirm()
    return found


def kinds_in(draft: Draft, path: str) -> dict[str, str]:
    kind = draft.kind(path)
    if kind != "folder":
        raise os_failure(errno.ENOTDIR if kind else errno.ENOENT, draft.roots.display(path))
    if draft.locate(path) == path:
        draft.folders.open(path)  # Held, so that a swap is an error and not an empty listing.
    kinds = draft.listing(path)
    draft.folders.confirm()
    return kinds
