"""The brains. Importing this package loads no HTTP client and no engine."""

from collections.abc import Callable
from typing import Any

from ..errors import UsageError
from .base import Backend

__all__ = ["KINDS", "Backend", "connect", "from_openai_client"]

KINDS = ("embedded", "llama", "ollama", "vllm", "nvidia", "openai", "anthropic")


def connect(
    kind: str | None = None,
    *,
    model: str | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    temperature: float | None = None,
    window: int | None = None,
    notify: Callable[[str], None] | None = None,
) -> Backend:
    """A back end of one of `KINDS`: by default the embedded engine, or whatever serves `base_url`.

    `window` is in tokens. `notify` takes one-line notices, such as a download's size.
    """
    if kind and kind not in KINDS:
        raise UsageError(f"Unknown back end {kind!r}. Choose from: {', '.join(KINDS)}.")
    if window is not None and window < 256:
        raise UsageError(f"A window of {window} tokens is too small. Give at least 256.")
    if temperature is not None and not 0 <= temperature <= 2:
        raise UsageError(f"The temperature must be between 0 and 2, not {temperature}.")
    if kind == "embedded" and base_url:
        raise UsageError("The embedded back end takes no base URL. Leave out one of the two.")
    from .metadata import Options

    options = Options(model or None, temperature or 0, window, notify or Options.notify)
    if kind == "embedded" or not (kind or base_url):
        from .embedded import Embedded

        return Embedded(options)
    from .discovery import reach

    return reach(kind, base_url, api_key, options)


def from_openai_client(client: Any, model: str) -> Backend:
    """A back end over your own OpenAI client, or anything with its `chat.completions.create`."""
    from .own_client import OwnClient

    return OwnClient(client, model)
