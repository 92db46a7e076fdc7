"""`AsyncGuard`: `Guard` for asyncio."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, BinaryIO, Concatenate, Generic, ParamSpec, TypeVar

from fsguard.api.bridge import Bridge
from fsguard.api.operations import Operations
from fsguard.api.transaction import Transaction
from fsguard.fs.paths import StrPath
from fsguard.guard import Guard
from fsguard.receipts import Receipt

if TYPE_CHECKING:
    from fsguard.api.running import RunResult

P = ParamSpec("P")
T = TypeVar("T")
Inner = TypeVar("Inner")


class _Wrapper(Generic[Inner]):
    def __init__(self, inner: Inner, bridge: Bridge) -> None:
        self._inner = inner
        self._bridge = bridge

    async def _run(self, work: Callable[[], T]) -> T:
        return await self._bridge.run(work)


def _awaitable(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[_Wrapper[Any], P], Coroutine[Any, Any, T]]:
    """The asyncio twin of a method, with its signature and its docstring."""

    @wraps(method)
    async def twin(self: _Wrapper[Any], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(partial(method, self._inner, *args, **kwargs))

    return twin


class AsyncStream(_Wrapper[BinaryIO]):
    """What `open` gives."""

    @property
    def receipt(self) -> Receipt | None:
        return getattr(self._inner, "receipt", None)

    async def read(self, size: int = -1) -> bytes:
        return await self._run(partial(self._inner.read, size))

    async def write(self, data: bytes) -> int:
        return await self._run(partial(self._inner.write, data))


class _AsyncOperations(_Wrapper[Inner]):
    read_bytes = _awaitable(Guard.read_bytes)
    read_text = _awaitable(Guard.read_text)
    stat = _awaitable(Guard.stat)
    listdir = _awaitable(Guard.listdir)
    scandir = _awaitable(Guard.scandir)
    resolve = _awaitable(Guard.resolve)

    @property
    def _operations(self) -> Any:
        return self._inner

    async def walk(self, path: StrPath = ".") -> AsyncIterator[tuple[str, list[str], list[str]]]:
        """Like `Guard.walk`, for `async for`."""
        steps = self._operations.walk(path)
        while (step := await self._run(lambda: next(steps, None))) is not None:
            yield step

    @asynccontextmanager
    async def open(
        self, path: StrPath, mode: str = "rb", *, expect: str | None = None
    ) -> AsyncIterator[AsyncStream]:
        """Like `Guard.open`, for `async with`."""
        stream = await self._run(partial(self._operations.open, path, mode, expect=expect))
        with stream:
            yield AsyncStream(stream, self._bridge)
            await self._run(stream.close)

    @asynccontextmanager
    async def peek(self, path: StrPath) -> AsyncIterator[AsyncStream]:
        """Like `Guard.peek`, for `async with`."""
        with await self._run(partial(self._operations.peek, path)) as stream:
            yield AsyncStream(stream, self._bridge)


class AsyncTransaction(_AsyncOperations[Transaction]):
    """Like `Transaction`, for `async with`. Calls from several tasks take turns."""

    write = _awaitable(Operations[None].write)
    edit = _awaitable(Operations[None].edit)
    apply_patch = _awaitable(Operations[None].apply_patch)
    move = _awaitable(Operations[None].move)
    remove = _awaitable(Operations[None].remove)
    mkdir = _awaitable(Operations[None].mkdir)
    symlink = _awaitable(Operations[None].symlink)
    chmod = _awaitable(Operations[None].chmod)
    diff = _awaitable(Transaction.diff)

    def __init__(self, inner: Transaction, bridge: Bridge) -> None:
        super().__init__(inner, bridge)
        self._turn = asyncio.Lock()

    @property
    def receipt(self) -> Receipt:
        return self._inner.receipt

    async def _run(self, work: Callable[[], T]) -> T:
        async with self._turn:
            return await super()._run(work)

    async def __aenter__(self) -> AsyncTransaction:
        await self._run(self._inner.__enter__)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._run(partial(self._inner.__exit__, kind))


class AsyncGuard(_AsyncOperations[Guard]):
    """Takes `Guard`'s options, with an approver that may be async.

    A cancelled call has, by the time it raises, made no change or one that `history()` shows.
    """

    write = _awaitable(Guard.write)
    edit = _awaitable(Guard.edit)
    apply_patch = _awaitable(Guard.apply_patch)
    move = _awaitable(Guard.move)
    remove = _awaitable(Guard.remove)
    mkdir = _awaitable(Guard.mkdir)
    symlink = _awaitable(Guard.symlink)
    chmod = _awaitable(Guard.chmod)
    explain = _awaitable(Guard.explain)
    history = _awaitable(Guard.history)
    diff = _awaitable(Guard.diff)
    undo = _awaitable(Guard.undo)
    redo = _awaitable(Guard.redo)
    retry = _awaitable(Guard.retry)
    land = _awaitable(Guard.land)
    recover = _awaitable(Guard.recover)
    gc = _awaitable(Guard.gc)
    purge = _awaitable(Guard.purge)

    def __init__(self, root: StrPath, **options: Any) -> None:
        guard = Guard(root, **options)
        super().__init__(guard, Bridge(guard.gate))
        self.gate = guard.gate
        self.root = guard.root

    def transaction(self, action: str = "transaction") -> AsyncTransaction:
        return AsyncTransaction(self._inner.transaction(action), self._bridge)

    async def run(self, argv: Sequence[str], **options: Any) -> RunResult:
        """Like `Guard.run`. Cancelling it kills the command, and discards what that has staged."""
        cancel = threading.Event()
        work = partial(self._inner.run, argv, **options, cancel=cancel)
        running = asyncio.ensure_future(self._run(work))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            cancel.set()
            running.cancel()
            await running
            raise

    async def close(self) -> None:
        self._bridge.close()
        await asyncio.to_thread(self._inner.close)

    async def __aenter__(self) -> AsyncGuard:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
