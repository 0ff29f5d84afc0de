"""A run's events on the terminal: the trace on standard error, the answer on standard output."""

import json
import shutil
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, redirect_stdout
from typing import TYPE_CHECKING, Any, TextIO

import click

from ..common.trace import trace_lines
from ..events import Event, Final, Nudge, Observation, Progress, Start, Step, Token, Tokens, to_dict
from .main import FAILED, UNFINISHED
from .terminal import is_capable, is_terminal, printable, styled

if TYPE_CHECKING:
    from .live import Preview

_OBSERVATION_LINES = 4
_MAX_CHARS = 300  # of an action, or of a line of an observation
_STYLES: dict[str, dict[str, Any]] = {
    "Thought:": {"fg": "magenta"},
    "Action:": {"fg": "cyan"},
    "Observation:": {"dim": True},
    "Final Answer:": {"fg": "green"},
    "Changed:": {"fg": "green"},
    "Source:": {"dim": True},
    "Error:": {"fg": "red"},
}


class Activity:
    """Shows, on a terminal, that the model is reading or what it is writing."""

    def __init__(self, *, in_steps: bool) -> None:
        self._in_steps = in_steps
        self._preview: Preview | None = None

    def update(self, event: Progress | Token) -> None:
        if self._preview is None and is_capable(sys.stderr):
            from .live import Preview

            self._preview = Preview(event.n if self._in_steps else None)
        if self._preview:
            self._preview.update(event)

    def close(self) -> None:
        if self._preview:
            self._preview.close()
        self._preview = None


def show_run(events: Generator[Event, None, None], *, as_json: bool = False, markdown: bool = False) -> list[Event]:
    """Shows the events as they come, and returns those that last."""
    out = sys.stdout
    seen: list[Event] = []
    # A tool's own prints must not end up in the answer.
    with closing(events), closing(Activity(in_steps=True)) as activity, redirect_stdout(sys.stderr):
        for event in events:
            if isinstance(event, Progress | Token):
                if not as_json:
                    activity.update(event)
                continue
            activity.close()
            seen.append(event)
            if as_json:
                print_json(to_dict(event), out)
            else:
                _show(event, out, markdown)
    return seen


def exit_status(last: Event) -> int:
    if not isinstance(last, Final):
        return FAILED
    return 0 if last.done else UNFINISHED


def print_json(data: Any, out: TextIO | None = None) -> None:
    click.echo(json.dumps(data, default=str), out)


def print_answer(text: str, out: TextIO, *, markdown: bool) -> None:
    if markdown and is_capable(out):
        from rich.console import Console

        from .markdown import Answer

        Console(file=out).print(Answer(text))
    else:
        click.echo(printable(text), out)


def _show(event: Event, out: TextIO, markdown: bool) -> None:
    on_one_screen = is_terminal(out) and is_terminal(sys.stderr)
    for label, text in trace_lines(event):
        answer = label == "Final Answer:"
        shown = "" if answer and on_one_screen else _shortened(label, text)
        click.echo(trace_line(label, shown, sys.stderr), err=True)
        if answer and isinstance(event, Final):
            if event.value is not None and printable(text) != text:
                text = json.dumps(event.value)  # our escapes are not JSON's
            print_answer(text, out, markdown=markdown)


def trace_line(label: str, text: str, stream: TextIO) -> str:
    """Further lines are indented, so that a file's text cannot pass for a line of the trace."""
    style = _STYLES.get(label, {"bold": True} if label.startswith("[") else {"fg": "yellow"})
    body = styled(text.replace("\n", "\n  "), stream, **(style if label == "Observation:" else {}))
    return styled(label, stream, **style) + (f" {body}" if text else "")


def _shortened(label: str, text: str) -> str:
    if label == "Action:":
        return _cut(text, _MAX_CHARS)
    if label != "Observation:":
        return text
    lines = text.splitlines() or [""]
    if len(lines) == 1 or text.startswith("ERROR") or not is_terminal(sys.stderr):
        width = _MAX_CHARS
    else:
        width = max(shutil.get_terminal_size().columns - len(label) - 1, 20)
    if len(lines) > _OBSERVATION_LINES + 1:
        lines[_OBSERVATION_LINES:] = [f"… {len(lines) - _OBSERVATION_LINES} more lines"]
    return "\n".join(_cut(line, width) for line in lines)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def replay_lines(event: Event) -> Iterator[tuple[str, str]]:
    """The whole trace of a logged event, with its timings and tokens."""
    if isinstance(event, Start):
        yield "[start]", f"{event.model}, at most {event.max_steps} steps, tools: {', '.join(event.tools)}"
    for label, text in trace_lines(event):
        if label.startswith("[step") and isinstance(event, Step | Nudge | Final):
            text = _cost(event.latency_ms, event.tokens)
        yield label, text
    if isinstance(event, Observation):
        yield from (("Diff:", "\n" + change.diff) for change in event.changes)
    if isinstance(event, Final):
        yield "[total]", _cost(event.elapsed_ms, event.total_tokens)


def _cost(milliseconds: int, tokens: Tokens) -> str:
    counts = f"{tokens.read} tokens read, {tokens.cached} cached, {tokens.written} written"
    return f"{milliseconds / 1000:.1f} s, {counts}{' (estimated)' * tokens.estimated}"
