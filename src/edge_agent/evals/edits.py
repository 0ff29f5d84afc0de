"""Check a changed file by its content."""

import json
import re
from pathlib import PurePosixPath

from ..errors import UsageError
from .tasks import WantedChange

_EITHER_QUOTE = {".py", ".js", ".mjs", ".ts", ".toml"}
_FREE_SPACING = {*_EITHER_QUOTE, ".json", ".ini", ".cfg"}
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w.]+|[<>=!*/+-]=+|\*\*|//|&&|\|\||\S""")


def right_texts(change: WantedChange, before: str | None) -> list[str]:
    """What the file may hold afterwards. The first is the reference solution."""
    if change.content:
        return change.content
    if before is None:
        raise UsageError(f"{change.path} is not in the project")
    newline = "\r\n" if "\r\n" in before else "\n"
    if change.append:
        ended = before if not before or before.endswith("\n") else before + newline
        return [ended + (added.rstrip("\n") + "\n").replace("\n", newline) for added in change.append]
    old = change.old.replace("\n", newline)
    count = before.count(old)
    if count == 0 or (count > 1 and not change.everywhere):
        raise UsageError(f"`old` is {count} times in {change.path}: make it unique, or set `everywhere = true`")
    if change.old in change.new:
        raise UsageError("`new` is the same as `old`")
    return [before.replace(old, new.replace("\n", newline)) for new in change.new]


def is_right(change: WantedChange, before: str | None, after: str | None) -> bool:
    """For a copy, `before` is the text of its source. A file that is gone has no text."""
    if change.delete or after is None:
        return change.delete and after is None
    if change.same_as:
        return after == before
    suffix = PurePosixPath(change.path).suffix.lower()
    if change.content:
        return any(_same_content(right, after, suffix) for right in change.content)
    ending = "\r" if "\r\n" in (before or "") else ""
    original = _lines(before or "", ending)

    def lines(text: str) -> list[str]:
        # Blank lines around an addition are a matter of taste.
        kept = len(original) if change.append else len(text)
        return [line for index, line in enumerate(_lines(text, ending)) if index < kept or line.strip()]

    return any(_same_lines(lines(right), lines(after), set(original), suffix) for right in right_texts(change, before))


def _lines(text: str, ending: str) -> list[str]:
    """Lines with their CR. Line breaks at the file's very end may come or go."""
    lines = (text if text.endswith("\n") else text + ending).split("\n")
    while lines and lines[-1] in ("", "\r"):
        lines.pop()
    return lines


def _same_lines(wanted: list[str], found: list[str], original: set[str], suffix: str) -> bool:
    """Lines that were to stay must be the same to the byte."""
    return len(wanted) == len(found) and all(
        a == b
        or (a not in original and a.endswith("\r") == b.endswith("\r") and _meaning(a, suffix) == _meaning(b, suffix))
        for a, b in zip(wanted, found, strict=True)
    )


def _same_content(right: str, after: str, suffix: str) -> bool:
    if suffix == ".json":
        try:
            return json.dumps(json.loads(right), sort_keys=True) == json.dumps(json.loads(after), sort_keys=True)
        except (ValueError, RecursionError):
            return right == after
    wanted, found = ([_meaning(line, suffix) for line in text.splitlines() if line.strip()] for text in (right, after))
    return wanted == found


def _meaning(line: str, suffix: str) -> list[str]:
    """The line, apart from what its language leaves to style."""
    line = line.rstrip()
    if suffix not in _FREE_SPACING:
        return [line]
    tokens = _TOKEN.findall(line)
    if suffix in _EITHER_QUOTE:
        tokens = [f'"{token[1:-1]}"' if len(token) > 1 and token[0] == "'" else token for token in tokens]
    return [line[: len(line) - len(line.lstrip())], *tokens]
