"""A file that is written bit by bit, and lands whole when it is closed."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from hashlib import sha256
from typing import TYPE_CHECKING

from fsguard.errors import GuardError, os_failure
from fsguard.fs.reading import CHUNK_BYTES
from fsguard.receipts import Receipt
from fsguard.staging.spool import Spool
from fsguard.staging.steps import Entry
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
        self._digest = sha256()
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
        self._digest.update(view)
        self._size += len(view)
        if len(self._buffer) + len(view) < CHUNK_BYTES:
            self._buffer += view
        else:
            self._send(view)
        return len(view)

    def _send(self, more: bytes | memoryview) -> None:
        try:
            self._spool = self._spool or self._make_spool()
            for part in (bytes(self._buffer), more):
                self._spool.write(part)
            self._buffer.clear()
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
        if self._spool is not None:
            self._send(b"")
        content = self._spool or bytes(self._buffer)
        self.abort()
        self.receipt = self._land(
            Entry("file", self._digest.hexdigest(), self._size, content=content)
        )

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
