"""What the user says of a server, and what it says of itself."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import BackendError
from .failures import Refusal, Unreachable
from .wire import TICK_SECONDS, Json, Server

LOADING_SECONDS = 600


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
            deadline = loading_deadline(server, options, deadline)
            time.sleep(TICK_SECONDS)


def dig(data: Any, *path: str, of: type) -> Any:
    """The value at `path` if it is of that type, else None: metadata can be anything."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, of) else None


def loading_deadline(server: Server, options: Options, deadline: float | None) -> float:
    if deadline is None:
        options.notify(f"Waiting for {server.root} to load its model")
        return time.monotonic() + LOADING_SECONDS
    if time.monotonic() > deadline:
        raise BackendError(f"{server.root} is still loading its model after {LOADING_SECONDS} seconds. See its log.")
    return deadline
