"""From our unified diffs to the protocol's, which are pairs of old and new text. Each hunk makes one pair."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from acp import schema

_HUNK = re.compile(r"@@ -\d+,(\d+) \+(\d+),(\d+) @@")


def text_content(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(type="content", content=schema.TextContentBlock(type="text", text=text))


def shown_diff(diff: str, root: Path) -> tuple[list[Any], list[schema.ToolCallLocation]]:
    """The content and the locations of a tool call. The diff may cover several files."""
    content: list[Any] = []
    locations: dict[str, schema.ToolCallLocation] = {}
    names: dict[str, str | None] = {}
    lines = iter(diff.split("\n"))
    for line in lines:
        if line[:4] in ("--- ", "+++ "):
            names[line[0]] = None if line[4:] == "/dev/null" else line[len("--- a/") :]
            continue
        path = str(root / (names.get("+") or names.get("-") or ""))
        if hunk := _HUNK.fullmatch(line):
            old, new, unchanged, note = _sides(lines, int(hunk[1]), int(hunk[3]))
            before = None if names.get("-") is None else old
            content.append(schema.FileEditToolCallContent(type="diff", path=path, old_text=before, new_text=new))
            locations.setdefault(path, schema.ToolCallLocation(path=path, line=max(int(hunk[2]) + unchanged, 1)))
        else:
            note = line
            locations.setdefault(path, schema.ToolCallLocation(path=path))
        if note:
            content.append(text_content(f"{' → '.join(dict.fromkeys(filter(None, names.values())))}: {note}"))
    return content, list(locations.values())


def _sides(lines: Iterator[str], old_count: int, new_count: int) -> tuple[str, str, int, str]:
    """A hunk's old and new text, how many lines come before its first change, and the note that cuts it short."""
    old: list[str] = []
    new: list[str] = []
    marks, note = [], ""
    while len(old) < old_count or len(new) < new_count:
        line = next(lines, "")
        if line[:1] not in (" ", "-", "+"):
            note = line
            break
        marks.append(line[0])
        old += [f"{line[1:]}\n"] * (line[0] != "+")
        new += [f"{line[1:]}\n"] * (line[0] != "-")
    return "".join(old), "".join(new), len(marks) - len("".join(marks).lstrip(" ")), note
