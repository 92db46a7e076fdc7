"""Puts `fsguard check` into a repository's own hooks, and takes it out again."""

from __future__ import annotations

import os
import re
import shlex
import sys

from fsguard.check.settings import read_plainly
from fsguard.errors import GuardError
from fsguard.git import Git

HOOKS = ("pre-commit", "pre-merge-commit", "pre-push")
KEPT = ".before-fsguard"

_MARK = "# Made by `fsguard install git`. `fsguard uninstall git` takes it out."
_READ_BYTES = 1 << 16
_USES_OWN_NAME = rb"basename[^\n]*(?:\$\{?0|argv\[0\])|\$\{0##"
_BY_HAND = (
    "Add `fsguard check` to the pre-commit and pre-merge-commit hooks, "
    'and `fsguard check --pre-push "$1"` to pre-push.'
)

# The earlier hook goes first, as it may stage more. Without -P, Python would import from the
# checkout that it is about to judge.
_ON_COMMIT = """\
if [ -x "$kept" ]; then "$kept" "$@" || exit; fi
exec {python} -P -m fsguard check --quiet --staged
"""
_ON_PUSH = """\
refs=$(cat)
give_refs() {{ [ -z "$refs" ] || printf '%s\\n' "$refs"; }}
if [ -x "$kept" ]; then give_refs | "$kept" "$@" || exit; fi
give_refs | {python} -P -m fsguard check --quiet --pre-push="$1"
"""


def install(git: Git) -> list[str]:
    """Returns the hooks that were there already, which run on under another name."""
    folder = os.path.join(git.common_dir, "hooks")
    if os.path.realpath(git.path("hooks")) != folder:
        raise GuardError(
            f"Git takes its hooks from {os.path.realpath(git.path('hooks'))}, "
            "which may be tracked or shared with other repositories.",
            code="shared_hooks",
            next_step=_BY_HAND,
        )
    paths = [os.path.join(folder, name) for name in HOOKS]
    foreign = [path for path in paths if os.path.lexists(path) and not _is_ours(path)]
    for path in foreign:
        _require_movable(path)
    os.makedirs(folder, exist_ok=True)
    for name, path in zip(HOOKS, paths, strict=True):
        spare = f"{path}.{os.urandom(4).hex()}"
        with open(spare, "xb") as file:
            file.write(_script(name))
        os.chmod(spare, 0o755)
        if path in foreign:
            os.rename(path, path + KEPT)
        os.replace(spare, path)
    return [path + KEPT for path in paths if os.path.lexists(path + KEPT)]


def uninstall(git: Git) -> list[str]:
    """Returns the hooks that were taken out."""
    folder = os.path.join(git.common_dir, "hooks")
    ours = [name for name in HOOKS if _is_ours(os.path.join(folder, name))]
    for path in (os.path.join(folder, name) for name in ours):
        if os.path.lexists(path + KEPT):
            os.replace(path + KEPT, path)
        else:
            os.unlink(path)
    return ours


def _is_ours(path: str) -> bool:
    return _MARK.encode() in read_plainly(path, _READ_BYTES)


def _require_movable(path: str) -> None:
    if os.path.lexists(path + KEPT):
        message = f"{path} has replaced fsguard's hook, and {path}{KEPT} is still there."
        raise GuardError(message, code="exists", path=path, next_step="Remove one of the two.")
    if re.search(_USES_OWN_NAME, read_plainly(path, _READ_BYTES)):
        message = f"{path} acts on its own name, so it would not work under another."
        raise GuardError(message, code="hook_not_movable", path=path, next_step=_BY_HAND)


def _script(name: str) -> bytes:
    python = shlex.quote(sys.executable.replace(os.sep, "/"))
    body = (_ON_PUSH if name == "pre-push" else _ON_COMMIT).format(python=python)
    return os.fsencode(f'#!/bin/sh\n{_MARK}\nkept="$(dirname "$0")/{name}{KEPT}"\n{body}')
