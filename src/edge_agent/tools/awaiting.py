"""Async tools share one event loop, since what they keep between calls, such as an HTTP client, belongs to it."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from contextvars import ContextVar
from typing import Any

_CANCEL_SECONDS = 0.5
# A tool may run an agent of its own, and wait for it. That agent's tools need another loop.
_depth = ContextVar("depth", default=0)
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_lock = threading.Lock()


def await_within(seconds: float, coroutine: Coroutine[Any, Any, Any]) -> "Future[Any] | None":
    """The coroutine's outcome, or None if it was cancelled for taking too long."""
    depth = _depth.get()
    outcome: Future[Any] = Future()

    async def work() -> None:
        _depth.set(depth + 1)
        try:
            outcome.set_result(await coroutine)
        except asyncio.CancelledError:
            outcome.set_exception(RuntimeError("the tool was cancelled"))
        except BaseException as error:  # `SystemExit` would stop the loop
            outcome.set_exception(error)

    loop = _loop(depth)
    running = asyncio.run_coroutine_threadsafe(work(), loop)
    try:
        return outcome if wait([outcome], seconds).done else None
    finally:
        if not outcome.done() and running.cancel() and not wait([outcome], _CANCEL_SECONDS).done:
            with _lock:  # the tool blocks this loop, so later calls get a new one
                if _loops.get(depth) is loop:
                    del _loops[depth]


def _loop(depth: int) -> asyncio.AbstractEventLoop:
    with _lock:
        if depth not in _loops:
            _loops[depth] = asyncio.new_event_loop()
            threading.Thread(target=_loops[depth].run_forever, name="async tools", daemon=True).start()
        return _loops[depth]
