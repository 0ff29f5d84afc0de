"""The text protocol in the form that many models were trained on: the chat template lists the tools, a call is JSON in
`<tool_call>` tags, and an answer has no label."""

import json
from collections.abc import Sequence

from ..common.messages import Message, Reply, Request
from .base import Tool, ToolCall
from .parsing import Answer, strip_reasoning
from .text import ACTION, FINAL, TextProtocol

OPEN, CLOSE = "<tool_call>", "</tool_call>"


class TaggedProtocol(TextProtocol):
    how_to_reply = "Call a tool, or reply with your answer."
    labels_answers = False
    is_taught_by_template = True

    def system_prompt(self, tools: Sequence[Tool]) -> str:
        return ""

    def request(self, messages: list[Message], tools: Sequence[Tool], *, closing: bool) -> Request:
        return Request(messages, tools=[spec.openai_schema() for spec in tools], tools_allowed=not closing)

    def around_arguments(self, name: str) -> tuple[str, str]:
        return f'{OPEN}\n{{"name": {json.dumps(name)}, "arguments": ', f"}}\n{CLOSE}"

    def parse(self, reply: Reply, tools: Sequence[Tool]) -> list[ToolCall] | Answer | None:
        text = strip_reasoning(reply.text).strip()
        if text.startswith((OPEN, "Thought:", ACTION, FINAL)) or CLOSE in text.partition(OPEN)[2]:
            return super().parse(reply, tools)
        return Answer(text) if text else None

    def answer_message(self, answer: str) -> Message:
        return {"role": "assistant", "content": answer}
