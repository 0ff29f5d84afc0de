"""What a protocol and a back end hand each other."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from ..events import Tokens

Message = dict[str, Any]  # OpenAI style


def new_call_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral's templates insist on nine letters or digits


@dataclass(frozen=True)
class Request:
    """One model call. `grammar`, `json_schema`, `prefill` and the odds are set only where capabilities allow."""

    messages: list[Message]
    tools: list[dict[str, Any]] = field(default_factory=list)  # OpenAI schemas, for the server's template to list
    tools_allowed: bool = True  # False: the history holds calls, but this reply must be text
    stop: tuple[str, ...] = ()
    max_tokens: int | None = None
    prefill: str = ""  # the forced start of the reply, which is read and not written
    grammar: str | None = None  # GBNF for what follows the prefill
    json_schema: dict[str, Any] | None = None
    fixed_messages: int = 0  # leading messages that are the same for every task; their reading may be kept on disk
    temperature: float | None = None  # in place of the back end's own
    token_odds: int = 0  # for how many of the likeliest first tokens to ask
    written_odds: bool = False  # whether to ask for those of each token that is written


@dataclass(frozen=True)
class Reply:
    """`message` is the assistant message to replay: `content` (prefill included) and any `tool_calls`."""

    message: Message
    tokens: Tokens | None = None
    truncated: bool = False  # it ended at the token limit
    reasoning: str = ""
    token_odds: dict[str, float] = field(default_factory=dict)  # of its likeliest first tokens, if they were asked for
    written_odds: tuple[tuple[str, float], ...] = ()  # each token with the logarithm of its odds, likewise

    @property
    def text(self) -> str:
        return str(self.message.get("content") or "")
