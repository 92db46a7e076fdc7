"""Read unified diffs and git diffs, bare or inside mail and logs."""

import re

from fsguard.editing import names
from fsguard.editing.filepatch import Change, FilePatch
from fsguard.editing.hunks import PREFIX_EACH_LINE, Hunk, Malformed
from fsguard.editing.lines import LF, excerpt, line_at
from fsguard.editing.splice import TextChange
from fsguard.editing.unified_hunks import read_unified_hunk

_GIT_FIELD = re.compile(
    rb"((?:old|new|deleted file|new file) mode|(?:copy|rename) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (.*)\n"
)
_SIDES = re.compile(rb"--- (.*)\n\+\+\+ (.*)\n")
_NEXT_COMMIT = re.compile(rb"(?:From|commit) [0-9a-f]{7,64}\b")
_UNSUPPORTED = re.compile(
    rb"(?P<binary>(?:Binary files|Files|Symbolic links) .* differ$|File .* while file )"
    rb"|(?P<colour>\x1b\[)"
    rb"|(?P<merge>diff --(?:cc|combined) )"
    rb"|(?P<mail>(?i:Content-Transfer-Encoding: (?:quoted-printable|base64)))"
)
_REFUSALS = {
    "binary": (
        "the diff says that a file differs, but not how",
        "Make the patch with `git diff --binary`, or write that file directly.",
    ),
    "colour": ("this line holds colour codes", "Make the diff with `--no-color`."),
    "merge": ("this is the combined diff of a merge", "Make a diff against one parent."),
    "mail": ("this mail is encoded for transfer", "Decode it first, with `git mailinfo`."),
}
_FILE, _LINK, _SUBMODULE = b"100", b"120", b"160"
_EMPTY_BLOB_IDS = (
    b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    b"473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
_HEADERS_FIRST = "Put `--- a/PATH` and `+++ b/PATH` lines right before each file's first hunk."

Fields = dict[bytes, bytes]


class UnifiedReader:
    def __init__(self, text: bytes) -> None:
        self._cut_short = not text.endswith(LF)
        self._text = text + LF if self._cut_short else text
        self._position = 0
        self._patches: list[FilePatch] = []
        self._in_prose = True
        self._in_new_commit = False
        self._edited: set[str | None] = set()

    def read(self) -> list[FilePatch]:
        try:
            while self._position < len(self._text):
                if self._at(b"diff --git "):
                    self._add(self._read_git_file())
                elif _SIDES.match(self._text, self._position):
                    self._add(self._read_plain_file())
                else:
                    self._skip_other_line()
        except Malformed as problem:
            raise problem.at(self._text, self._position) from None
        return self._patches

    def _at(self, start: bytes) -> bool:
        return self._text.startswith(start, self._position)

    def _line(self) -> bytes:
        return line_at(self._text, self._position)

    def _skip_other_line(self) -> None:
        """Pass over prose, but never over what could be a part of the change."""
        line = self._line()
        if refused := _UNSUPPORTED.match(line.rstrip(b"\r")):
            raise Malformed(*_REFUSALS[str(refused.lastgroup)], code="unsupported_patch")
        if line.startswith((b"*** Begin Patch", b"*** Update File:", b"*** Add File:")):
            next_step = "Send the patch alone, from `*** Begin Patch` to `*** End Patch`."
            raise Malformed("`*** Begin Patch` must be the first line", next_step)
        if line.startswith(b"@@ -") or (line.startswith(b"@@") and not self._in_prose):
            raise Malformed("this hunk belongs to no file", f"{_HEADERS_FIRST} {PREFIX_EACH_LINE}")
        if _NEXT_COMMIT.match(line):
            self._in_prose, self._edited = True, set()
            self._in_new_commit = bool(self._patches)
        elif line.rstrip() in (b"--", b"```"):
            self._in_prose = True
        elif line.startswith((b"+", b"-")) and not self._in_prose:
            raise Malformed("this change lies outside any hunk", PREFIX_EACH_LINE)
        self._position += len(line) + 1

    def _add(self, patch: FilePatch) -> None:
        if not patch.copy and patch.source in self._edited:
            # git calls it a copy if the source stays, so this edit was meant to come first.
            patch = patch._replace(simultaneous=False)
        if patch.source == patch.path:
            self._edited.add(patch.path)
        self._patches.append(patch._replace(next_commit=self._in_new_commit))
        self._in_prose = self._in_new_commit = False

    def _read_sides(self) -> list[tuple[bytes | None, bool]]:
        sides = _SIDES.match(self._text, self._position)
        if not sides:
            return []
        read = [names.read_side(side.removesuffix(b"\r")) for side in sides.groups()]
        self._position = sides.end()
        return read

    def _read_hunks(self) -> list[Hunk]:
        hunks = []
        while self._at(b"@@"):
            hunk, end = read_unified_hunk(self._text, self._position, cut_short=self._cut_short)
            hunks.append(hunk)
            self._position = end
        return hunks

    def _read_plain_file(self) -> FilePatch:
        (old, old_is_epoch), (new, new_is_epoch) = self._read_sides()
        name = names.to_path(names.common_name(old, new))
        hunks = self._read_hunks()
        if not hunks:
            raise Malformed("a hunk must follow the file's header", "Start it with an @@ line.")
        # A real file can be dated 1970 too, so that side must also be empty.
        added = old is None or (old_is_epoch and not hunks[0].old and hunks[0].line == 0)
        deleted = new is None or (new_is_epoch and not any(hunk.new for hunk in hunks))
        return _checked(FilePatch(None if added else name, None if deleted else name), hunks)

    def _read_git_file(self) -> FilePatch:
        line = self._line()
        name = names.git_name(line.removeprefix(b"diff --git ").removesuffix(b"\r"))
        self._position += len(line) + 1
        fields: Fields = {}
        while field := _GIT_FIELD.match(self._text, self._position):
            fields[field[1]] = field[2].removesuffix(b"\r")
            self._position = field.end()
        sides = [side for side, _ in self._read_sides()]
        patch = _with_modes(_with_paths(name, fields, sides), fields)
        if self._at(b"GIT binary patch\n"):
            return patch._replace(change=self._read_binary(fields))
        if self._at(b"Binary files "):
            raise Malformed(*_REFUSALS["binary"], code="unsupported_patch")
        hunks = self._read_hunks()
        if not hunks and _needs_hunks(patch, fields):
            raise Malformed(
                f"the file's hunks are missing at {excerpt(self._line())}", _HEADERS_FIRST
            )
        return _checked(patch, hunks)

    def _read_binary(self, fields: Fields) -> Change:
        from fsguard.editing.binary import read_binary

        old, _, new = fields.get(b"index", b"").partition(b" ")[0].decode("latin-1").partition("..")
        start = self._text.index(LF, self._position) + 1
        change, self._position = read_binary(self._text, start, old, new)
        return change


def _with_paths(name: bytes | None, fields: Fields, sides: list[bytes | None]) -> FilePatch:
    verb = b"copy" if b"copy from" in fields or b"copy to" in fields else b"rename"
    moved = verb + b" from" in fields or verb + b" to" in fields
    if moved:
        old, new = (names.unquote(fields.get(verb + end, b"")) for end in (b" from", b" to"))
    else:
        old = new = name or (names.common_name(*sides) if sides else b"")
    added = b"new file mode" in fields or sides[:1] == [None]
    deleted = b"deleted file mode" in fields or sides[1:] == [None]
    source, path = names.to_path(old), names.to_path(new)
    agree = all(
        side is None or meant in (side, side.partition(b"/")[2])
        for side, meant in zip(sides, (old, new), strict=False)
    )
    if not agree or added + deleted + moved > 1:
        next_step = "Name the same file in the `diff --git`, `---` and `+++` lines."
        raise Malformed("the lines of this file's header contradict each other", next_step)
    return FilePatch(
        None if added else source,
        None if deleted else path,
        copy=verb == b"copy",
        simultaneous=moved,
    )


def _with_modes(patch: FilePatch, fields: Fields) -> FilePatch:
    modes = [value.strip() for key, value in fields.items() if key.endswith(b"mode")]
    modes += fields.get(b"index", b"").split()[1:]
    kinds = {mode[:3] for mode in modes}
    if _SUBMODULE in kinds:
        next_step = "Leave the submodule out of the patch, and update it with git."
        raise Malformed("this section changes a submodule", next_step, code="unsupported_patch")
    if len(kinds) > 1 or not all(re.fullmatch(rb"100[0-7]{3}|120000", mode) for mode in modes):
        next_step = "Use 100644 or 100755 for a file, and 120000 for a link."
        raise Malformed("the file modes above are unknown, or mix a file with a link", next_step)
    new_mode = fields.get(b"new mode") or fields.get(b"new file mode")
    executable = bool(int(new_mode, 8) & 0o100) if new_mode and kinds == {_FILE} else None
    return patch._replace(link=kinds == {_LINK}, executable=executable)


def _needs_hunks(patch: FilePatch, fields: Fields) -> bool:
    """Whether the header tells of new content, or of no change at all."""
    old_id, _, new_id = fields.get(b"index", b"").partition(b" ")[0].partition(b"..")
    if patch.source is None:
        return not any(empty.startswith(new_id) for empty in _EMPTY_BLOB_IDS)
    unchanged = patch.source == patch.path and patch.executable is None
    return unchanged or (patch.path is not None and old_id != new_id)


def _checked(patch: FilePatch, hunks: list[Hunk]) -> FilePatch:
    added, deleted = patch.source is None, patch.path is None
    if any((added and hunk.old) or (deleted and hunk.new) for hunk in hunks) or (added and deleted):
        next_step = "Give a new file only + lines, and a deleted file only - lines."
        raise Malformed("the hunks above have lines on the side that is /dev/null", next_step)
    return patch._replace(change=TextChange(hunks)) if hunks or added or deleted else patch
