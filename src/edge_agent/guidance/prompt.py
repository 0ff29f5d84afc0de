"""The wording of what guidance adds to a prompt."""

from collections.abc import Sequence

from ..common.messages import Message
from ..common.token_count import clip
from ..protocols.base import Protocol, ToolCall
from ..tools.spec import ToolSpec
from .examples import Example
from .first_look import Findings


def example_turns(protocol: Protocol, examples: list[Example], tools: Sequence[ToolSpec]) -> list[Message]:
    turns = []
    for example in examples:
        if example.call and not any(spec.name == example.call[0] for spec in tools):
            continue
        turns.append(opening(example.shown, example.task))
        if example.call:
            call = ToolCall(*example.call, id=f"sample{len(turns):03}")
            step = {"role": "assistant", "content": example.reply} if example.reply else protocol.call_message([call])
            turns += [step, protocol.observation(call, example.result)]
        turns.append(protocol.answer_message(example.answer))
    return turns


def opening(shown: str, task: str) -> Message:
    """The task comes last, where a small model heeds it most."""
    return {"role": "user", "content": f"{shown}\n\nTask: {task}" if shown else task}


def reminder(task: str) -> str:
    return f"\n\nTask: {clip(task, 100, ' […]')}"


def describe(findings: Findings) -> str:
    parts = [survey.text for survey in findings.surveys]
    parts += [f"{passage.path}:\n```\n{passage.text}\n```" for passage in findings.passages]
    if findings.missing:
        names = " or ".join(f'"{term.text}"' for term in findings.missing)
        parts.append(f"No file mentions {names}.")
    return "\n".join(parts)
