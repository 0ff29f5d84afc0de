"""The text protocol: one step a reply, in labelled lines."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..common.messages import Message, Reply, Request
from .base import Protocol, Tool, ToolCall
from .parsing import Answer, Call, parse_reply

OPTIONAL_THOUGHT = "Thought: why (optional)\n"
REACT_SYSTEM = f"""\
You work on the files of a project. Tools:
{{tools}}

Reply with one step. To use a tool:
{OPTIONAL_THOUGHT}Action: one of {{names}}
Action Input: JSON arguments
Then wait for the Observation. To finish:
Final Answer: your answer"""

ACTION, INPUT, FINAL = "Action: ", "\nAction Input: ", "Final Answer:"
_SIGNS_OF_A_RUNAWAY = ("Observation", "Final Answer", "tool_response", "</think", "<|")


def parse_step(text: str) -> tuple[str, str, dict[str, Any]] | tuple[str, str] | None:
    """`("action", name, args)`, `("final", answer)`, or None for a reply that holds no whole step."""
    step = parse_reply(text)
    if isinstance(step, Call):
        return ("action", step.name, step.args)
    return None if step is None else ("final", step.text)


class TextProtocol(Protocol):
    how_to_reply = "Reply with 'Action:' and 'Action Input:' lines, or with 'Final Answer:'."
    labels_answers = True

    def system_prompt(self, tools: Sequence[Tool]) -> str:
        lines, names = (spec.prompt_line() for spec in tools), (spec.name for spec in tools)
        return REACT_SYSTEM.format(tools="\n".join(lines), names=", ".join(names))

    def request(self, messages: list[Message], tools: Sequence[Tool], *, closing: bool) -> Request:
        return Request(messages, stop=("\nObservation:",))

    def around_arguments(self, name: str) -> tuple[str, str]:
        """What stands before and after the JSON arguments of a call."""
        return f"{ACTION}{name}{INPUT}", ""

    def parse(self, reply: Reply, tools: Sequence[Tool]) -> list[ToolCall] | Answer | None:
        step = parse_reply(reply.text)
        return [ToolCall(step.name, step.args, step.thought)] if isinstance(step, Call) else step

    def call_message(self, calls: Sequence[ToolCall], reply: Reply | None = None) -> Message:
        # What a model invents after its step must not enter the history as if it had happened.
        if reply and reply.text.count(INPUT) == 1 and not any(sign in reply.text for sign in _SIGNS_OF_A_RUNAWAY):
            return {"role": "assistant", "content": reply.text}
        thought = f"Thought: {calls[0].thought}\n" if calls[0].thought else ""
        written = "\n".join(_json(call.args).join(self.around_arguments(call.name)) for call in calls)
        return {"role": "assistant", "content": thought + written}

    def answer_message(self, answer: str) -> Message:
        return {"role": "assistant", "content": f"{FINAL} {answer}"}

    def observation(self, call: ToolCall, text: str) -> Message:
        return self.remark(text)

    def observations(self, results: Sequence[tuple[ToolCall, str]]) -> list[Message]:
        """In one message, since some chat templates refuse two of the user's in a row."""
        first, *others = super().observations(results)
        return [{**first, "content": "\n".join(message["content"] for message in (first, *others))}]

    def remark(self, text: str) -> Message:
        return {"role": "user", "content": f"Observation: {text}"}


class EnvelopeProtocol(TextProtocol):
    """The same steps as JSON objects, for a server that can enforce a JSON Schema but no grammar."""

    how_to_reply = 'Write each step as one JSON object: {"action": a tool or "Final Answer", "action_input": ...}'

    def system_prompt(self, tools: Sequence[Tool]) -> str:
        return f"{super().system_prompt(tools)}\n{self.how_to_reply}"

    def parse(self, reply: Reply, tools: Sequence[Tool]) -> list[ToolCall] | Answer | None:
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            step = json.loads(reply.text)
            if step["action"] == "Final Answer" and not isinstance(step["action_input"], str):  # a typed answer
                return Answer(_json(step["action_input"]))
        return super().parse(reply, tools)

    def call_message(self, calls: Sequence[ToolCall], reply: Reply | None = None) -> Message:
        steps = [{"action": call.name, "action_input": call.args} for call in calls]
        return {"role": "assistant", "content": _json(steps if steps[1:] else steps[0])}

    def answer_message(self, answer: str) -> Message:
        return {"role": "assistant", "content": _json({"action": "Final Answer", "action_input": answer})}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
