"""`read_file`: a range of numbered lines, without loading the file."""

import io
import os
from typing import Any, BinaryIO

from ..errors import ToolError
from .limits import BODY_CHARS, MAX_LINE_CHARS
from .secrets import HEAD_BYTES
from .workspace import Workspace

BOM = b"\xef\xbb\xbf"
_BLOCK = 1 << 20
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
            if start == 1:
                return f"{path} is empty."
            raise ToolError(f"{path} has only {skipped} lines, so start={start} is past its end.")
        if left := _what_is_left(file):
            lines.append(f"[{left} more. Continue with start={start + len(lines)}.]")
    return "\n".join(lines)


def _next_line(file: BinaryIO) -> str | None:
    start = file.tell()
    data = file.readline(MAX_LINE_CHARS + len("\r\n"))
    if not data:
        return None
    line = data.removesuffix(b"\n").removesuffix(b"\r")
    if len(line) <= MAX_LINE_CHARS:
        return decode(line)
    if not data.endswith(b"\n"):
        _skip_lines(file, 1)
    cut = file.tell() - start - MAX_LINE_CHARS
    return f"{decode(line[:MAX_LINE_CHARS])} [line cut, {cut} more bytes: find the rest with grep]"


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
