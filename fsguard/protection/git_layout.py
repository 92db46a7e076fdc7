"""What a git directory looks like, and which of its files are plain data."""

from __future__ import annotations

from collections.abc import Callable

from fsguard.protection.catalogue import Level, Surface, classify, is_protected
from fsguard.protection.spelling import fold, fold_case, is_short_name_of

_SHA1_DIGITS = 40
HEAD_BYTES = 64
"""As much of a file as `looks_like_head` needs."""

MAKES_GIT_DIR = Surface(
    Level.PROTECTED,
    "git",
    "This can turn its folder into a git directory, whose config and hooks git would run.",
    "HEAD",
)

_DATA_FILES = frozenset(
    {
        *("head", "index", "packed-refs", "packed-refs.new", "shallow", "gc.log", "gc.pid"),
        *("auto_merge", "merge_mode", "merge_msg", "merge_rr", "merge_autostash", "squash_msg"),
        *("commit_editmsg", "tag_editmsg", "notes_editmsg", "info/refs"),
    }
)
_DATA_FOLDERS = ("objects", "refs", "logs", "rr-cache")

OWN_FOLDERS = (
    *_DATA_FOLDERS,
    *("hooks", "info", "modules", "worktrees", "branches", "remotes", "reftable", "lfs", "common"),
    *("rebase-merge", "rebase-apply", "sequencer"),
)

HOOK_NAMES = """
    applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
    commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update
    proc-receive post-receive post-update reference-transaction push-to-checkout pre-auto-gc
    post-rewrite sendemail-validate post-index-change
""".split()  # noqa: SIM905

# These make git read another repository's objects, or show one object in place of another.
_REDIRECTS = ("objects/info/alternates/", "objects/info/http-alternates/", "refs/replace/")
_NEVER_IN_MODULES = frozenset(
    {
        *("config", "hooks", "commondir", "gitdir", "attributes", "grafts", "replace"),
        *("alternates", "http-alternates", "rebase-merge", "rebase-apply", "sequencer"),
    }
)


def is_git_shaped(has: Callable[[str], bool]) -> bool:
    """Whether git would take a folder for a git directory, given a test for a name in it."""
    return has("HEAD") and (has("commondir") or (has("objects") and has("refs")))


def looks_like_head(start: bytes) -> bool:
    """Whether git could accept a file that starts with these bytes as `HEAD`."""
    digits = start[:_SHA1_DIGITS]
    return start.startswith(b"ref:") or (
        len(digits) == _SHA1_DIGITS and not digits.strip(b"0123456789abcdefABCDEF")
    )


def makes_git_dir(path: str, kind: str, start: Callable[[], bytes]) -> bool:
    """Whether a file or link could give its folder that shape. `start` gives its first bytes."""
    name = fold(path[path.rfind("/") + 1 :]).rpartition("/")[2]
    if name == "head":
        return kind == "link" or looks_like_head(start())
    return name == "commondir" or ("~" in name and is_short_name_of(name, "commondir"))


def is_git_data(path: str) -> bool:
    """Whether an ordinary commit, switch, fetch or rebase writes this path.

    Such data runs nothing and redirects nothing. The path must pass through a folder called `.git`
    or `NAME.git`. Ask about files and folders only: a link is never data.
    """
    names = fold_case(path).removeprefix("/").split("/")
    tops = [place for place, name in enumerate(names) if name == ".git"] or [
        place for place, name in enumerate(names) if name.endswith(".git")
    ]
    inner = names[tops[0] + 1 :] if tops else []
    return (
        all(name and name == fold(name) and name[0] != "." and "~" not in name for name in inner)
        and _is_data(inner)
        # A folder may be called `site.git` and be no repository at all.
        and not is_protected(classify("/".join(inner)))
    )


def _is_data(names: list[str]) -> bool:
    if names[:1] == ["worktrees"]:
        return _is_data(names[2:])
    if names[:1] == ["modules"]:
        # A submodule's name may hold slashes, so its git directory can start at any depth.
        return _NEVER_IN_MODULES.isdisjoint(name.partition(".")[0] for name in names[2:]) and any(
            _is_own_data(names[start:]) for start in range(2, len(names))
        )
    return bool(names) and _is_own_data(names)


def _is_own_data(names: list[str]) -> bool:
    inner = "/".join(names).removesuffix(".lock")
    if names[0] in _DATA_FOLDERS:
        return not f"{inner}/".startswith(_REDIRECTS)
    return inner in _DATA_FILES or (
        len(names) == 1
        and (inner.endswith("_head") or inner.startswith(("sharedindex.", "next-index-")))
    )
