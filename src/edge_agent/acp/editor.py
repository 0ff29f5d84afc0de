"""One session's line to the editor, for use from a run's thread."""

import asyncio
import threading
import uuid
from collections.abc import Coroutine
from concurrent.futures import CancelledError, Future, wait
from typing import Any, TypeVar

import acp
from acp import schema

Result = TypeVar("Result")

_POLL_SECONDS = 0.1


def unless_stopped(pending: "Future[Result]", stopped: threading.Event) -> Result:
    """The result, or `CancelledError` as soon as the user cancels."""
    while not wait([pending], _POLL_SECONDS).done:
        if stopped.is_set():
            raise CancelledError
    return pending.result()


class Editor:
    def __init__(self, client: acp.Client, loop: asyncio.AbstractEventLoop) -> None:
        self.session_id = uuid.uuid4().hex
        self._client, self._loop = client, loop

    def post(self, *updates: Any) -> None:
        """They go out in the order given, and before the answer to the prompt."""
        for update in updates:
            self._start(self._client.session_update(self.session_id, update))

    def ask(
        self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption], stopped: threading.Event
    ) -> str | None:
        """The ID of the option that the user chose, or None if there was no answer."""
        pending = self._start(self._client.request_permission(self.session_id, call, options))
        try:
            outcome = unless_stopped(pending, stopped).outcome
        except (CancelledError, ConnectionError, acp.RequestError, ValueError):
            return None
        return outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else None

    def _start(self, message: Coroutine[Any, Any, Result]) -> "Future[Result]":
        try:
            return asyncio.run_coroutine_threadsafe(message, self._loop)
        except RuntimeError:  # the editor has left, and the loop is closed
            message.close()
            gone: Future[Result] = Future()
            gone.set_exception(ConnectionError())
            return gone
