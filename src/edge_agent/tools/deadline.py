"""A time limit on somebody else's function."""

import contextvars
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any


class Overdue(BaseException):
    """Not an `Exception`, so that a tool's own retry loop cannot swallow it."""


def call_within(seconds: float, function: Callable[[], Any]) -> Any:
    # An alarm really stops the function, and leaves it in the thread that made its connections.
    if threading.current_thread() is threading.main_thread() and not signal.getitimer(signal.ITIMER_REAL)[0]:
        return _under_alarm(seconds, function)
    return _in_thread(seconds, function)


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
