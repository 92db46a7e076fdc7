"""Rewrites a file where it is, when it cannot be replaced.

That is so for a bind-mounted file, an owner that this user cannot give to a new file, and a file
in a folder that this user cannot write.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from fsguard.errors import GuardError
from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.staging.looking import content_of, hash_of, whole_content
from fsguard.staging.steps import Entry, Step, changed_meanwhile

_CANNOT_REPLACE = syscalls.UNSUPPORTED | {
    errno.EBUSY,
    errno.EXDEV,
    errno.EPERM,
    errno.EACCES,
    errno.EROFS,
}

# A write that is cut short stops at a multiple of this.
_BLOCK = 512


def is_needed(step: Step, error: OSError) -> bool:
    """Whether replacing failed in a way that rewriting may not."""
    kinds = (step.before and step.before.kind, step.after and step.after.kind)
    return kinds == ("file", "file") and error.errno in _CANNOT_REPLACE


@contextmanager
def open_sole_name(folders: Folders, path: str, known: Entry) -> Iterator[int]:
    """Open a file for rewriting, if it still is `known` and has no other name."""
    shown = folders.roots.display(path)
    folder, name = folders.parent(path)
    fd = syscalls.open_at(folder, name, os.O_RDWR)
    try:
        # A planted hard link, opened and then unlinked, also counts one name: the other one.
        held, named = os.fstat(fd), os.lstat(name, dir_fd=folder)
        if not os.path.samestat(held, named) or held.st_ctime_ns != named.st_ctime_ns:
            raise changed_meanwhile(shown)
        if named.st_nlink != 1:
            raise GuardError(
                f"{shown} cannot be replaced, and writing into it would change its other names.",
                code="hard_linked",
                path=shown,
                next_step="Ask its owner to remove the other hard links, or to make the change.",
            )
        if hash_of(fd)[0] != known.digest:
            raise changed_meanwhile(shown)
        yield fd
    finally:
        os.close(fd)


def rewrite(fd: int, old: Entry, new: Entry, shown: str, *, flush: bool) -> None:
    if new.digest != old.digest:
        # There is no staged copy to throw away, so bad content has to be found beforehand.
        for _ in content_of(new, shown):
            pass
        for chunk in content_of(new, shown):
            syscalls.write_all(fd, chunk)
        os.ftruncate(fd, new.size)
    if new.metadata.mode not in (None, os.fstat(fd).st_mode & 0o7777):
        os.fchmod(fd, new.metadata.mode or 0)
    if flush:
        syscalls.flush(fd)


def is_torn(found: Entry, old: Entry, new: Entry, shown: str) -> bool:
    """Whether a file is part old and part new, rather than somebody's later work."""
    if new.content is None:
        return True
    data, before, after = (whole_content(entry, shown) for entry in (found, old, new))
    # Writing one over the other leaves the longer one's tail until the final truncation.
    mixes = (after + before[len(after) :], before + after[len(before) :])
    return len(data) >= min(len(before), len(after)) and all(
        any(mix.startswith(data[at : at + _BLOCK], at) for mix in mixes)
        for at in range(0, len(data), _BLOCK)
    )
