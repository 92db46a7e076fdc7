"""Approvals and trust as the stores keep them. Needs Linux or macOS."""

from __future__ import annotations

import json
import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from posixpath import join
from typing import TYPE_CHECKING

from fsguard.check.approvals import ABSENT, LIFETIME_SECONDS, Approval, Version, version_of
from fsguard.errors import ConfigError
from fsguard.fs.paths import ancestors
from fsguard.fs.roots import Roots
from fsguard.git import Change, Git
from fsguard.store import trust
from fsguard.store.database import Store
from fsguard.store.journal import INTERRUPTED

if TYPE_CHECKING:
    from fsguard.staging.steps import Entry

_JOURNALLED = f"""
    SELECT time, plan FROM changes
    WHERE time > ? AND NOT undone AND action != '{INTERRUPTED}' AND id IN (
        SELECT change FROM approved_paths WHERE path IN (SELECT value FROM json_each(?))
    ) ORDER BY id
"""


def record(git: Git, changes: Iterable[Change]) -> None:
    """Note that a person has approved exactly these blobs."""
    now = time.time()
    rows = [
        (os.fsencode(path), now, *(json.dumps(version_of(git, blob)) for blob in blobs))
        for path, *blobs in changes
    ]
    with _opened(git.top) as (_, store), store.transaction(flush=True):
        store.execute("DELETE FROM approved_blobs WHERE time < ?", (now - LIFETIME_SECONDS,))
        for row in rows:
            store.execute("INSERT INTO approved_blobs VALUES (?,?,?,?)", row)


def approvals_for(git: Git, paths: Sequence[str]) -> list[Approval]:
    """From every worktree of the repository, and every folder in it that was a guard's root."""
    names: dict[str, set[str]] = {}
    for path in paths:
        above = [folder[1:] for folder in ancestors(f"/{path}")]
        for place, folder in enumerate(above):
            cut = len(join(folder, ""))
            names.setdefault(folder, set()).update(name[cut:] for name in (path, *above[:place]))
    tops = {git.top}
    if os.path.isdir(os.path.join(git.common_dir, "worktrees")):
        listed = git.text("worktree", "list", "--porcelain").split("\n")
        tops.update(line.partition(" ")[2] for line in listed if line.startswith("worktree "))
    return [
        approval
        for top in sorted(tops)
        for folder in names
        for approval in _approvals_in(os.path.normpath(join(top, folder)), folder, names[folder])
    ]


def is_trusted(git: Git, file: str, content: bytes) -> bool:
    with _opened(git.top) as (_, store):
        return trust.trusted(store).get(join(git.top, file)) == trust.digest(content)


@contextmanager
def _opened(workspace: str) -> Iterator[tuple[Roots, Store]]:
    with closing(Roots(workspace)) as roots, closing(Store(roots)) as store:
        yield roots, store


def _approvals_in(workspace: str, folder: str, names: set[str]) -> list[Approval]:
    try:
        with _opened(workspace) as (roots, store):
            # A link could lead to another project, whose approvals mean nothing here.
            if roots.primary != workspace or not store.exists:
                return []
            found = [*_journalled(roots, store, names), *_recorded(store, names)]
    except ConfigError:
        return []  # The folder is in git, but not on the disk.
    return [
        one._replace(path=join(folder, one.path), origin=one.origin and join(folder, one.origin))
        for one in found
    ]


def _journalled(roots: Roots, store: Store, names: set[str]) -> Iterator[Approval]:
    since = time.time() - LIFETIME_SECONDS
    for when, plan in store.query(_JOURNALLED, (since, json.dumps(list(names)))):
        from fsguard.staging.plans import decode

        for path, before, after, origin in decode(plan, b"", roots).steps:
            path, origin = roots.display(path), origin and roots.display(origin)
            if path in names or origin in names:
                yield Approval(when, path, _version(before), _version(after), origin)


def _recorded(store: Store, names: set[str]) -> Iterator[Approval]:
    since = time.time() - LIFETIME_SECONDS
    sql = "SELECT time, old, new FROM approved_blobs WHERE path = ? AND time > ?"
    for name in names:
        for when, *texts in store.query(sql, (os.fsencode(name), since)):
            old, new = (Version(kind, tuple(d), *rest) for kind, d, *rest in map(json.loads, texts))
            yield Approval(when, name, old, new)


def _version(entry: Entry | None) -> Version:
    if entry is None or entry.kind == "folder":
        return ABSENT
    if entry.kind == "link":
        return Version("link", (sha256(os.fsencode(entry.digest)).hexdigest(),))
    mode = entry.metadata.mode
    executable = entry.executable if mode is None else bool(mode & stat.S_IXUSR)
    return Version(entry.kind, (entry.digest,), executable)
