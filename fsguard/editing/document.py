"""A file's content in the one form that edits work on, and the way back."""

import codecs

from fsguard.editing.encoding import (
    NAME_THE_ENCODING,
    codec_name,
    decode_as,
    encode_as,
    find_bom,
    is_utf8,
)
from fsguard.editing.limits import check_size
from fsguard.errors import EditError


class Document:
    """`body` is the content without its byte order mark.

    A file known to be in another encoding is converted to UTF-8. Any other file is left as it
    is, valid or not, so that an ASCII edit needs no knowledge of its encoding.
    """

    def __init__(self, data: bytes, path: str, encoding: str | None) -> None:
        check_size(len(data), "the file", path)
        named = codec_name(encoding, path).removesuffix("-sig")
        self.path = path
        self.bom, marked = find_bom(data)
        self.codec = marked or named
        self._assumed = not marked and encoding is None
        # Both handlers carry what is not valid in the file through the edit unchanged.
        self._errors = "surrogatepass" if self.codec.startswith("utf") else "surrogateescape"
        self.body = data[len(self.bom) :]
        if self.body and self.codec != "utf-8":
            self.body = self._convert(self.body)

    def _convert(self, data: bytes) -> bytes:
        text = decode_as(data, self.codec, self.path, self._errors)
        if not self.bom and encode_as(text, self.codec, self.path, self._errors) != data:
            raise EditError(
                f"{self.path}: saving it as {self.codec} would change bytes outside the edit.",
                code="undecodable",
                path=self.path,
                next_step='Give encoding= the exact name, such as "utf-16-le", or edit bytes.',
            )
        return text.encode("utf-8", "surrogatepass")

    def check_can_hold(self, text: bytes) -> None:
        """Refuse to put UTF-8 into a file that is in some other, unknown encoding."""
        if self._assumed and not text.isascii() and is_utf8(text) and not is_utf8(self.body):
            raise EditError(
                f"{self.path}: the file is not UTF-8, and the edit holds non-ASCII text.",
                code="encoding_required",
                path=self.path,
                next_step=NAME_THE_ENCODING,
            )

    def save(self, body: bytes) -> bytes:
        """The file's bytes for an edited `body`."""
        if self.bom and not self.body.startswith(codecs.BOM_UTF8):
            body = body.removeprefix(codecs.BOM_UTF8)
        if self.codec != "utf-8":
            text = decode_as(body, "utf-8", self.path, "surrogatepass")
            body = encode_as(text, self.codec, self.path, self._errors)
        return self.bom + body
