"""Read a patch in any supported format."""

from fsguard.editing.begin_patch import BeginPatchReader, is_begin_patch
from fsguard.editing.encoding import BOM, decode, encode_as, find_bom
from fsguard.editing.filepatch import FilePatch
from fsguard.editing.limits import check_size
from fsguard.editing.lines import CRLF, LF, to_lf
from fsguard.editing.unified import UnifiedReader
from fsguard.errors import EditError

__all__ = ["FilePatch", "parse_patch", "parse_section"]


def parse_patch(text: str | bytes) -> list[FilePatch]:
    """The files of a unified diff, a git diff or a `*** Begin Patch` patch, in order."""
    data = _as_written(text)
    patches = BeginPatchReader(data).read() if is_begin_patch(data) else UnifiedReader(data).read()
    if not patches:
        raise EditError(
            "The text holds no patch for any file.",
            code="bad_patch",
            next_step="Send a unified diff (`--- a/PATH`, `+++ b/PATH`, then @@ hunks), "
            "a git diff or a `*** Begin Patch` patch, not indented.",
        )
    return patches


def parse_section(path: str, body: str | bytes, *, create: bool) -> FilePatch:
    """One `*** Add File` or `*** Update File` section that comes without its header."""
    return BeginPatchReader(_as_written(body)).read_section(path, create=create)


def _as_written(text: str | bytes) -> bytes:
    """Take off what saving the patch put on: a byte order mark, UTF-16, CRLF on every line."""
    check_size(len(text), "the patch")
    if isinstance(text, str):
        text = encode_as(text.removeprefix(BOM), "utf-8", "The patch", "surrogateescape")
        check_size(len(text), "the patch")
    else:
        bom, codec = find_bom(text)
        is_wide = codec not in (None, "utf-8")
        text = decode(text, path="The patch").encode() if is_wide else text[len(bom) :]
    if LF not in text and b"\r" in text.rstrip():
        message = "The patch's lines end in a lone CR."
        raise EditError(message, code="bad_patch", next_step="End them with LF or CRLF.")
    return to_lf(text) if b"\r" in text and text.count(CRLF) == text.count(LF) else text
