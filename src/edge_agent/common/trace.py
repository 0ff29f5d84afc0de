"""Events as plain lines, for `log=` and the terminal."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from ..events import Check, Compaction, Error, Event, Final, Look, Nudge, Observation, Step

Line = tuple[str, str]  # a label and its text

_VERDICTS = {"passed": "passes", "no_worse": "fails only where it failed before", "failed": "fails"}
_NUDGES = {"no_step": "No step in the reply", "cut_off": "Reply cut off", "challenged": "Answer challenged"}


def trace_lines(event: Event) -> Iterator[Line]:
    if isinstance(event, Look):
        yield "[look]", _call(event.action, event.input)
        yield "Observation:", event.text
    elif isinstance(event, Step):
        yield f"[step {event.n}]", ""
        if event.thought:
            yield "Thought:", event.thought
        yield "Action:", _call(event.action, event.input)
    elif isinstance(event, Observation):
        yield "Observation:", event.text
    elif isinstance(event, Nudge):
        yield f"[step {event.n}]", ""
        yield f"{_NUDGES[event.reason]}:", event.text
    elif isinstance(event, Compaction):
        yield "[context]", f"old observations shortened, from about {event.before} to {event.after} tokens"
    elif isinstance(event, Check):
        yield "[check]", f"{event.command}: {_VERDICTS[event.verdict]}"
        if event.text:
            yield "Observation:", event.text
    elif isinstance(event, Final):
        yield f"[step {event.n}]", ""
        if not event.done:
            yield "Not done:", _why_not_done(event)
        yield "Final Answer:", event.answer
        if event.changed:
            yield "Changed:", ", ".join(event.changed)
            yield "Checked:", f"yes, the check {_VERDICTS[event.check]}" if event.check else "no"
        for source in event.sources:
            yield "Source:", str(source)
        for warning in event.warnings:
            yield "Warning:", warning
    elif isinstance(event, Error):
        yield "Error:", event.message


def log_lines(event: Event, log: Callable[[str], object]) -> None:
    for label, text in trace_lines(event):
        log(f"{label} {text}".strip())


def _why_not_done(final: Final) -> str:
    if final.check == "failed":
        return "the check fails."
    if final.change_missing:
        return "a wanted change was not made."
    if final.unconfirmed:
        return "nothing confirms the change."
    return "nothing that was read supports the answer." if final.unsupported else "the agent stopped early."


def _call(action: str, arguments: dict[str, Any]) -> str:
    return f"{action} {json.dumps(arguments, ensure_ascii=False)}"
