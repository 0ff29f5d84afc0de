"""What a reply can hold, and what a dialect's reader reports about it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

SPACE = re.compile(r"\s*")


@dataclass(frozen=True)
class Call:
    name: str
    args: dict[str, Any]
    thought: str = ""


@dataclass(frozen=True)
class Answer:
    text: str
    thought: str = ""


class Reading(NamedTuple):
    """What stood at a marker. The scan resumes at `end` and never goes back, which keeps it linear.

    `step` settles the reply, with no step if it was broken. `maybe` might be a quotation, so it counts only if no
    real step follows. `result` is a tool's result that the model made up. `text` is anything else.
    """

    kind: Literal["step", "maybe", "result", "reasoning", "text"]
    end: int
    step: Call | Answer | None = None


class Reader(NamedTuple):
    marker: re.Pattern[str]
    read: Callable[[str, re.Match[str]], Reading]


class Malformed(Exception):
    """Arguments are cut off or make no sense. Reading got as far as `at`."""

    def __init__(self, at: int) -> None:
        self.at = at


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.MULTILINE)


def skip(run: re.Pattern[str], text: str, at: int) -> int:
    found = run.match(text, at)
    return found.end() if found else at
