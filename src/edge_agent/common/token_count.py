"""Token counts without a tokenizer."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

# Small models' tokenizers spend a token on each digit and on most signs, so characters alone would mislead.
_TOKEN = re.compile(r"[A-Za-z][a-z]{0,5}|\n[ \t]*|[^\w\s]{1,2}|\S")
_TEMPLATE_TOKENS = 5  # around each message


def estimate(text: str) -> int:
    return len(_TOKEN.findall(text)) + (len(text.encode(errors="replace")) - len(text)) // 2


def estimate_messages(messages: Iterable[Mapping[str, Any]]) -> int:
    return sum(
        _TEMPLATE_TOKENS
        + estimate(str(message.get("content") or ""))
        + (estimate(json.dumps(message["tool_calls"], default=str)) if message.get("tool_calls") else 0)
        for message in messages
    )


def clip(text: str, tokens: int, notice: str = "") -> str:
    """The text's start, within `tokens`, ending at a line's end where it can; `notice` follows a cut."""
    if estimate(text) <= tokens:
        return text
    room = max(tokens - estimate(notice), 0)
    while text and (size := estimate(text)) > room:
        text = text[: min(len(text) * room // size, len(text) - 1)]
    whole_lines = text.rpartition("\n")[0]
    return (whole_lines if len(whole_lines) > len(text) // 2 else text) + notice
