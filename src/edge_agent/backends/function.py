"""A plain callable as a brain."""

from collections.abc import Callable, Generator
from copy import deepcopy
from typing import Any

from ..common.messages import Message, Reply, Request
from ..errors import BackendError
from .base import Backend, Delta, Waiting


class TextFunction(Backend):
    """`complete(messages) -> str`"""

    def __init__(self, complete: Callable[[list[Message]], str]) -> None:
        self._complete = complete
        self.model = getattr(complete, "__name__", type(complete).__name__)

    def stream(self, request: Request) -> Generator[Waiting | Delta | Reply, None, None]:
        text: object = self._complete(deepcopy(request.messages))
        if not isinstance(text, str | None):
            raise BackendError(f"complete() must return the reply's text, but it returned a {type(text).__name__}.")
        yield Reply({"role": "assistant", "content": text or ""})


class ToolCallingFunction(Backend):
    """`llm_call(messages, specs) -> assistant message`"""

    def __init__(self, llm_call: Callable[[list[Message], list[dict[str, Any]]], Message]) -> None:
        self._llm_call = llm_call

    def stream(self, request: Request) -> Generator[Waiting | Delta | Reply, None, None]:
        message: object = self._llm_call(deepcopy(request.messages), deepcopy(request.tools))
        if not isinstance(message, dict):
            raise BackendError(f"llm_call() must return a message dict, but it returned a {type(message).__name__}.")
        yield Reply(message)
