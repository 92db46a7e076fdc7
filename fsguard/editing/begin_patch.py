"""Read the `*** Begin Patch` format."""

import re

from fsguard.editing.filepatch import FilePatch
from fsguard.editing.hunks import ADD, BODY_END, PREFIX_EACH_LINE, Hunk, Malformed, read_hunk
from fsguard.editing.lines import LF, excerpt, line_at, to_lf
from fsguard.editing.names import to_path
from fsguard.editing.search import WHITE_SPACE
from fsguard.editing.splice import TextChange

_BEGIN, _END, _END_OF_FILE = b"*** Begin Patch", b"*** End Patch", b"*** End of File"
_ADD, _DELETE, _UPDATE = b"*** Add File: ", b"*** Delete File: ", b"*** Update File: "
_MOVE, _ENVIRONMENT = b"*** Move to: ", b"*** Environment ID: "
_HERE_DOCUMENT = (b"<<EOF", b"<<'EOF'", b'<<"EOF"')
_ADDED_END = re.compile(rb"\n[^+]")
_BLANK_BETWEEN_CHUNKS = re.compile(rb"\n+(?![-+ \n])")
_LINE_NUMBERS = re.compile(rb"@@ -\d+(,\d+)? \+\d+(,\d+)? @@")
_HEADERS = (
    "Start each file with `*** Add File: PATH`, `*** Update File: PATH` or "
    "`*** Delete File: PATH`, and start each line of an added file with +."
)


def is_begin_patch(text: bytes) -> bool:
    first = _trim(text[:4096]).partition(LF)[0]
    return _trim(first) in (_BEGIN, *_HERE_DOCUMENT) and _BEGIN in text[:4096]


def _trim(line: bytes, *, left: bool = True) -> bytes:
    text = line.decode(errors="surrogateescape").rstrip(WHITE_SPACE)
    return (text.lstrip(WHITE_SPACE) if left else text).encode(errors="surrogateescape")


class BeginPatchReader:
    def __init__(self, text: bytes) -> None:
        self._text = to_lf(text if text.endswith(LF) else text + LF)
        self._position = 0

    def read(self) -> list[FilePatch]:
        try:
            return self._read_files()
        except Malformed as problem:
            raise problem.at(self._text, self._position) from None

    def read_section(self, path: str, *, create: bool) -> FilePatch:
        """Read the body of one section, whose header came by another way."""
        try:
            patch = self._read_add(path) if create else self._read_update(path)
            if self._next_header() == _END:
                self._advance()
            if self._next_header():
                next_step = "Start each line with +." if create else PREFIX_EACH_LINE
                raise Malformed(f"{excerpt(self._line())} is not part of this file", next_step)
        except Malformed as problem:
            raise problem.at(self._text, self._position, path) from None
        return patch

    def _line(self) -> bytes:
        return line_at(self._text, self._position)

    def _advance(self) -> None:
        self._position = self._text.index(LF, self._position) + 1

    def _next_header(self) -> bytes:
        """Go to the next line that is not blank, and give it trimmed; empty at the end."""
        while self._position < len(self._text):
            if line := _trim(self._line()):
                return line
            self._advance()
        return b""

    def _expect(self, line: bytes, next_step: str) -> None:
        if self._next_header() != line:
            raise Malformed(f"expected `{line.decode()}`", next_step)
        self._advance()

    def _read_files(self) -> list[FilePatch]:
        wrapped = self._next_header() in _HERE_DOCUMENT
        if wrapped:
            self._advance()
        self._expect(_BEGIN, "Make it the first line.")
        if self._next_header().startswith(_ENVIRONMENT):
            self._advance()
        patches = []
        while (header := self._next_header()) not in (_END, b""):
            patches.append(self._read_file(header))
        self._expect(_END, "The patch may have been cut off. Send all of it, with that last line.")
        if wrapped:
            self._expect(b"EOF", "Close the here-document.")
        if self._next_header():
            raise Malformed("text follows `*** End Patch`", "Put every file before that line.")
        return patches

    def _read_file(self, header: bytes) -> FilePatch:
        if not header.startswith((_ADD, _DELETE, _UPDATE)):
            raise Malformed(f"{excerpt(self._line())} is not a file's header", _HEADERS)
        path = to_path(header.partition(b": ")[2])
        self._advance()
        if header.startswith(_DELETE):
            return FilePatch(path, None, overwrite=True)
        return self._read_add(path) if header.startswith(_ADD) else self._read_update(path)

    def _take_until(self, end: re.Pattern[bytes]) -> bytes:
        start = self._position
        found = end.search(self._text, start)
        self._position = found.start() + 1 if found else len(self._text)
        return self._text[start : self._position]

    def _read_add(self, path: str) -> FilePatch:
        has_lines = self._text.startswith(ADD, self._position)
        hunks = [read_hunk(self._take_until(_ADDED_END))] if has_lines else []
        return FilePatch(None, path, TextChange(hunks, loose=True), overwrite=True)

    def _read_update(self, path: str) -> FilePatch:
        target = path
        if (line := _trim(self._line(), left=False)).startswith(_MOVE):
            target = to_path(line.removeprefix(_MOVE))
            self._advance()
        hunks = []
        while hunk := self._read_chunk():
            hunks.append(hunk)
        line = _trim(self._line(), left=False)
        if line and not line.startswith((_ADD, _DELETE, _UPDATE, _END)):
            raise Malformed(f"{excerpt(line)} is not a line of a hunk", PREFIX_EACH_LINE)
        if not hunks:
            next_step = "Give at least one hunk; for a move alone, one line of context will do."
            raise Malformed("the update above has no hunk", next_step)
        return FilePatch(path, target, TextChange(hunks, loose=True), overwrite=target != path)

    def _read_chunk(self) -> Hunk | None:
        if blank := _BLANK_BETWEEN_CHUNKS.match(self._text, self._position):
            self._position = blank.end()
        start = self._position
        anchors = []
        while (line := _trim(self._line(), left=False)) == b"@@" or line.startswith(b"@@ "):
            if line[3:] and not _LINE_NUMBERS.match(line):
                anchors.append(line[3:] + LF)
            self._advance()
        if not self._text.startswith((b" ", b"-", b"+", LF), self._position):
            if self._position > start:
                raise Malformed("the hunk above is empty", PREFIX_EACH_LINE)
            return None
        hunk = read_hunk(self._take_until(BODY_END))._replace(anchors=tuple(anchors))
        if _trim(self._line(), left=False) == _END_OF_FILE:
            self._advance()
            return hunk._replace(at_end=True)
        return hunk
