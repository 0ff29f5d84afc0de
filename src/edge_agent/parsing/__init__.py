"""Find the step in a model's reply."""

import json
import re
from typing import Any

from edge_agent.parsing.steps import Answer, Call

__all__ = ["MAX_REPLY_CHARS", "Answer", "Call", "parse_arguments", "parse_reply", "strip_reasoning"]

MAX_REPLY_CHARS = 2_000_000


def strip_reasoning(text: str) -> str:
    return text.partition("</think>")[2].strip() if text.lstrip().startswith("<think>") else text.strip()


def parse_arguments(text: str) -> dict[str, Any] | None:
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text.strip())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def parse_reply(text: str) -> Call | Answer | None:
    text = strip_reasoning(text)
    found = re.search(r"^(?:Action: *(\w+)\s*Action Input:|Final Answer:)", text, re.M)
    if found is None or len(text) > MAX_REPLY_CHARS:
        return None
    thought, rest = text[: found.start()].removeprefix("Thought:").strip(), text[found.end() :].strip()
    if found[1] is None:
        return Answer(rest, thought) if rest else None
    args = parse_arguments(rest)
    return None if args is None else Call(found[1], args, thought)
