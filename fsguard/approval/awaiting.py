"""Answering under asyncio. A plain handler runs in a thread, and what it awaits on the loop."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import operator
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from fsguard.approval.context import NOBODY, Claim, failure
from fsguard.approval.desk import Desk
from fsguard.approval.request import Request
from fsguard.policy.calls import Call, Decision


async def answer(desk: Desk, call: Call, ask: Decision) -> Decision:
    """Cancelling this aborts the ask, unless an answer has claimed it already."""
    loop = asyncio.get_running_loop()
    settled = asyncio.Event()
    running: list[Future[Any] | asyncio.Task[None]] = []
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
            if inspect.iscoroutinefunction(desk.handler):
                running.append(loop.create_task(_handle_on_loop(desk, request, claim)))
            else:
                arguments = (request, claim, invoke)
                threading.Thread(target=desk.handle, args=arguments, daemon=True).start()
            if not claim.wait(0):
                await settled.wait()
            return claim.outcome()
    except asyncio.CancelledError:
        desk.referee.meter.release(call, refund=True)
        raise
    finally:
        for future in tuple(running):
            future.cancel()


async def _handle_on_loop(desk: Desk, request: Request, claim: Claim) -> None:
    try:
        await _awaited(desk.handler(desk.context(request, claim, operator.call)))
    except Exception as error:
        claim.settle(failure("handler", error))
    finally:
        claim.settle(NOBODY)


async def _awaited(result: Any) -> Any:
    return await result
