"""The native protocol: tools as schemas, calls as `tool_calls`, any number to a reply."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from ..common.messages import Message, Reply, Request, new_call_id
from .base import Protocol, Tool, ToolCall
from .parsing import Answer, Call, parse_arguments, parse_reply, strip_reasoning

_SYSTEM = "You work on the files of a project. Look things up with the tools, then reply with your answer."


class NativeProtocol(Protocol):
    how_to_reply = "Call a tool, or reply with your answer."

    def system_prompt(self, tools: Sequence[Tool]) -> str:
        return _SYSTEM

    def request(self, messages: list[Message], tools: Sequence[Tool], *, closing: bool) -> Request:
        return Request(messages, tools=[spec.openai_schema() for spec in tools], tools_allowed=not closing)

    def parse(self, reply: Reply, tools: Sequence[Tool]) -> list[ToolCall] | Answer | None:
        text = strip_reasoning(reply.text).strip()
        if calls := reply.message.get("tool_calls"):
            return [_read_call(call, text if index == 0 else "") for index, call in enumerate(calls)]
        if text.startswith(("<", "[", "{")) or text.endswith("</tool_call>"):
            # A server that fails to parse its model's call passes it on as text.
            steps = takewhile(lambda step: isinstance(step, Call), map(parse_reply, _one_by_one(text)))
            names = {spec.name for spec in tools}
            if left := [step for step in steps if isinstance(step, Call) and step.name in names]:
                return [ToolCall(step.name, step.args, step.thought, new_call_id()) for step in left]
        return Answer(text) if text and not text.startswith("<tool_call>") else None

    def call_message(self, calls: Sequence[ToolCall], reply: Reply | None = None) -> Message:
        # Rebuilt from what was parsed, since servers refuse a history that holds invalid JSON.
        # A call that the server left in the text stays there too: such a chat template shows only the text.
        said = strip_reasoning(reply.text).strip() if reply else calls[0].thought
        original = reply.message if reply and reply.message.get("tool_calls") else {"content": said or None}
        extras: Any = original.get("tool_calls") or [{}] * len(calls)
        listed = [
            {**extra, "id": call.id, "type": "function", "function": _function(call)}
            for call, extra in zip(calls, extras, strict=True)
        ]
        return {**original, "role": "assistant", "tool_calls": listed}

    def answer_message(self, answer: str) -> Message:
        return {"role": "assistant", "content": answer}

    def observation(self, call: ToolCall, text: str) -> Message:
        return {"role": "tool", "tool_call_id": call.id, "content": text}

    def remark(self, text: str) -> Message:
        return {"role": "user", "content": text}


def _one_by_one(text: str) -> list[str]:
    """Several calls come as a JSON list, or each in tags of its own."""
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(re.sub(r"^<[^<>]{1,30}>|</[^<>]{1,30}>$", "", text)), list):
            return [json.dumps([call]) for call in listed]
    return re.split(r"(?<=</tool_call>)\s*(?=<tool_call>)", text)


def _read_call(call: dict[str, Any], thought: str) -> ToolCall:
    function = call.get("function") or {}
    given = function.get("arguments") or {}
    if isinstance(given, str) and given.strip() in ("", "null"):  # how servers write "no arguments"
        given = {}
    args = given if isinstance(given, dict) else parse_arguments(str(given))
    fault = "the arguments were not a whole JSON object, so nothing was run." if args is None else None
    return ToolCall(str(function.get("name") or ""), args or {}, thought, call.get("id") or new_call_id(), fault)


def _function(call: ToolCall) -> dict[str, str]:
    return {"name": call.name, "arguments": json.dumps(call.args, ensure_ascii=False)}
