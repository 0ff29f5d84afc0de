"""A reply while it is being put together, whichever server it comes from."""

import json
from dataclasses import dataclass
from typing import Any

from ..common.messages import Message, Reply, new_call_id
from ..events import Tokens
from .base import Delta, Waiting

MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)  # from JSON of the wrong shape


@dataclass
class Call:
    id: str = ""
    name: str = ""
    arguments: str = ""


class Draft:
    """Text is cut at the first stop string here, since some servers refuse or ignore those."""

    def __init__(self, stop: tuple[str, ...] = (), prefill: str = "") -> None:
        self.calls: list[Call] = []
        self.calls_by_index: dict[int, Call] = {}
        self.blocks: dict[int, dict[str, Any]] = {}  # Anthropic's content, as it came
        self.private: Message = {}  # replayed to the same back end only; the keys start with "_"
        self.tokens: Tokens | None = None
        self.token_odds: dict[str, float] = {}
        self.written_odds: list[tuple[str, float]] = []
        self.progress = Waiting()
        self.finished = False
        self.truncated = False
        self.cut = False
        self.shown = False  # some of it went to the consumer, so it cannot be asked for again
        self._stop = tuple(filter(None, stop))
        self._prefill = prefill
        self._held = ""  # may yet turn out to be the start of a stop string
        self._deltas: list[Delta] = []
        self._taken = 0

    @property
    def has_content(self) -> bool:
        return bool(self._deltas or self._held or self.calls)

    def write(self, text: str) -> None:
        if self.cut:
            return
        text = self._held + text
        found = [position for stop in self._stop if (position := text.find(stop)) >= 0]
        if found:
            self.cut, self._held = True, ""
            self._add(Delta(text[: min(found)]))
            return
        starts = (size for stop in self._stop for size in range(1, len(stop)) if text.endswith(stop[:size]))
        safe = len(text) - max(starts, default=0)
        self._held = text[safe:]
        self._add(Delta(text[:safe]))

    def think(self, text: str) -> None:
        self._add(Delta(text, reasoning=True))

    def finish(self, *, truncated: bool) -> None:
        self.finished, self.truncated = True, truncated

    def take(self) -> list[Delta]:
        """The pieces that the consumer has not had yet."""
        fresh, self._taken = self._deltas[self._taken :], len(self._deltas)
        self.shown = self.shown or bool(fresh)
        return fresh

    def reply(self) -> Reply:
        """Closes the draft. `take` then gives its last pieces."""
        self._add(Delta(self._held))
        if self._prefill and not self._deltas:
            self._deltas.append(Delta(self._prefill))
        text = "".join(delta.text for delta in self._deltas if not delta.reasoning)
        message: Message = {"role": "assistant", "content": text, **self.private}
        if calls := _distinct(self.calls):
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in calls
            ]
        reasoning = "".join(delta.text for delta in self._deltas if delta.reasoning)
        is_truncated = self.truncated and not self.cut
        return Reply(message, self.tokens, is_truncated, reasoning, self.token_odds, tuple(self.written_odds))

    def _add(self, delta: Delta) -> None:
        if not delta.text:
            return
        # The prefill is shown only once the model has started: until then the request may still fail.
        if self._prefill and not self._deltas:
            self._deltas.append(Delta(self._prefill))
        # JSON can spell half of a surrogate pair, which no terminal or file would take.
        self._deltas.append(Delta(delta.text.encode(errors="replace").decode(), delta.reasoning))


def _distinct(calls: list[Call]) -> list[Call]:
    """Each with an id of its own. What comes twice under one id is one call."""
    kept: dict[str, Call] = {}
    seen = set()
    for call in calls:
        arguments = call.arguments if call.arguments.strip() else "{}"
        content = (call.id, call.name, json.dumps(arguments_object(arguments) or arguments, sort_keys=True))
        if (call.name or call.arguments) and not (call.id and content in seen):
            seen.add(content)
            identity = call.id if call.id and call.id not in kept else new_call_id()
            kept[identity] = Call(identity, call.name, arguments)
    return list(kept.values())


def arguments_text(arguments: Any) -> str:
    """Servers give a call's arguments as JSON text or as an object."""
    return arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)


def arguments_object(arguments: Any) -> dict[str, Any]:
    """For servers that reject a history in which a call's arguments are not a JSON object."""
    try:
        value = json.loads(arguments_text(arguments))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
