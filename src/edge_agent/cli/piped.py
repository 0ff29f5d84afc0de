"""Standard input as material for a task."""

import os
import select
import sys

from ..errors import UsageError
from ..guidance.job import MAX_MATERIAL_CHARS
from .terminal import is_terminal, notify

_QUIET_SECONDS = 1
_PATIENCE_SECONDS = 20  # a parent program may leave us a pipe that it never writes to or closes


def read_piped() -> str:
    try:
        descriptor = sys.stdin.fileno()
    except (AttributeError, OSError, ValueError):  # it is closed, or no real file
        return ""
    data, has_told = bytearray(), False
    while not is_terminal(sys.stdin):
        if select.select([descriptor], [], [], _PATIENCE_SECONDS if has_told else _QUIET_SECONDS)[0]:
            if not (chunk := os.read(descriptor, 1 << 20)):
                break
            data += chunk
            if len(data) > MAX_MATERIAL_CHARS:
                raise UsageError(
                    f"Standard input is over {MAX_MATERIAL_CHARS // 10**6} MB. Save it, and name the file."
                )
        elif not has_told:
            notify("Waiting for standard input to end. If there is none, add </dev/null to the command.")
            has_told = True
        elif not data:
            notify(f"Nothing came on standard input in {_PATIENCE_SECONDS} seconds, so the task runs without it.")
            break
    if b"\0" in data:
        raise UsageError("Standard input is binary or UTF-16. Pipe UTF-8 text, or save it and name the file.")
    return data.decode("utf-8-sig", errors="replace")
