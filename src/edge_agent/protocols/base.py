"""What the loop needs of a protocol: build a request, parse a reply, word an observation."""

import typing
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..common.messages import Message, Reply, Request
from .parsing import Answer


class Tool(typing.Protocol):
    """As much of a tool as a protocol needs to offer it."""

    @property
    def name(self) -> str: ...

    def prompt_line(self) -> str: ...

    def openai_schema(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class ToolCall:
    name: str
    args: dict[str, Any]
    thought: str = ""
    id: str = ""
    fault: str | None = None  # why it cannot be run, though it must be answered


class Protocol(ABC):
    how_to_reply: str  # for a model whose reply held no step
    is_taught_by_template = False  # the chat template lists the tools and shows how to call them

    @abstractmethod
    def system_prompt(self, tools: Sequence[Tool]) -> str: ...

    @abstractmethod
    def request(self, messages: list[Message], tools: Sequence[Tool], *, closing: bool) -> Request:
        """`closing` asks for an answer and no further call."""

    @abstractmethod
    def parse(self, reply: Reply, tools: Sequence[Tool]) -> list[ToolCall] | Answer | None: ...

    @abstractmethod
    def call_message(self, calls: Sequence[ToolCall], reply: Reply | None = None) -> Message:
        """The assistant's turn for these calls: the reply itself where it is fit to replay, so that it stays cached."""

    @abstractmethod
    def answer_message(self, answer: str) -> Message: ...

    @abstractmethod
    def observation(self, call: ToolCall, text: str) -> Message: ...

    def observations(self, results: Sequence[tuple[ToolCall, str]]) -> list[Message]:
        """For all the calls of one step."""
        return [self.observation(call, text) for call, text in results]

    @abstractmethod
    def remark(self, text: str) -> Message:
        """A word from the runtime, in place of an observation."""
