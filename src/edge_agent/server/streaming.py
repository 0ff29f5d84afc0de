"""One run as server-sent events. The loop is synchronous, so each run has a thread."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import closing, suppress
from pathlib import Path

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.types import Receive, Scope, Send

from ..assembly import backend_entry, build_agent, build_backend, logged_run
from ..backends import Backend, connect
from ..errors import EdgeAgentError
from ..events import Error, Event, to_dict
from ..keys import redact
from ..settings import Settings
from .bodies import Refused
from .responses import refusal, to_json
from .shared_engine import wait_for_engine

KEEP_ALIVE_SECONDS = 5
RETRY_AFTER_SECONDS = 5
_DEAF_CLIENT_SECONDS = 60
_DONE = b"data: [DONE]\n\n"


class RunStream(EventSourceResponse):
    """The run holds one of `places` until its thread ends, which it does soon after the client leaves."""

    def __init__(self, settings: Settings, root: Path, task: str, places: threading.Semaphore, keeper: str) -> None:
        super().__init__(self._chunks(), sep="\n", ping=KEEP_ALIVE_SECONDS, send_timeout=_DEAF_CLIENT_SECONDS)
        self._settings, self._root, self._task, self._places, self._keeper = settings, root, task, places, keeper
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._stopped = threading.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._places.acquire(blocking=False):
            detail = "The server has as many runs as --max-runs allows. Try again shortly."
            busy = Refused(429, detail, headers={"Retry-After": str(RETRY_AFTER_SECONDS)})
            return await refusal(busy)(scope, receive, send)
        loop = asyncio.get_running_loop()

        def post(chunk: bytes) -> None:
            with suppress(RuntimeError):  # the server has shut down
                loop.call_soon_threadsafe(self._outbox.put_nowait, chunk)

        threading.Thread(target=self._work, args=(post,), daemon=True).start()
        try:
            with suppress(TimeoutError):
                await super().__call__(scope, receive, send)
        finally:
            self._stopped.set()
        return None

    async def _chunks(self) -> AsyncIterator[bytes]:
        ready = [b""]
        while ready[-1] is not _DONE:
            ready = [await self._outbox.get()]
            ready += [self._outbox.get_nowait() for _ in range(self._outbox.qsize())]
            yield b"".join(ready)

    def _work(self, post: Callable[[bytes], None]) -> None:
        def notify(line: str) -> None:
            # A comment, so that the first event is still `start`.
            post(ServerSentEvent(comment=line.encode(errors="replace").decode(), sep="\n").encode())

        try:
            with closing(self._connect(notify)) as backend:
                agent = build_agent(self._settings, backend, self._root)
                with closing(logged_run(self._settings, agent, self._task)) as events:
                    for event in events:
                        if self._stopped.is_set():
                            break
                        post(_line(event))
        except (EdgeAgentError, OSError) as error:
            post(_line(Error(message=redact(str(error), self._settings.api_key))))
        except Exception:
            logging.getLogger("uvicorn.error").exception("A run failed")
            post(_line(Error(message="The run met a fault in the server. Its log has the details.")))
        finally:
            self._places.release()
            post(_DONE)

    def _connect(self, notify: Callable[[str], None]) -> Backend:
        if backend_entry(self._settings).kind != "embedded":
            return build_backend(self._settings, notify)
        engine = wait_for_engine(self._keeper, notify, self._stopped)
        temperature = self._settings.temperature
        backend = connect(
            "llama", base_url=engine.base_url, model=engine.model, api_key=engine.api_key, temperature=temperature
        )
        backend.kind = "embedded"
        return backend


def _line(event: Event) -> bytes:
    return f"data: {to_json(to_dict(event))}\n\n".encode()
