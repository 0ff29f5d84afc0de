"""One run as server-sent events. The loop is synchronous, so each run has a thread."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from typing import Any

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.types import Receive, Scope, Send

from ..events import Error, Start, Step, to_dict
from .admission import Admitted
from .bodies import Refused
from .plain_steps import PlainSteps
from .responses import refusal, to_json
from .running import Running

KEEP_ALIVE_SECONDS = 5
RETRY_AFTER_SECONDS = 5
_DEAF_CLIENT_SECONDS = 60
_DONE = b"data: [DONE]\n\n"


class Worker:
    """What the runs of one process share."""

    def __init__(self, max_runs: int, keeper: str) -> None:
        self.places = threading.Semaphore(max_runs)
        self.keeper = keeper
        self._turnstile = asyncio.Lock()

    async def turn(self) -> None:
        """Lets one run go on in each round of the event loop, which hundreds of busy threads would starve."""
        async with self._turnstile:
            await asyncio.sleep(0)


class RunStream(EventSourceResponse):
    """The run holds one of the worker's places until its thread ends, which it does soon after the client leaves."""

    def __init__(self, admitted: Admitted, worker: Worker) -> None:
        super().__init__(self._chunks(), sep="\n", ping=KEEP_ALIVE_SECONDS, send_timeout=_DEAF_CLIENT_SECONDS)
        # Or a browser that stops the run reads on for some seconds, in the hope of using the connection again.
        self.headers["Connection"] = "close"
        self._admitted, self._worker = admitted, worker
        self._loop = asyncio.get_running_loop()
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._stopped = threading.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._worker.places.acquire(blocking=False):
            detail = "The server has as many runs as --max-runs allows. Try again shortly."
            busy = Refused(429, detail, headers={"Retry-After": str(RETRY_AFTER_SECONDS)})
            await refusal(busy)(scope, receive, send)
            return
        try:
            await self._worker.turn()
            threading.Thread(target=self._work, daemon=True).start()
        except BaseException:
            self._worker.places.release()
            raise
        try:
            with suppress(TimeoutError):
                await super().__call__(scope, receive, send)
        finally:
            self._stopped.set()

    async def _chunks(self) -> AsyncIterator[bytes]:
        ready = [b""]
        while ready[-1] is not _DONE:
            ready = [await self._outbox.get()]
            ready += [self._outbox.get_nowait() for _ in range(self._outbox.qsize())]
            yield b"".join(ready)

    def _work(self) -> None:
        running = Running(self._admitted, self._worker.keeper, self._stopped, self._send, self._notify)
        as_steps = PlainSteps() if self._admitted.looks_as_steps else None
        try:
            with closing(running.events()) as events:
                for event in events:
                    self._send(*(as_steps(event) if as_steps else [to_dict(event)]))
                    if isinstance(event, Start | Step) and not self._stopped.is_set():
                        asyncio.run_coroutine_threadsafe(self._worker.turn(), self._loop).result()
                    if self._stopped.is_set():
                        break
        except CancelledError:
            pass  # the server is shutting down
        except Exception:
            logging.getLogger("uvicorn.error").exception("A run failed")
            self._send(to_dict(Error(message="The run met a fault in the server. Its log has the details.")))
        finally:
            self._worker.places.release()
            self._post(_DONE)

    def _post(self, chunk: bytes) -> None:
        with suppress(RuntimeError):  # the server has shut down
            self._loop.call_soon_threadsafe(self._outbox.put_nowait, chunk)

    def _send(self, *events: dict[str, Any]) -> None:
        self._post("".join(f"data: {to_json(event)}\n\n" for event in events).encode())

    def _notify(self, line: str) -> None:
        # A comment, so that the first event is still `start`.
        self._post(ServerSentEvent(comment=line.encode(errors="replace").decode(), sep="\n").encode())
