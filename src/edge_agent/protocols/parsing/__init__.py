"""Find the step in a model's reply, in whichever dialect it is written.

The first complete step outside a reasoning block wins. A label inside a string or a fence is data. A cut-off call is
rejected, never repaired. No tool is known by name. The readers are imported on first use: their patterns take longer
to compile than the rest of the package takes to import.
"""

from typing import Any

from .steps import Answer, Call, Malformed

__all__ = ["MAX_REPLY_CHARS", "Answer", "Call", "parse_arguments", "parse_reply", "strip_reasoning"]

MAX_REPLY_CHARS = 2_000_000  # some 500,000 tokens


def parse_reply(text: str) -> Call | Answer | None:
    """The reply's step. None if it holds no complete one, or is longer than `MAX_REPLY_CHARS`."""
    from .scanner import find_step

    return find_step(text.removeprefix("\ufeff")) if len(text) <= MAX_REPLY_CHARS else None


def parse_arguments(text: str) -> dict[str, Any] | None:
    """A native call's arguments. None if they are cut off, blank or not an object."""
    from .literals import read_arguments

    try:
        return read_arguments(text, 0)[0] if len(text) <= MAX_REPLY_CHARS else None
    except Malformed:
        return None


def strip_reasoning(text: str) -> str:
    """The text without the reasoning that opens it, closed or not, and without end-of-turn tokens at its end."""
    from .scanner import without_reasoning

    return without_reasoning(text)
