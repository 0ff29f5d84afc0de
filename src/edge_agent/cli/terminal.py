"""Text for a terminal. What a model or file wrote is shown, never obeyed."""

import re

import click

# Control characters other than tab and newline, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def notify(line: str) -> None:
    """A notice, on standard error."""
    click.echo(printable(line), err=True)
