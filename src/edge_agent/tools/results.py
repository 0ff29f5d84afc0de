"""What a call of a tool came to, and how that is worded for a model."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..common.keys import redact
from ..errors import ToolError, UsageError
from ..events import Change
from .limits import BODY_CHARS, MAX_RESULT_CHARS
from .writing import Write

DECLINED = "the change was declined"
_CHARS_TO_MASK = 1_000_000


class Declined(ToolError):
    """The user said no."""


@dataclass(frozen=True)
class Result:
    text: str
    failed: bool = False
    changes: list[Change] = field(default_factory=list)
    declined: bool = False
    writes: list[Write] = field(default_factory=list, repr=False, compare=False)  # of `changes`, for `restore`

    @classmethod
    def of_value(cls, value: Any) -> "Result":
        return cls(_fitted(_as_text(value)))

    @classmethod
    def of_error(cls, error: BaseException) -> "Result":
        try:
            return cls(_fitted(f"ERROR: {_describe(error)}"), failed=True, declined=isinstance(error, Declined))
        except UsageError as unreadable_keys:
            return cls(f"ERROR: {unreadable_keys}", failed=True)

    @classmethod
    def of_wording(cls, text: str) -> "Result":
        """Somebody else's code can tell of a failure only in words."""
        return cls(text, failed=text.startswith("ERROR"), declined=text.startswith(f"ERROR: {DECLINED}"))


def _as_text(result: Any) -> str:
    if result is None or isinstance(result, str):
        return "Done." if result is None else result
    from pydantic_core import to_jsonable_python

    def plain(value: Any) -> Any:
        return str(value) if isinstance(value, bytes | Iterator) else to_jsonable_python(value, fallback=str)

    return json.dumps(result, ensure_ascii=False, default=plain)


def _fitted(result: str) -> str:
    """Masked before it is cut, so that the cut cannot leave half a key."""
    text, unseen = redact(result[:_CHARS_TO_MASK]), max(len(result) - _CHARS_TO_MASK, 0)
    if len(text) > MAX_RESULT_CHARS or unseen:
        left = max(len(text) - BODY_CHARS, 0) + unseen
        text = f"{text[:BODY_CHARS]}\n[Cut: {left:,} more characters. Ask for less at a time.]"
    return text.encode(errors="replace").decode() or "(no output)"


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{f': {os.path.basename(str(error.filename))}' if error.filename else ''}."
    return str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
