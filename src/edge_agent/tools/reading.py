"""`read_file`: a range of numbered lines, without loading the file."""

import io
import os
from typing import Any, BinaryIO

from ..common.keys import redact
from ..common.sequences import shared_start
from ..errors import ToolError
from .documents import Line, document_lines, is_document
from .limits import BODY_CHARS, MAX_LINE_CHARS
from .secrets import HEAD_BYTES, is_private_key
from .workspace import Workspace

BOM = b"\xef\xbb\xbf"
_BLOCK = 1 << 20
KEY_BYTES = 8192  # how far past a cut we look for the rest of a key
_COUNT_LINES_UP_TO_BYTES = 50_000_000


def decode(data: bytes) -> str:
    """For showing. Edits work on the bytes, so nothing is lost here."""
    return data.decode("utf-8-sig", errors="replace")


def ends_lines_with_cr(data: bytes) -> bool:
    """As some spreadsheets on a Mac save text. Elsewhere a lone CR is part of its line, as it is for git."""
    return data.find(b"\n", 0, HEAD_BYTES) < 0 and b"\r" in data[: HEAD_BYTES - 1]


class _CrAsLf(io.FileIO):
    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer)).replace(b"\r", b"\n")
        buffer[: len(data)] = data
        return len(data)


def read_lines(workspace: Workspace, path: str, start: int, end: int | None) -> str:
    start = max(start, 1)
    if end is not None and end <= 0:
        end = None
    if end is not None and end < start:
        raise ToolError(f"end ({end}) is before start ({start}).")
    if (document := as_document(workspace, path)) is not None:
        return _document_range(document, path, start, end)
    with workspace.open_text(path) as file:
        if ends_lines_with_cr(file.read(HEAD_BYTES)):
            file = io.BufferedReader(_CrAsLf(file.fileno(), closefd=False))
        file.seek(0)
        skipped = _skip_lines(file, start - 1)
        lines: list[str] = []
        room = BODY_CHARS
        while end is None or start + len(lines) <= end:
            position = file.tell()
            line = _next_line(file)
            if line is None:
                break
            line = f"{start + len(lines)}: {line}"
            room -= len(line) + 1
            if room < 0:
                file.seek(position)
                break
            lines.append(line)
        if not lines:
            return _nothing_there(path, start, skipped)
        if left := _what_is_left(file):
            lines.append(f"[{left} more. Continue with start={start + len(lines)}.]")
    return "\n".join(lines)


def as_document(workspace: Workspace, path: str) -> list[Line] | None:
    """A document's lines, or None for any other file."""
    real = workspace.existing(path)
    if not is_document(real.name) or real.is_dir():
        return None
    lines = document_lines(real)
    head = "\n".join(line.text for line in lines).encode()[:HEAD_BYTES]
    if not workspace.allow_secrets and is_private_key(head):
        raise ToolError(f"{path!r} holds a private key. Only the user can allow it, with --allow-secrets.")
    return lines


def _document_range(document: list[Line], path: str, start: int, end: int | None) -> str:
    shown: list[str] = []
    room, previous = BODY_CHARS, ""
    for number, (label, text) in enumerate(document[start - 1 : end], start):
        line = f"[{label}]\n" * (label != previous) + f"{number}: {text}"
        if (room := room - len(line) - 1) < 0:
            break
        shown.append(line)
        previous = label
    if not shown:
        return _nothing_there(path, start, len(document))
    if left := len(document) - (start - 1) - len(shown):
        shown.append(f"[{left} line{'s' * (left > 1)} more. Continue with start={start + len(shown)}.]")
    return "\n".join(shown)


def _nothing_there(path: str, start: int, length: int) -> str:
    if start > 1:
        raise ToolError(f"{path} has only {length} lines, so start={start} is past its end.")
    return f"{path} is empty."


def masked_slice(data: bytes, first: int, last: int) -> str:
    """Part of a line, without any piece of a key that lies across one of its ends."""
    before, inside, after = data[max(first - KEY_BYTES, 0) : first], data[first:last], data[last : last + KEY_BYTES]
    whole = decode(before + inside + after)
    if (masked := redact(whole)) == whole:
        return decode(inside)
    # What the masked surroundings share with the masked whole is outside the slice; the rest is shown, masked.
    start = shared_start(masked, redact(decode(before)))
    end = shared_start(masked[::-1], redact(decode(after))[::-1])
    return masked[start : len(masked) - end]


def _next_line(file: BinaryIO) -> str | None:
    start = file.tell()
    data = file.readline(MAX_LINE_CHARS + KEY_BYTES)
    if not data:
        return None
    line = data.removesuffix(b"\n").removesuffix(b"\r")
    if len(line) <= MAX_LINE_CHARS:
        return decode(line)
    if not data.endswith(b"\n"):
        _skip_lines(file, 1)
    cut = file.tell() - start - MAX_LINE_CHARS
    return f"{masked_slice(line, 0, MAX_LINE_CHARS)} [line cut, {cut} more bytes: find the rest with grep]"


def _skip_lines(file: BinaryIO, count: int) -> int:
    """Moves past `count` lines, or to the end, and returns how many it passed."""
    passed, unterminated = 0, False
    while passed < count and (block := file.read(_BLOCK)):
        newlines = block.count(b"\n")
        if passed + newlines >= count:
            file.seek(-len(block.split(b"\n", count - passed)[-1]), os.SEEK_CUR)
            return count
        passed += newlines
        unterminated = not block.endswith(b"\n")
    return passed + unterminated


def _what_is_left(file: BinaryIO) -> str:
    size = os.fstat(file.fileno()).st_size - file.tell()
    if size > _COUNT_LINES_UP_TO_BYTES:
        return f"{size // 1_000_000} MB"
    lines = _skip_lines(file, size + 1)
    return f"{lines} line{'s' * (lines > 1)}" if lines else ""
