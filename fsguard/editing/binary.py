"""The `GIT binary patch` format: deflated content or a delta, in base 85."""

import base64
import hashlib
import re
import zlib
from typing import NamedTuple

from fsguard.editing.hunks import Malformed
from fsguard.editing.limits import check_size
from fsguard.errors import EditError

_HEAD = re.compile(rb"(literal|delta) (\d{1,18})\n")
_LINE_SIZES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_HASHES = {40: "sha1", 64: "sha256"}
MAKE_AGAIN = "Make the patch again with `git diff --binary`, or write the file directly."


class BinaryChange(NamedTuple):
    is_delta: bool
    size: int
    deflated: bytes
    old_id: str
    new_id: str

    def apply(self, data: bytes, path: str, encoding: str | None) -> bytes:
        check_size(len(data), "the file", path)
        check_size(self.size, "the binary patch", path)
        if not _is_blob(data, self.old_id):
            raise EditError(
                f"{path}: the file is not the one that the binary patch was made from.",
                code="hunk_mismatch",
                path=path,
                next_step=MAKE_AGAIN,
            )
        try:
            result = zlib.decompressobj().decompress(self.deflated, self.size + 1)
            if self.is_delta:
                result = _apply_delta(data, result, path)
            if _is_blob(result, self.new_id):
                return result
        except (zlib.error, IndexError, ValueError):
            pass
        message = f"{path}: the binary patch is corrupt."
        raise EditError(message, code="bad_patch", path=path, next_step=MAKE_AGAIN)


def read_binary(text: bytes, position: int, old_id: str, new_id: str) -> tuple[BinaryChange, int]:
    """The change that follows a `GIT binary patch` line, and where it ends."""
    head = _HEAD.match(text, position)
    if not head or len(old_id) not in _HASHES or len(new_id) not in _HASHES:
        raise Malformed("a binary patch needs a full index line and its data", MAKE_AGAIN)
    end = _block_end(text, head)
    try:
        deflated = b"".join(
            base64.b85decode(line[1:])[: _LINE_SIZES.index(line[0]) + 1]
            for line in text[head.end() : end].split()
        )
    except ValueError:
        raise Malformed("the binary data is corrupt", MAKE_AGAIN) from None
    if reverse := _HEAD.match(text, end):
        end = _block_end(text, reverse)
    return BinaryChange(head[1] == b"delta", int(head[2]), deflated, old_id, new_id), end


def _block_end(text: bytes, head: re.Match[bytes]) -> int:
    blank = text.find(b"\n\n", head.end() - 1)
    return len(text) if blank < 0 else blank + 2


def _is_blob(data: bytes, blob_id: str) -> bool:
    if not blob_id.strip("0"):
        return not data
    digest = hashlib.new(_HASHES[len(blob_id)], b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest() == blob_id


def _apply_delta(base: bytes, delta: bytes, path: str) -> bytes:
    _, at = _read_size(delta, 0)
    size, at = _read_size(delta, at)
    check_size(size, "the result", path)
    result = bytearray()
    while at < len(delta):
        command = delta[at]
        at += 1
        if command & 0x80:
            # Seven flags say which bytes follow, of a 4-byte offset and a 3-byte length.
            fields = 0
            for index in range(7):
                if command >> index & 1:
                    fields |= delta[at] << 8 * index
                    at += 1
            offset = fields & 0xFFFFFFFF
            piece = base[offset : offset + (fields >> 32 or 0x10000)]
        else:
            piece = delta[at : at + command]
            at += command
        if not piece or len(result) + len(piece) > size:
            raise ValueError("an instruction is empty, or passes the stated size")
        result += piece
    return bytes(result)


def _read_size(delta: bytes, at: int) -> tuple[int, int]:
    size = 0
    for index in range(10):
        size |= (delta[at + index] & 0x7F) << 7 * index
        if delta[at + index] < 0x80:
            return size, at + index + 1
    raise ValueError("a size does not end")
