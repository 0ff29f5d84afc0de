"""What all back ends behind HTTP share: retries, refused parameters and signs of life."""

import random
import re
import time
from abc import abstractmethod
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, ClassVar

from ..common.messages import Reply, Request
from ..errors import BackendError
from .base import Backend, Capabilities, Delta, Waiting
from .draft import MALFORMED, Draft
from .failures import BrokenReply, Refusal, Unreachable
from .wire import TICK_SECONDS, Json, Server

RETRIES = 2
FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 120
LOADING_SECONDS = 600
_TICKS_FOR_COUNTS = 8
_QUIET_SECONDS = 0.7  # with a tick on top, just under a second


def _silent(_line: str) -> None:
    pass


@dataclass(frozen=True)
class Options:
    model: str | None = None
    temperature: float = 0
    window: int | None = None
    notify: Callable[[str], None] = _silent


def metadata(server: Server, url: str, options: Options, body: Json | None = None) -> Json:
    """What a server says of itself, once its model is loaded. Empty if it will not say."""
    deadline = None
    while True:
        try:
            return server.ask(url, body)
        except Unreachable:
            raise
        except BackendError as error:
            if not (isinstance(error, Refusal) and error.loading):
                return {}
            deadline = _loading(server, options, deadline)
            time.sleep(TICK_SECONDS)


def dig(data: Any, *path: str, of: type) -> Any:
    """The value at `path` if it is of that type, else None: metadata can be anything."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, of) else None


def _loading(server: Server, options: Options, deadline: float | None) -> float:
    if deadline is None:
        options.notify(f"Waiting for {server.root} to load its model")
        return time.monotonic() + LOADING_SECONDS
    if time.monotonic() > deadline:
        raise BackendError(f"{server.root} is still loading its model after {LOADING_SECONDS} seconds. See its log.")
    return deadline


class Remote(Backend):
    # Fields that we can do without, each with the word by which a refusal points at it.
    optional: ClassVar[dict[str, str]] = {}

    def __init__(self, server: Server, options: Options, model: str, capabilities: Capabilities) -> None:
        self.model = model
        self._server = server
        self._options = options
        self._capabilities = capabilities
        self._refused: frozenset[str] = frozenset()

    @property
    def capabilities(self) -> Capabilities:
        return self._capabilities

    @abstractmethod
    def _prepare(self, request: Request) -> tuple[str, Json]:
        """The URL and the body."""

    @abstractmethod
    def _read(self, event: Json, draft: Draft) -> None: ...

    def _relax(self, body: Json, field: str) -> None:
        """Rewrites the body for a server that refuses this field."""
        del body[field]

    def stream(self, request: Request) -> Generator[Waiting | Delta | Reply, None, None]:
        if request.tools and self.capabilities.native_tools is False:
            raise BackendError(
                f"The chat template of {self.model} has no tools, so native tool calls cannot work. "
                "Use --protocol text, or another model."
            )
        retries, deadline = 0, None
        while True:
            draft, refused = Draft(request.stop, request.prefill), self._refused
            body: Json = {}
            try:
                url, body = self._prepare(request)
                for field in sorted(refused & body.keys()):
                    self._relax(body, field)
                yield from self._attempt(url, body, draft)
                break
            except (Refusal, BrokenReply, Unreachable) as error:
                if draft.shown:
                    raise
                pause: float = FIRST_RETRY_SECONDS * 2**retries * random.uniform(0.75, 1)
                if isinstance(error, Refusal):
                    if field_name := self._blamed(error, body.keys() - refused):
                        self._refused |= {field_name}
                        continue
                    if error.loading:
                        deadline = _loading(self._server, self._options, deadline)
                        yield from _pause(2 * TICK_SECONDS)
                        continue
                    pause = pause if error.retry_after is None else error.retry_after
                    if not error.passing or pause > LONGEST_RETRY_SECONDS:
                        raise
                if (retries := retries + 1) > RETRIES:
                    raise
            yield from _pause(pause)
        reply = draft.reply()
        yield from draft.take()
        yield reply

    def _blamed(self, error: Refusal, fields: set[str]) -> str | None:
        if error.status in (400, 422):
            for field, word in self.optional.items():
                if field in fields and re.search(rf"\b{word}\b", error.complaint, re.IGNORECASE):
                    return field
        return None

    def _attempt(self, url: str, body: Json, draft: Draft) -> Generator[Waiting | Delta, None, None]:
        told, told_at = draft.progress, time.monotonic()
        ticks_after_finish = 0
        try:
            with closing(self._server.events(url, body)) as events:
                for event in events:
                    try:
                        if event is not None:
                            self._read(event, draft)
                    except MALFORMED:
                        raise BrokenReply(f"{self._server.root} sent JSON that is not a model's reply.") from None
                    if deltas := draft.take():
                        yield from deltas
                        told_at = time.monotonic()
                    elif draft.progress != told or time.monotonic() - told_at >= _QUIET_SECONDS:
                        yield (told := draft.progress)
                        told_at = time.monotonic()
                    # After the finish, only the token counts are still to come.
                    ticks_after_finish += draft.finished and event is None
                    if draft.cut or (draft.finished and draft.tokens) or ticks_after_finish > _TICKS_FOR_COUNTS:
                        return
        except BrokenReply:
            if not draft.finished:
                raise
        if not draft.finished:
            raise BrokenReply(f"The reply from {self._server.root} broke off before its end. See the server's log.")


def _pause(seconds: float) -> Generator[Waiting, None, None]:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        yield Waiting()
        time.sleep(min(left, _QUIET_SECONDS))
