"""The points of the loop's cycle at which a hook may act. Each does nothing until a hook overrides it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..common.messages import Message, Reply
from ..common.schemas import Schema
from ..events import Event, Source, Verdict
from ..protocols.base import ToolCall
from ..tools.writing import Write
from .gbnf import Sequence
from .state import Act, RunState


@dataclass
class Opening:
    """The prompt up to the first step."""

    system: list[str]
    examples: list[Message] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)  # before the task


@dataclass
class Menu:
    """The steps that the model may take next, where the server can hold it to them."""

    calls: dict[str, Schema]
    blocks: dict[str, Sequence] = field(default_factory=dict)  # the forms of `redraft`
    several: list[str] = field(default_factory=list)  # calls that may follow one another in the step
    thought: bool = False  # one must come first
    may_answer: bool = True
    answer_start: str = ""  # the only way in which an answer may open
    known_answer: str = ""  # for which the model need not be called
    with_odds: bool = False  # of the written tokens, which the server takes a little longer to tell


@dataclass
class Ending:
    """The fields of the `Final` event that say how the run ended."""

    answer: str
    exhausted: bool
    changed: list[str]
    change_missing: bool = False
    unsupported: bool = False
    unconfirmed: bool = False
    check: Verdict | None = None
    sources: list[Source] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    value: Any = None


class Hook:
    def __init__(self, run: RunState) -> None:
        self.run = run

    def open(self, opening: Opening) -> Iterable[Event]:
        """Adds to the prompt, and yields the steps that it took by itself."""
        return ()

    def turns(self) -> bool:
        """Whether it has made the model start afresh, so that the prompt must be opened again."""
        return False

    def narrow(self, menu: Menu) -> None:
        """Changes the next step's menu."""

    def is_runaway(self, text: str) -> bool:
        """Whether to cut off the reply that is being written."""
        return False

    def read(self, reply: Reply) -> list[ToolCall] | None:
        """The calls in a reply that is in a form of the hook's own."""
        return None

    def search_for(self, answer: str) -> list[ToolCall] | None:
        """The calls to make in place of an answer that came too early."""
        return None

    def spell_out(self, call: ToolCall) -> list[ToolCall] | None:
        """The calls that this one stands for."""
        return None

    def object_to(self, answer: str) -> str | None:
        """Why an answer cannot stand, in words for the model."""
        return None

    def doubt(self, calls: list[ToolCall]) -> str | None:
        """Why a step's calls should not run yet, in words for the model."""
        return None

    def vet(self, call: ToolCall, write: Write) -> None:
        """Refuses a write by raising `ToolError`."""

    def observe(self, act: Act) -> str | None:
        """Takes note of a result. What it returns is added to the observation."""
        return None

    def conclude(self, ending: Ending) -> None:
        """Adds what the user must know."""
