"""What a target is asked to do, each on the smallest tree that shows its risks."""

from __future__ import annotations

import errno
from typing import NamedTuple

OLD_TEXT = "old text\n"
NEW_TEXT = "new text\n"

FILE = "a/b/file.txt"
OTHER_FILE = "a/b/other.txt"
DEEP_FILE = "a/b/new/deep/new.txt"
NEW_FILE = "a/b/new.txt"
TREE = "a/b/tree"
NEW_FOLDER = "a/b/new"

_FOLDERS = ("a/", "a/b/")
_WITH_FILE = (*_FOLDERS, FILE)
_WITH_FILES = (*_WITH_FILE, OTHER_FILE)
_WITH_TREE = (*_FOLDERS, f"{TREE}/", f"{TREE}/sub/", f"{TREE}/sub/file.txt")


class Operation(NamedTuple):
    name: str
    verb: str
    path: str
    tree: tuple[str, ...]
    """The workspace beforehand, parents first: `folder/`, `file` or `link -> text`."""

    second_path: str = ""
    rename_error: int = 0
    """What every stepped rename with flags fails with, to reach a tool's fallbacks."""

    @property
    def changes(self) -> bool:
        return self.verb not in ("read", "stat", "list", "walk")

    @property
    def spots(self) -> list[str]:
        """Every path that exists before or after, as far as can be told without running it."""
        listed = [entry.partition(" -> ")[0].rstrip("/") for entry in self.tree]
        for path in filter(None, (self.path, self.second_path)):
            names = path.replace("a/link/", "a/b/").split("/")
            listed += ["/".join(names[:length]) for length in range(1, len(names) + 1)]
        return list(dict.fromkeys(listed))


OPERATIONS = {
    operation.name: operation
    for operation in (
        Operation("overwrite", "write", FILE, _WITH_FILE),
        Operation("create", "write", NEW_FILE, _FOLDERS),
        Operation("create-parents", "write", DEEP_FILE, _FOLDERS),
        Operation("through-link", "write", "a/link/file.txt", (*_WITH_FILE, "a/link -> b")),
        Operation("onto-link", "write", "a/b/link", (*_WITH_FILE, "a/b/link -> file.txt")),
        Operation("edit", "edit", FILE, _WITH_FILE),
        Operation("move", "move", FILE, _WITH_FILE, "a/new.txt"),
        Operation("move-folder", "move", TREE, _WITH_TREE, NEW_FOLDER),
        Operation("remove", "remove", FILE, _WITH_FILE),
        Operation("remove-tree", "remove", TREE, _WITH_TREE),
        Operation("mkdir", "mkdir", NEW_FOLDER, _FOLDERS),
        Operation("symlink", "symlink", NEW_FILE, _WITH_FILE),
        Operation("chmod", "chmod", FILE, _WITH_FILE),
        Operation("chmod-folder", "chmod", TREE, _WITH_TREE),
        Operation("stream", "stream", FILE, _WITH_FILE),
        Operation("first-write", "first-write", FILE, _WITH_FILE),
        # As on NFS, and as for a file that is bind-mounted.
        Operation("no-exchange", "fallback", FILE, _WITH_FILE, rename_error=errno.EINVAL),
        Operation("in-place", "fallback", FILE, _WITH_FILE, rename_error=errno.EBUSY),
        Operation("patch", "patch", FILE, _WITH_FILE, NEW_FILE),
        Operation("transaction", "transaction", FILE, _WITH_FILES, OTHER_FILE),
        Operation("undo-overwrite", "undo write", FILE, _WITH_FILE),
        Operation("undo-create-parents", "undo write", DEEP_FILE, _FOLDERS),
        Operation("undo-move", "undo move", FILE, _WITH_FILE, "a/new.txt"),
        Operation("undo-remove-tree", "undo remove", TREE, _WITH_TREE),
        Operation("redo", "redo write", FILE, _WITH_FILE),
        Operation("read", "read", FILE, _WITH_FILE),
        Operation("stat", "stat", FILE, _WITH_FILE),
        Operation("list", "list", "a/b", _WITH_FILE),
        Operation("walk", "walk", TREE, _WITH_TREE),
    )
}


def with_verbs(*verbs: str) -> tuple[str, ...]:
    return tuple(name for name, operation in OPERATIONS.items() if operation.verb in verbs)
