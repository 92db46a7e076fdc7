"""The tools that list and search folders."""

from __future__ import annotations

import stat
from collections.abc import Callable, Sequence
from typing import Any

from pydantic_core import to_json
from wcmatch import glob

from fsguard.errors import GuardError
from fsguard.fs.paths import join
from fsguard.hosts.mcp.tool import READS, STRING, STRINGS, described, sendable, tool
from fsguard.hosts.mcp.workspace import Workspace
from fsguard.hosts.reading import entries_below

# The syntax of minimatch, which the reference server uses.
_GLOB = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.EXTGLOB | glob.NEGATE | glob.NEGATEALL
# JSON readers and writers give up on much deeper nesting.
_MAX_TREE_DEPTH = 100


@tool("List Directory", READS, path=STRING)
def list_directory(workspace: Workspace, path: str) -> str:
    """List a directory, one entry a line, each marked [FILE] or [DIR]."""
    _, folders, files = next(workspace.walk(workspace.place(path)))
    marks = dict.fromkeys(folders, "[DIR]") | dict.fromkeys(files, "[FILE]")
    return "\n".join(f"{marks[name]} {_one_line(name)}" for name in sorted(marks))


@tool(
    "List Directory with Sizes",
    READS,
    path=STRING,
    sort_by=described("string", "By name, or largest first.", enum=["name", "size"]),
)
def list_directory_with_sizes(workspace: Workspace, path: str, sort_by: str = "name") -> str:
    """List a directory with each file's size, and totals."""
    statuses = workspace.scandir(workspace.place(path))
    sizes = {name: s.st_size for name, s in statuses.items() if not stat.S_ISDIR(s.st_mode)}
    if sort_by == "size":
        names = sorted(statuses, key=lambda name: -statuses[name].st_size)
    else:
        names = sorted(statuses, key=_dictionary_order)
    lines = [
        f"[FILE] {_one_line(name):<30} {_size(sizes[name]):>10}"
        if name in sizes
        else f"[DIR] {_one_line(name):<30} "
        for name in names
    ]
    counts = f"Total: {len(sizes)} files, {len(names) - len(sizes)} directories"
    return "\n".join([*lines, "", counts, f"Combined size: {_size(sum(sizes.values()))}"])


@tool("Directory Tree", READS, path=STRING, exclude_patterns=STRINGS)
def directory_tree(workspace: Workspace, path: str, exclude_patterns: Sequence[str] = ()) -> str:
    """Give a whole tree as JSON. Each entry has a name and a type, and a directory has children.

    An exclude pattern is a glob; one with no * leaves out that name at any depth.
    """
    excluded = _any_of([p if "*" in p else f"**/{p}" for p in exclude_patterns])
    children: dict[str, list[dict[str, Any]]] = {"": []}
    for inner, is_folder in sorted(entries_below(workspace, workspace.place(path), excluded)):
        parent, _, name = inner.rpartition("/")
        entry: dict[str, Any] = {"name": sendable(name), "type": "file"}
        if is_folder:
            if inner.count("/") >= _MAX_TREE_DEPTH:
                raise GuardError(
                    f"{path} is deeper than the limit of {_MAX_TREE_DEPTH} folders for a tree.",
                    code="too_large",
                    path=path,
                    next_step="Use search_files, or exclude the deep part.",
                )
            entry.update(type="directory", children=children.setdefault(inner, []))
        children[parent].append(entry)
    return to_json(children[""], indent=2).decode()


@tool("Search Files", READS, path=STRING, pattern=STRING, exclude_patterns=STRINGS)
def search_files(
    workspace: Workspace, path: str, pattern: str, exclude_patterns: Sequence[str] = ()
) -> str:
    """Find files and directories under path by a glob, and give their full paths.

    Globs are relative to path: '*.py' matches at the top only, and '**/*.py' at any depth.
    """
    top, wanted = workspace.resolve(workspace.place(path)), _any_of([pattern])
    below = entries_below(workspace, top, _any_of(exclude_patterns))
    found = sorted((inner for inner, _ in below if wanted(inner)), key=lambda p: p.split("/"))
    return "\n".join(_one_line(join(top, inner)) for inner in found) or "No matches found"


@tool("List Allowed Directories", READS)
def list_allowed_directories(workspace: Workspace) -> str:
    """List the directories that these tools can reach. Relative paths start at the first."""
    return "Allowed directories:\n" + "\n".join(map(_one_line, workspace.allowed()))


def _any_of(patterns: Sequence[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _: False
    try:
        matchers = [glob.compile(pattern, flags=_GLOB).match for pattern in patterns]
    except Exception as error:  # wcmatch's errors have no public base.
        raise GuardError(
            f"A pattern cannot be used: {error}.", code="bad_arguments", next_step="Simplify it."
        ) from error
    return matchers[0] if len(matchers) == 1 else lambda path: any(m(path) for m in matchers)


def _one_line(name: str) -> str:
    """A name cannot pose as further entries."""
    return name.replace("\n", "\\n").replace("\r", "\\r")


def _dictionary_order(name: str) -> tuple[str, str]:
    return name.casefold().replace("_", "!"), name.swapcase()


def _size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:.2f} {'KMGT'[power - 1]}B" if power else f"{count} B"


TOOLS = (
    list_directory,
    list_directory_with_sizes,
    directory_tree,
    search_files,
    list_allowed_directories,
)
