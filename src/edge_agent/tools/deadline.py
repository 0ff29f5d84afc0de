"""A time limit on somebody else's function."""

import contextvars
import inspect
import signal
import threading
from collections.abc import Callable
from typing import Any


class Overdue(BaseException):
    """Not an `Exception`, so that a tool's own retry loop cannot swallow it."""


def call_within(seconds: float, function: Callable[[], Any]) -> Any:
    """The function's result, awaited if need be. Raises `Overdue`."""
    # An alarm really stops the function, and leaves it in the thread that made its connections.
    if threading.current_thread() is threading.main_thread() and not signal.getitimer(signal.ITIMER_REAL)[0]:
        result = _under_alarm(seconds, function)
    else:
        result = _in_thread(seconds, function)
    if inspect.iscoroutine(result):
        from .awaiting import await_within

        if not (outcome := await_within(seconds, result)):
            raise Overdue
        return outcome.result()
    return result


def _under_alarm(seconds: float, function: Callable[[], Any]) -> Any:
    def ring(*_: object) -> None:
        raise Overdue

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return function()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _in_thread(seconds: float, function: Callable[[], Any]) -> Any:
    from concurrent.futures import Future, wait

    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    if not wait([outcome], seconds).done:
        raise Overdue
    return outcome.result()
