"""Answering under asyncio. The handler runs in a thread; what it must await runs on the loop."""

from __future__ import annotations

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from fsguard.approval.desk import Desk
from fsguard.policy.calls import Call, Decision


async def answer(desk: Desk, call: Call, ask: Decision) -> Decision:
    """Cancelling this aborts the ask, unless an answer has claimed it already."""
    loop = asyncio.get_running_loop()
    settled = asyncio.Event()
    running: list[Future[Any]] = []
    variables = contextvars.copy_context()

    def invoke(function: Callable[[Any], Any], argument: Any) -> Any:
        result = variables.copy().run(function, argument)
        if not isinstance(result, Awaitable):
            return result
        future = variables.copy().run(asyncio.run_coroutine_threadsafe, _awaited(result), loop)
        running.append(future)
        if claim.wait(0):
            loop.call_soon_threadsafe(future.cancel)
        return future.result()

    def wake() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(settled.set)

    try:
        with desk.opened(desk.request(call, ask), partial(desk.conclude, call, ask)) as opened:
            request, claim = opened
            claim.on_settled = wake
            threading.Thread(target=desk.handle, args=(request, claim, invoke), daemon=True).start()
            if not claim.wait(0):
                await settled.wait()
            return claim.outcome()
    except asyncio.CancelledError:
        desk.referee.meter.release(call, refund=True)
        raise
    finally:
        for future in tuple(running):
            future.cancel()


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result
