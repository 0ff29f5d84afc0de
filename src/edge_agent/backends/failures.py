"""Reads the many shapes of a server's error, and says what the user can do about it."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

from ..common.keys import redact
from ..errors import BackendError, ContextOverflow

SHORTEN = "Shorten the task, or give the model a larger window."
CHECK_THE_URL = "Check that the base URL leads to a model server, and see that server's log."

# Wordings vary without end, but a server that speaks of its window is refusing the prompt's length,
# unless it is telling why it could not load the model.
_WINDOW_WORDS = re.compile(
    r"context[ _](length|size|window|shift|limit)|n_keep|max_model_len|maximum model length|prompt is too long"
    r"|(exceeds?|longer than) (the )?(available |model's )?context",
    re.IGNORECASE,
)
_LOADING_WORDS = re.compile(r"(failed|unable) to (load|allocate)|memory", re.IGNORECASE)
_REPLY_WORDS = re.compile(r"max_(completion_)?tokens|output tokens|in the completion")
_WINDOW = re.compile(r"(?:context length (?:is|of(?: only)?) |context size \(|n_ctx\W{1,3})(\d+)|> (\d+) maximum")
_PROMPT = re.compile(
    r"(?:too long: |resulted in |request \(|request has |prompt contains |keep the first )(\d+) (?:input )?tokens"
    r"|n_keep\W{1,3}(\d+)|(\d+) in the messages"
)
_LEAST_REPLY_TOKENS = 32
_PASSING = ("overloaded_error", "api_error", "server_error", "rate_limit_error", "unavailable_error")
_ADVICE = {
    401: "Check the API key.",
    402: "Check the account's credit.",
    403: "Check the API key, and that it may use this model.",
    404: "Check the model's name and the base URL.",
    405: CHECK_THE_URL,
    407: "Check the proxy's settings.",
    408: "Try again later.",
    410: "Choose another model with --model.",
    413: "Shorten the task, or set a smaller --window.",
    429: "Try again later, or raise the account's rate limit.",
}


class Unreachable(BackendError):
    """Nothing accepted the connection."""


class BrokenReply(BackendError):
    """The reply broke off or made no sense. Asking again may help."""


class NoRoomForReply(ContextOverflow):
    """The server counted the longest reply that we allowed. The prompt alone may fit."""


class Refusal(BackendError):
    """The server answered with an error. `report` is the message without its advice."""

    def __init__(self, report: str, status: int, error: dict[str, Any], headers: Mapping[str, str]) -> None:
        self.report = report
        self.status = status
        self.loading = status == 503 and "loading model" in report.lower()
        self.retry_after = _retry_after(headers)
        self.complaint = str(error.get("param") or error.get("message") or error.get("detail") or "")
        spent = error.get("type") == "insufficient_quota"
        passing = status in (408, 409, 429) or (status >= 500 and status != 501) or error.get("type") in _PASSING
        wish = headers.get("x-should-retry")
        self.passing = (wish == "true" if wish else passing) and not spent
        super().__init__(f"{report} {_ADVICE[402] if spent else self._advice()}")

    def _advice(self) -> str:
        if self.passing and self.retry_after and self.retry_after >= 1:
            return f"Try again in {self.retry_after:,.0f} seconds."
        if 300 <= self.status < 400:
            return "Redirects are not followed, so that keys stay put: give the final address as the base URL."
        if 400 <= self.status < 500:
            return _ADVICE.get(self.status, "Check the model's name, or try another --protocol or --guidance off.")
        return "Try again later, or see the server's log."


def one_line(text: str, key: str | None) -> str:
    """A server's words, fit to show: no keys, no control characters, and short."""
    words = "".join(character if character.isprintable() else " " for character in redact(text[:20_000], key))
    return " ".join(words.split())[:400]


def failure(origin: str, status: int, body: Any, headers: Mapping[str, str], key: str | None) -> BackendError:
    """`body` is the parsed JSON of an error response or event, or else its text."""
    error = (body.get("error") or body) if isinstance(body, dict) else body
    if not isinstance(error, dict):
        error = {"message": _without_markup(str(error))}
    said = one_line(str(error.get("message") or error.get("detail") or error.get("title") or ""), key).rstrip(".")
    about_window = _WINDOW_WORDS.search(f"{error.get('type')} {error.get('code')} {said}")
    if about_window and status not in (401, 403, 404, 429) and not _LOADING_WORDS.search(said):
        window, prompt = (
            _number(error.get("n_ctx"), _WINDOW, said),
            _number(error.get("n_prompt_tokens"), _PROMPT, said),
        )
        full = window and prompt and prompt > window - _LEAST_REPLY_TOKENS
        kind = NoRoomForReply if _REPLY_WORDS.search(said) and not full else ContextOverflow
        message = f"The request does not fit the model's window: {said}. {SHORTEN}"
        return kind(message, window=window, prompt_tokens=prompt)
    heading = f"{origin} answered HTTP {status}" if status >= 300 else f"{origin} failed during the reply"
    return Refusal(f"{heading}{': ' if said else ''}{said}.", status, error, headers)


def _without_markup(text: str) -> str:
    """A proxy answers with a whole web page, of which only the title says anything."""
    if not text.lstrip().startswith("<"):
        return text
    title = re.search(r"<(?:title|h1)[^<>]*>([^<]+)", text[:20_000], re.IGNORECASE)
    return f"a web page, {title[1].strip()!r}" if title else "a web page"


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
