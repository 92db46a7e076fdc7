"""File names in diff headers: quoting, timestamps and prefixes."""

import re

from fsguard.editing.hunks import Malformed
from fsguard.editing.lines import excerpt

# Two paths of 4,096 bytes, with every byte quoted.
_MAX_HEADER_BYTES = 33_000
_QUOTED = re.compile(rb'"((?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7][0-7])*)"')
_TIMESTAMP = re.compile(
    rb" (\d{4}-\d\d-\d\d) (\d\d):(\d\d):(\d\d(?:\.\d+)?)(?: ([-+]\d\d):?(\d\d))?$"
)
_ESCAPES = dict(zip('\a\b\t\n\v\f\r"\\', 'abtnvfr"\\', strict=True))
_NAME_BOTH = "Name the file in both headers, as `--- a/PATH` and `+++ b/PATH`."


def quote(name: str) -> str:
    """`name` as git writes it, except that printable non-ASCII characters stay readable."""
    escaped = "".join(map(_escape, name))
    return name if escaped == name else f'"{escaped}"'


def _escape(character: str) -> str:
    if character in _ESCAPES:
        return "\\" + _ESCAPES[character]
    if character.isprintable():
        return character
    errors = "surrogateescape" if "\udc80" <= character <= "\udcff" else "surrogatepass"
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors=errors))


def unquote(field: bytes) -> bytes:
    _check_length(field)
    quoted = _QUOTED.fullmatch(field)
    return quoted[1].decode("unicode_escape").encode("latin-1") if quoted else field


def to_path(name: bytes) -> str:
    if not name or b"\0" in name:
        raise Malformed("a file name is empty or holds a NUL", "Give the path of the file.")
    return name.decode(errors="surrogateescape")


def read_side(field: bytes) -> tuple[bytes | None, bool]:
    """The name after `---` or `+++`, and whether its date may mean that the file is absent."""
    _check_length(field)
    name, tab, note = field.partition(b"\t")
    stamp = _TIMESTAMP.search(b" " + note.strip() if tab else field.rstrip())
    if not tab:
        name = field[: stamp.start() if stamp else None].strip()
    name = unquote(name)
    absent = note.strip() == b"(nonexistent)" or bool(stamp and _is_epoch(stamp))
    return None if name == b"/dev/null" else name, absent


def _is_epoch(stamp: re.Match[bytes]) -> bool:
    day = {b"1970-01-01": 0, b"1969-12-31": -24 * 60}.get(stamp[1])
    if day is None or float(stamp[4]):
        return False
    zone = int(stamp[5]) * 60 + int(stamp[5][:1] + stamp[6]) if stamp[5] else 0
    return day + int(stamp[2]) * 60 + int(stamp[3]) == zone


def common_name(old: bytes | None, new: bytes | None) -> bytes:
    """The one file that the two sides of a diff stand for."""
    if old is None or new is None:
        return (old or b"").removeprefix(b"a/") or (new or b"").removeprefix(b"b/")
    if name := _same_file(old, new):
        return name
    shorter, longer = sorted((old.removeprefix(b"a/"), new.removeprefix(b"b/")), key=len)
    if longer == shorter or longer.startswith((shorter + b".", shorter + b"~")):
        return shorter  # The other is a working copy, such as x.orig or x.new.
    raise Malformed(
        f"the headers name two files, {excerpt(old)} and {excerpt(new)}",
        f"{_NAME_BOTH} To rename, use a git diff with `rename from` and `rename to`.",
    )


def git_name(field: bytes) -> bytes | None:
    """The name after `diff --git`, if both halves agree. Either half may hold spaces."""
    _check_length(field)
    # The halves differ only by their prefixes, so they meet near the middle.
    middle = len(field) // 2
    for space in (middle, *range(max(middle - 32, 0), middle + 32)):
        if field[space : space + 1] != b" ":
            continue
        if name := _same_file(unquote(field[:space]), unquote(field[space + 1 :])):
            return name
    return None


def _same_file(old: bytes, new: bytes) -> bytes | None:
    if old == new:
        return old
    (old_top, _, old_rest), (new_top, _, new_rest) = old.partition(b"/"), new.partition(b"/")
    return old_rest if old_top and new_top and old_rest == new_rest else None


def _check_length(field: bytes) -> None:
    if len(field) > _MAX_HEADER_BYTES:
        raise Malformed("a file name is past the limit of 4,096 bytes", "Use a shorter name.")
