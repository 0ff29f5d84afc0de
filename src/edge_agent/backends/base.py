"""What the loop needs of a brain."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal

from ..common.messages import Message, Reply, Request


@dataclass(frozen=True)
class Capabilities:
    window: int | None = None  # tokens that the server really accepts, where known
    constraint: Literal["grammar", "schema"] | None = None  # which of a request's constraints it enforces
    prefill: bool = False  # whether it can continue a reply that we began
    native_tools: bool | None = None  # None: the server does not say
    call_tags: bool = False  # whether, under a grammar, the template lists tools and asks for JSON in <tool_call> tags
    token_odds: bool = False  # whether it can tell the odds of the tokens of a reply


@dataclass(frozen=True)
class Waiting:
    """A sign of life while nothing is written, with the prompt tokens read so far where the server tells them."""

    read: int | None = None
    total: int | None = None


@dataclass(frozen=True)
class Delta:
    text: str
    reasoning: bool = False


class Backend(ABC):
    """A brain. One instance may serve several runs at once, from different threads."""

    kind: str = "custom"
    model: str = "custom"
    local: bool = False  # on the user's own hardware, hence probably small

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities()

    @abstractmethod
    def stream(self, request: Request) -> Generator[Waiting | Delta | Reply, None, None]:
        """Ends with one `Reply` or raises `BackendError`. Closing the generator stops the model."""

    def check(self) -> None:  # noqa: B027
        """Raises `BackendError` if it is plain, without asking for a reply, that none would come."""

    def close(self) -> None:  # noqa: B027
        """Releases connections and, for the embedded engine, the model."""

    def __call__(self, messages: list[Message]) -> str:
        return "".join(item.text for item in self.stream(Request(messages)) if isinstance(item, Reply))
