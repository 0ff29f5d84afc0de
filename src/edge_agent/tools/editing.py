"""`edit_file`: finding `old`, and changing nothing but what was asked. Text in, text out."""

import difflib
import os
import re
from bisect import bisect_left

from ..errors import ToolError
from .limits import MAX_HIT_CHARS
from .loose_match import replace_loosely

_LINES_TO_COMPARE = 2000


def replace(text: str, old: str, new: str, *, everywhere: bool = False) -> str:
    if not old:
        raise ToolError("old is empty. Give the text to replace; to add to the end, use write_file with append.")
    if old == new:
        raise ToolError("old and new are the same, so nothing would change.")
    plain, old_plain, new_plain = _with_lf(text), _with_lf(old), _with_lf(new)
    if old_plain == new_plain or (old.endswith("\r") and old in text):  # the line endings themselves are the edit
        return _splice(text, [(start, start + len(old), new) for start in _places(text, old, everywhere)])
    if old_plain in plain:
        edits = [(start, start + len(old_plain), new_plain) for start in _places(plain, old_plain, everywhere)]
    else:
        edits = replace_loosely(plain, old_plain, new_plain)
        if not edits:
            raise _miss(plain, old_plain)
        if len(edits) > 1:
            raise _several(plain, [start for start, _, _ in edits])
    crlf_at = [match.start() - index for index, match in enumerate(re.finditer("\r\n", text))]
    return _splice(text, [_in_original(text, plain, crlf_at, *edit) for edit in edits])


def append(text: str, addition: str) -> str:
    """Adds whole lines in the file's own line ending."""
    ending = _ending_near(text, len(text))
    if not text.removeprefix("\ufeff"):
        return text + addition
    addition = _with_lf(addition)
    if not text.endswith("\n"):
        addition = "\n" + addition.removeprefix("\n")
    elif not addition.endswith("\n"):
        addition += "\n"
    return text + addition.replace("\n", ending)


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _places(text: str, old: str, everywhere: bool) -> list[int]:
    if everywhere:
        # Renaming `total` must leave `subtotal` alone.
        edges = [r"(?<!\w)" * bool(re.match(r"\w", old)), r"(?!\w)" * bool(re.match(r"\w", old[-1]))]
        places = [match.start() for match in re.finditer(re.escape(old).join(edges), text)]
        places = places or [match.start() for match in re.finditer(re.escape(old), text)]
    else:
        places = []
        while len(places) < 100 and (found := text.find(old, places[-1] + 1 if places else 0)) >= 0:
            places.append(found)
        if len(places) > 1:
            raise _several(text, places)
    if not places:
        raise _miss(text, old)
    return places


def _in_original(text: str, plain: str, crlf_at: list[int], start: int, end: int, new: str) -> tuple[int, int, str]:
    """Moves an edit of the LF text to the real one, less what it leaves the same, in the line endings found there."""
    same = len(os.path.commonprefix([plain[start:end], new]))
    start, new = start + same, new[same:]
    same = len(os.path.commonprefix([plain[start:end][::-1], new[::-1]]))
    end, new = end - same, new[: len(new) - same]
    start, end = start + bisect_left(crlf_at, start), end + bisect_left(crlf_at, end)
    endings = iter(re.findall("\r?\n", text[start:end]))
    usual = _ending_near(text, end) if "\n" in new else ""
    return start, end, re.sub("\n", lambda _: next(endings, usual), new)


def _ending_near(text: str, position: int) -> str:
    newline = text.find("\n", position)
    newline = text.rfind("\n") if newline < 0 else newline
    return "\r\n" if newline > 0 and text[newline - 1] == "\r" else "\n"


def _splice(text: str, edits: list[tuple[int, int, str]]) -> str:
    pieces, position = [], 0
    for start, end, new in edits:
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def _numbered(lines: list[str], indexes: list[int]) -> str:
    return "\n".join(f"{index + 1}: {lines[index][:MAX_HIT_CHARS]}" for index in indexes)


def _several(text: str, places: list[int]) -> ToolError:
    indexes = list(dict.fromkeys(text.count("\n", 0, place) for place in places[:5]))
    count = len(places) if len(places) < 100 else "100 or more"
    shown = _numbered(text.split("\n"), indexes)
    return ToolError(f"old matches {count} places. Include more of the text around one, or set all to true:\n{shown}")


def _miss(text: str, old: str) -> ToolError:
    lines = text.split("\n")
    wanted = max((line.strip() for line in old.split("\n")), key=len)[:MAX_HIT_CHARS]
    candidates = {line.strip()[:MAX_HIT_CHARS]: index for index, line in enumerate(lines) if line.strip()}
    words = re.findall(r"\w+", wanted)
    likely = sorted(candidates, key=lambda line: -sum(word in line for word in words))[:_LINES_TO_COMPARE]
    close = difflib.get_close_matches(wanted, likely, n=3, cutoff=0.3)
    shown = _numbered(lines, sorted(candidates[line] for line in close))
    return ToolError("old was not found in the file. " + (f"The nearest lines are:\n{shown}" if shown else "Read it."))
