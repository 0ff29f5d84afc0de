"""Runs a parser in a child process, where a limit on time or memory can really stop it."""

import atexit
import importlib
import json
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..common.keys import child_environment
from ..errors import ToolError

MAX_MEMORY_MB = 700
_IDLE_SECONDS = 3  # long enough for the next file of a search, short enough to give the memory back to the model
_POLL_SECONDS = 0.02
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class OverLimit(ToolError):
    """The message is the limit, such as "more than 30 seconds"."""


class _Child:
    def __init__(self) -> None:
        # Isolated, and without the current folder: a workspace's `json.py` must not be imported.
        command = [sys.executable, "-I", "-c", _START, *filter(os.path.isabs, sys.path)]
        environment = child_environment() | {"OPENBLAS_NUM_THREADS": "1"}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd="/", env=environment
        )
        self.retirement: threading.Timer | None = None

    def ask(self, request: list[Any], seconds: float) -> Any:
        import psutil

        assert self.process.stdin and self.process.stdout
        deadline = time.monotonic() + seconds
        answered = select.poll()
        answered.register(self.process.stdout, select.POLLIN)
        with suppress(BrokenPipeError, psutil.Error):
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
            while not answered.poll(_POLL_SECONDS * 1000):
                if time.monotonic() > deadline:
                    raise OverLimit(f"more than {seconds:g} seconds")
                if psutil.Process(self.process.pid).memory_info().rss > MAX_MEMORY_MB * 1_000_000:
                    raise OverLimit(f"more than {MAX_MEMORY_MB} MB of memory")
        reply = self.process.stdout.readline()
        if not reply.endswith(b"\n"):
            raise ToolError("the file's reader crashed. The file may be damaged, or the machine out of memory.")
        return json.loads(reply)

    def end(self) -> None:
        self.process.kill()
        self.process.communicate()


_idle: list[_Child] = []
os.register_at_fork(after_in_child=_idle.clear)


def call_apart(function: Callable[..., Any], *arguments: Any, seconds: float) -> Any:
    """The result of a module's function. Arguments and result travel as JSON, and a failure as `ToolError`."""
    try:
        child = _idle.pop()
    except IndexError:
        child = _Child()
    if child.retirement:
        child.retirement.cancel()
    if child.process.poll() is not None:  # Ctrl-C reaches idle children too
        child.end()
        child = _Child()
    try:
        failure, result = child.ask([function.__module__, function.__name__, arguments, seconds], seconds)
    except BaseException:
        child.end()
        raise
    child.retirement = threading.Timer(_IDLE_SECONDS, _retire, [child])
    child.retirement.daemon = True
    child.retirement.start()
    _idle.append(child)
    if failure:
        raise ToolError(failure)
    return result


def _retire(child: _Child) -> None:
    with suppress(ValueError):  # it is at work again
        _idle.remove(child)
        child.end()


@atexit.register
def _retire_all() -> None:
    for child in _idle.copy():
        _retire(child)


def serve() -> None:
    """The child's side."""
    import signal

    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints is no reply
    for request in sys.stdin:
        module, name, arguments, seconds = json.loads(request)
        signal.alarm(int(seconds) + 5)  # ends us if the parent was killed and cannot
        try:
            reply = [None, getattr(importlib.import_module(module), name)(*arguments)]
        except Exception as error:
            reply = [str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}", None]
        signal.alarm(0)
        print(json.dumps(reply), file=replies, flush=True)
