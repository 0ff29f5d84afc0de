"""What a reply can hold."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Call:
    name: str
    args: dict[str, Any]
    thought: str = ""


@dataclass(frozen=True)
class Answer:
    text: str
    thought: str = ""
