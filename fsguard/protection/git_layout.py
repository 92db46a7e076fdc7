"""What a git directory looks like, and which of its files are plain data."""

from __future__ import annotations

from collections.abc import Callable

from fsguard.protection.spelling import fold_case

_SHA1_DIGITS = 40

_DATA_FILES = frozenset(
    {
        *("head", "index", "packed-refs", "packed-refs.new", "shallow", "gc.log", "gc.pid"),
        *("auto_merge", "merge_mode", "merge_msg", "merge_rr", "merge_autostash", "squash_msg"),
        *("commit_editmsg", "tag_editmsg", "notes_editmsg", "info/refs"),
    }
)
_DATA_FOLDERS = ("objects", "refs", "logs", "rr-cache")

# These make git read another repository's objects, or show one object in place of another.
_REDIRECTS = ("objects/info/alternates/", "objects/info/http-alternates/", "refs/replace/")


def is_git_shaped(has: Callable[[str], bool]) -> bool:
    """Whether git would take a folder for a git directory, given a test for a name in it."""
    return has("HEAD") and (has("commondir") or (has("objects") and has("refs")))


def looks_like_head(start: bytes) -> bool:
    """Whether git could accept a file that starts with these bytes as `HEAD`."""
    digits = start[:_SHA1_DIGITS]
    return start.startswith(b"ref:") or (
        len(digits) == _SHA1_DIGITS and not digits.strip(b"0123456789abcdefABCDEF")
    )


def is_git_data(path: str) -> bool:
    """Whether an ordinary commit, switch, fetch or rebase writes this path.

    Such data runs nothing and redirects nothing. The path must pass through a folder called `.git`
    or `NAME.git`. Answer for files and folders only: a link is never data.
    """
    names = fold_case(path).split("/")
    if not all(map(_is_plain, names[1:] if path[:1] == "/" else names)):
        return False
    tops = [place for place, name in enumerate(names) if name == ".git"] or [
        place for place, name in enumerate(names) if name.endswith(".git")
    ]
    return bool(tops) and _is_data(names[tops[0] + 1 :])


def _is_plain(name: str) -> bool:
    return name not in ("", ".", "..") and "\\" not in name


def _is_data(names: list[str]) -> bool:
    if names[:1] in (["worktrees"], ["modules"]):
        # A submodule's name may hold slashes, so `modules/a/refs/config` can be a config file.
        # Deeper names are left out: no path tells where their git directory starts.
        if names[0] == "modules" and any(map(_can_run_or_redirect, names[2:])):
            return False
        return _is_data(names[2:])
    if not names or any(name.endswith((".", " ")) or ":" in name or "~" in name for name in names):
        return False
    inner = "/".join(names).removesuffix(".lock")
    if names[0] in _DATA_FOLDERS:
        return not f"{inner}/".startswith(_REDIRECTS)
    return inner in _DATA_FILES or (
        len(names) == 1
        and (inner.endswith("_head") or inner.startswith(("sharedindex.", "next-index-")))
    )


def _can_run_or_redirect(name: str) -> bool:
    return name.startswith(("config", "hooks", "commondir", "attributes", "rebase-", "sequencer"))
