"""Drives an `AsyncGuard` from plain code, so that one test serves both guards."""

import asyncio
import inspect
import threading

import fsguard


class Blocking:
    def __init__(self, inner, loop):
        self._inner, self._loop = inner, loop

    def _wait(self, awaitable):
        async def wait():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(wait(), self._loop).result(60)

    def _unwrap(self, value):
        if inspect.iscoroutine(value):
            return self._wait(value)
        if inspect.isasyncgen(value):
            return iter(lambda: self._wait(anext(value, None)), None)
        return Blocking(value, self._loop) if hasattr(value, "__aenter__") else value

    def __getattr__(self, name):
        value = getattr(self._inner, name)
        if not inspect.ismethod(value):
            return value
        return lambda *args, **kwargs: self._unwrap(value(*args, **kwargs))

    def __enter__(self):
        return Blocking(self._wait(self._inner.__aenter__()), self._loop)

    def __exit__(self, *error):
        return self._wait(self._inner.__aexit__(*error))


class AsyncGuards:
    """Makes blocking fronts for async guards, which share one event loop."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    def __call__(self, root, approver=None, **options):
        async def approve(request):
            return approver(request)

        guard = fsguard.AsyncGuard(root, approver=approver and approve, **options)
        return Blocking(guard, self._loop)

    def close(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
