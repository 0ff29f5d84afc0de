"""Reads the many shapes of a server's error, and says what the user can do about it."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

from ..common.keys import redact
from ..errors import BackendError, ContextOverflow

_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum context length|prompt is too long"
    r"|(exceeds?|longer than) (the )?(available |model's )?context",
    re.IGNORECASE,
)
_WINDOW = re.compile(r"maximum context length is (\d+)|> (\d+) maximum|context size \((\d+)")
_PROMPT = re.compile(r"(?:too long: |resulted in |request \(|request has )(\d+) (?:input )?tokens")
_PASSING = ("overloaded_error", "api_error", "server_error", "rate_limit_error", "unavailable_error")
_ADVICE = {401: "Check the API key.", 403: "Check the API key.", 404: "Check the model's name and the base URL."}


class Unreachable(BackendError):
    """Nothing accepted the connection."""


class BrokenReply(BackendError):
    """The reply broke off or made no sense. Asking again may help."""


class Refusal(BackendError):
    """The server answered with an error."""

    def __init__(self, message: str, status: int, error: dict[str, Any], headers: Mapping[str, str]) -> None:
        super().__init__(message)
        self.status = status
        self.loading = status == 503 and "loading model" in message.lower()
        self.retry_after = _retry_after(headers)
        self.complaint = str(error.get("param") or error.get("message") or error.get("detail") or "")
        passing = status in (408, 409, 429) or (status >= 500 and status != 501) or error.get("type") in _PASSING
        wish = headers.get("x-should-retry")
        self.passing = (wish == "true" if wish else passing) and error.get("type") != "insufficient_quota"


def one_line(text: str, key: str | None) -> str:
    """A server's words, fit to show: no keys, no control characters, and short."""
    words = "".join(character if character.isprintable() else " " for character in redact(text[:20_000], key))
    return " ".join(words.split())[:400]


def failure(origin: str, status: int, body: Any, headers: Mapping[str, str], key: str | None) -> BackendError:
    """`body` is the parsed JSON of an error response or event, or else its text."""
    error = (body.get("error") or body) if isinstance(body, dict) else body
    if not isinstance(error, dict):
        error = {"message": error}
    said = one_line(str(error.get("message") or error.get("detail") or error.get("title") or ""), key)
    if _OVERFLOW.search(f"{error.get('type')} {error.get('code')} {said}"):
        return ContextOverflow(
            f"The request does not fit the model's window: {said}",
            window=_number(error.get("n_ctx"), _WINDOW, said),
            prompt_tokens=_number(error.get("n_prompt_tokens"), _PROMPT, said),
        )
    advice = _ADVICE.get(status, "")
    if 300 <= status < 400:
        advice = "Redirects are not followed, so that keys stay put: give the final address as the base URL."
    heading = f"{origin} answered HTTP {status}" if status >= 300 else f"{origin} failed during the reply"
    return Refusal(f"{heading}{': ' if said else ''}{said.rstrip('.')}. {advice}".strip(), status, error, headers)


def _number(given: Any, pattern: re.Pattern[str], text: str) -> int | None:
    if isinstance(given, int):
        return given
    match = pattern.search(text)
    return int(next(filter(None, match.groups()))) if match else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        value = headers.get("retry-after", "")
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time()
    except (ValueError, TypeError):
        return None
