"""A file that is written bit by bit, and lands whole when it is closed."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from fsguard.errors import GuardError, os_failure
from fsguard.fs.reading import CHUNK_BYTES
from fsguard.receipts import Receipt
from fsguard.staging.spool import Spool
from fsguard.staging.steps import Entry, file_entry
from fsguard.text import printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class Writer(io.BufferedIOBase):
    """Nothing lands if an exception closes it, if a write fails, or if it is never closed."""

    receipt: Receipt | None = None
    """Set by `close`, outside a transaction."""

    def __init__(
        self, name: str, make_spool: Callable[[], Spool], land: Callable[[Entry], Receipt | None]
    ) -> None:
        self.name = name
        self._make_spool = make_spool
        self._land = land
        self._spool: Spool | None = None
        self._buffer = bytearray()
        self._size = 0
        self._handling = sys.exception()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: ReadableBuffer, /) -> int:
        if self.closed:
            raise ValueError("write to closed file")
        view = memoryview(data).cast("B")
        self._size += len(view)
        if isinstance(data, bytes) and len(data) >= CHUNK_BYTES and not self._buffer:
            self._send(data)
            return len(view)
        for start in range(0, len(view), CHUNK_BYTES):
            self._buffer += view[start : start + CHUNK_BYTES]
            if len(self._buffer) >= CHUNK_BYTES:
                self._send(bytes(self._buffer))
        return len(view)

    def _send(self, part: bytes) -> None:
        self._buffer.clear()
        try:
            self._spool = self._spool or self._make_spool()
            self._spool.write(part)
        except (OSError, GuardError) as error:
            self.abort()
            if isinstance(error, GuardError):
                raise
            raise os_failure(error.errno, self.name) from error

    def close(self) -> None:
        # A `finally`, or a wrapper such as io.TextIOWrapper, closes it after a failure too.
        if not self.closed and sys.exception() not in (None, self._handling):
            print(
                f"fsguard: {printable(self.name)} was not written, after an error.", file=sys.stderr
            )
            self.abort()
        self._finish()

    def _finish(self) -> None:
        if self.closed:
            return
        if self._spool is None:
            entry = file_entry(bytes(self._buffer))
        else:
            spool = self._spool
            self._send(bytes(self._buffer))
            entry = Entry("file", spool.finish(), self._size, content=spool)
        self.abort()
        self.receipt = self._land(entry)

    def abort(self) -> None:
        """Close without changing anything."""
        self._spool = None
        self._buffer = bytearray()
        super().close()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self._finish()
        else:
            self.abort()

    def __del__(self) -> None:
        self.abort()
