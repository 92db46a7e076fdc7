"""Checks that a move carried what the gate judged, and nothing else."""

from __future__ import annotations

from fsguard.fs.roots import Roots
from fsguard.staging.draft import Cargo, Draft
from fsguard.staging.looking import look
from fsguard.staging.steps import Entry, changed_meanwhile, same_content


def check_cargo(roots: Roots, path: str, cargo: Cargo, *, quick: bool = False) -> None:
    """Raise unless the tree at `path` has the cargo's names, and its content where that is known.

    `quick` skips a folder's tree, unless a person approved its very content.
    """
    known = {rest: item for rest, item in cargo.items() if isinstance(item, Entry)}
    disk = Draft(roots)
    with disk.folders:
        kinds = {"": disk.kind(path)}
        if kinds[""] != cargo[""].kind:
            raise changed_meanwhile(roots.display(path))
        if quick and len(known) < len(cargo):
            return
        if kinds[""] == "folder":
            kinds.update((inner[len(path) :], kind) for inner, kind in disk.below(path))
        if kinds != {rest: item.kind for rest, item in cargo.items()}:
            raise changed_meanwhile(roots.display(path))
        for rest, entry in known.items():
            disk.folders.trim()
            if not same_content(look(disk.folders, path + rest), entry):
                raise changed_meanwhile(roots.display(path + rest))
