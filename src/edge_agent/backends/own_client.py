"""A back end over the user's own OpenAI client, which keeps its own retries, keys and address."""

from collections.abc import Generator
from contextlib import suppress
from typing import Any

from ..common.messages import Reply, Request
from ..errors import BackendError
from .base import Backend, Delta, Waiting
from .chat_format import chat_body, read_chunk
from .draft import MALFORMED, Draft
from .failures import CHECK_THE_URL, Refusal, failure, one_line
from .listing import other_models

_FIELDS = (
    *("choices", "message", "finish_reason", "content", "refusal", "reasoning", "reasoning_content", "tool_calls"),
    *("id", "function", "name", "arguments"),
    *("usage", "prompt_tokens", "completion_tokens", "prompt_tokens_details", "cached_tokens"),
)


class OwnClient(Backend):
    kind = "openai"

    def __init__(self, client: Any, model: str) -> None:
        self._client = client
        self.model = model

    def stream(self, request: Request) -> Generator[Waiting | Delta | Reply, None, None]:
        key = getattr(self._client, "api_key", None)
        key = key if isinstance(key, str) else None
        try:
            response = self._client.chat.completions.create(**chat_body(self.model, request))
        except Exception as error:
            raise self._explained(error, key) from None
        draft = Draft(request.stop)
        try:
            read_chunk(_plain(response), draft)
        except MALFORMED:
            draft.finished = False
        if not draft.finished:
            raise BackendError(f"The client returned something other than a chat completion. {CHECK_THE_URL}")
        reply = draft.reply()
        yield from draft.take()
        yield reply

    def _explained(self, error: Exception, key: str | None) -> BackendError:
        if not isinstance(status := getattr(error, "status_code", None), int):
            said = one_line(str(error), key).rstrip(".")
            return BackendError(f"The client failed: {type(error).__name__}: {said}. Check its base URL and settings.")
        refusal = failure("The server", status, getattr(error, "body", None) or str(error), {}, key)
        if isinstance(refusal, Refusal) and status in (404, 410):
            with suppress(Exception):  # the client is the user's, and may have no list
                names = [str(entry.id) for entry in self._client.models.list()]
                return BackendError(f"{refusal.report} {other_models(self.model, names, key, '`model`')}")
        return refusal


def _plain(value: Any) -> Any:
    """JSON data from the SDK's objects, or from anything that has the same attributes."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    present = dir(value)
    return {name: _plain(getattr(value, name)) for name in _FIELDS if name in present}
