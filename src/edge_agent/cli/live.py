"""What is under way, drawn below the trace and wiped when it is done: the model's progress, then its words."""

import sys
import time
from collections.abc import Iterator

from rich.console import Console, ConsoleOptions
from rich.live import Live
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from ..events import Progress, Token
from .markdown import Answer
from .terminal import printable

_MAX_CHARS = 6000  # more than a screen holds


class Preview:
    """Of an agent's step, or with None of a plain reply, which is Markdown."""

    def __init__(self, step: int | None) -> None:
        self._step, self._text, self._counts, self._since = step, "", "", time.monotonic()
        self._live = Live(
            self,
            console=Console(file=sys.stderr, force_terminal=True),
            transient=True,
            refresh_per_second=6,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()

    def update(self, event: Progress | Token) -> None:
        if isinstance(event, Token):
            self._text = (self._text + event.text)[-_MAX_CHARS:]
        elif event.total:
            self._counts = f" {event.read or 0}/{event.total} tokens,"

    def close(self) -> None:
        self._live.stop()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        text = self._text.strip()
        waiting = f"Reading…{self._counts} {time.monotonic() - self._since:.0f} s"
        body = Answer(text) if text and self._step is None else Text(printable(text) or waiting, style="dim")
        if self._step is not None:
            yield from (Segment(f"[step {self._step}]", Style(bold=True)), Segment.line())
        # Lines that scroll off the screen could not be wiped.
        for line in console.render_lines(body, options, pad=False)[-max(console.height - 3, 1) :]:
            yield from line
            yield Segment.line()
