"""Asking the user before a change."""

import json
import os
import stat
import sys
import termios
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TextIO

import click

from ..tools import Approval
from .terminal import is_terminal, notify, styled

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_FILES = "changes to files"


class Consent:
    """An approval callback. "Always" holds for changes to files, or for the one other tool that was asked about."""

    def __init__(self) -> None:
        self._always: set[str] = set()
        self._told_how = False

    def __call__(self, approval: Approval) -> bool | str:
        if not can_ask():
            if not self._told_how:
                notify(f"{approval.tool} was not run: there is no terminal to ask on. Allow changes with --yes.")
            self._told_how = True
            return "changes are not allowed in this run. Give your final answer."
        scope = _FILES if approval.diff is not None else approval.tool
        for line in _proposal(approval):
            click.echo(line, err=True)
        if scope in self._always:
            return True
        _drop_typed_ahead()
        while True:
            answer = _ask(f"Allow {'this change' if scope == _FILES else scope}? [y]es, [n]o, [a]lways: ")
            word, _, reason = ("no ." if answer is None else answer).replace(",", " ", 1).partition(" ")
            if word.lower() in ("n", "no"):
                return False if answer is None else reason.strip() or _ask("Tell the model why (optional): ") or False
            if word.lower() in ("a", "always") and not reason:
                self._always.add(scope)
                notify(f"Allowing {scope} from now on.")
                return True
            if word.lower() in ("y", "yes") and not reason:
                return True


def can_ask() -> bool:
    return is_terminal(sys.stderr) and _keyboard() is not None


def agrees(question: str) -> bool:
    _drop_typed_ahead()
    return (_ask(f"{question} [y]es, [N]o: ") or "").lower() in ("y", "yes")


def _drop_typed_ahead() -> None:
    """What was typed before the question appeared is no answer to it."""
    with suppress(termios.error):
        termios.tcflush(_keyboard() or sys.stdin, termios.TCIFLUSH)


def _keyboard() -> TextIO | None:
    return sys.stdin if is_terminal(sys.stdin) else _terminal_behind_a_pipe()


@cache
def _terminal_behind_a_pipe() -> TextIO | None:
    with suppress(OSError, ValueError, AttributeError):
        if not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode):  # `</dev/null` means that nobody is there
            return open("/dev/tty", errors="replace")
    return None


def _ask(question: str) -> str | None:
    """None at the end of input."""
    click.echo(styled(question, sys.stderr, bold=True), err=True, nl=False)
    line = (_keyboard() or sys.stdin).readline()
    if not line:
        notify("")
    return line.strip() if line else None


def _proposal(approval: Approval) -> Iterator[str]:
    if approval.diff is not None:
        for line in approval.diff.split("\n"):
            yield styled(line, sys.stderr, fg=_COLOURS.get(line[:1]))
        return
    for name, value in approval.args.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
        yield styled(f"{name}:", sys.stderr, bold=True)
        for line in text.split("\n"):  # behind a bar, so that no line can pass for one of ours
            yield styled(f"| {line}", sys.stderr, fg="yellow")
