"""Text for a terminal. What a model or file wrote is shown, never obeyed."""

import os
import re
from typing import Any, TextIO

import click

# Control characters other than tab and newline, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def notify(line: str) -> None:
    """A notice, on standard error."""
    click.echo(printable(line), err=True)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def is_capable(stream: TextIO | None) -> bool:
    """Whether it is a terminal that can redraw a line."""
    return is_terminal(stream) and os.environ.get("TERM") != "dumb"


def styled(text: str, stream: TextIO, **style: Any) -> str:
    """Printable text, in `click.style`'s style where the stream shows it and the user wants it."""
    plain = not style or os.environ.get("NO_COLOR") or not is_capable(stream)
    return printable(text) if plain else click.style(printable(text), **style)
