"""`edit_file`: finding `old`, and changing nothing but what was asked. Text in, text out."""

import difflib
import heapq
import re
import unicodedata
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ..common.keys import redact
from ..errors import ToolError
from .diffing import common_start
from .limits import MAX_EDIT_BYTES, MAX_EDIT_PLACES, MAX_HIT_CHARS
from .loose_match import loose_edit, loose_places

_BOM = "\ufeff"
_LINES_TO_COMPARE = 200
_PLACES_TO_COUNT = 100
_NEAR = 10_000  # characters

_Span = tuple[int, int]
_Edit = tuple[int, int, str]


def replace(text: str, old: str, new: str, *, everywhere: bool = False) -> str:
    if not old:
        raise ToolError("old is empty. Give the text to replace; to add to the end, use write_file with append.")
    if old == new:
        raise ToolError("old and new are the same, so nothing would change.")
    if old not in text:
        _refuse_masks(text, old)
        if not text.isascii() and unicodedata.is_normalized("NFD", text) and not unicodedata.is_normalized("NFD", old):
            old, new = (unicodedata.normalize("NFD", part) for part in (old, new))  # as the file spells its accents
    elif "\r" in old + new and not (old[0] == "\n" and "\r" + old in text):  # the edit names its own line endings
        return _splice(text, ((*span, new) for span in _chosen(text, _places(text, old, everywhere), everywhere)))
    if text.startswith(_BOM) and not old.startswith(_BOM):
        return _BOM + _replace_lines(text[1:], old, new, everywhere)
    return _replace_lines(text, old, new, everywhere)


def append(text: str, addition: str) -> str:
    """Adds whole lines, in the file's own line ending unless they name theirs."""
    if not text.removeprefix(_BOM):
        return text + addition
    ending = "\r" if _has_cr_endings(text) else _ending_near(text, len(text))
    if "\r" not in addition:
        addition = addition.replace("\n", ending)
    if not text.endswith(ending[-1]):
        return text + ending + addition.removeprefix(ending)
    return text + addition + ending * (not addition.endswith(("\n", "\r")))


def overwrite(text: str, content: str) -> str:
    """A model sees neither a BOM nor line endings, so the file keeps its own unless the content names some."""
    _refuse_masks(text, content)
    if "\r" not in content:
        usual = "\r" if _has_cr_endings(text) else "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        content = content.replace("\n", usual)
    return _BOM + content.removeprefix(_BOM) if content and text.startswith(_BOM) else content


def _refuse_masks(text: str, copied: str) -> None:
    """What `read_file` showed in place of the real bytes must not be taken for them."""
    for mask, meaning in (("\ufffd", "bytes that are not UTF-8"), ("[key]", "a secret")):
        if mask in copied and mask not in text and mask in redact(re.sub("[\udc80-\udcff]+", "\ufffd", text)):
            raise ToolError(f"{mask} stands for {meaning} in this file. Use edit_file, with an old that leaves it out.")


def _replace_lines(text: str, old: str, new: str, everywhere: bool) -> str:
    if _has_cr_endings(text):
        return _replace_lines(text.replace("\r", "\n"), old, new, everywhere).replace("\n", "\r")
    plain, old, new = (part.replace("\r\n", "\n") for part in (text, old, new))
    edits: Iterable[_Edit]
    if old in plain:
        edits = ((*span, new) for span in _chosen(plain, _places(plain, old, everywhere), everywhere))
    elif spans := _chosen(plain, loose_places(plain, old), everywhere):
        edits = (loose_edit(plain, *span, old, new) for span in spans)
    else:
        raise _miss(plain, old)
    if len(plain) < len(text):
        crlf_at = array("l", (match.start() - index for index, match in enumerate(re.finditer("\r\n", text))))
        edits = (_in_original(text, plain, crlf_at, *edit) for edit in edits)
    return _splice(text, edits)


def _has_cr_endings(text: str) -> bool:
    return "\n" not in text and "\r" in text


def _places(text: str, old: str, whole_words: bool) -> Iterator[_Span]:
    """Overlapping ones too. Renaming `total` everywhere must leave `subtotal` alone, unless there is nothing else."""
    if whole_words:
        before = rf"(?<!\w.{{{len(old)}}})" * bool(re.match(r"\w", old))  # put last, so that the search is a fast one
        word = re.compile(re.escape(old) + before + r"(?!\w)" * bool(re.match(r"\w", old[-1])), re.DOTALL)
        matches = word.finditer(text) if word.search(text) else re.finditer(re.escape(old), text)
        yield from (match.span() for match in matches)
        return
    start = -1
    while (start := text.find(old, start + 1)) >= 0:
        yield start, start + len(old)


def _chosen(text: str, places: Iterator[_Span], everywhere: bool) -> list[_Span]:
    spans = list(islice(places, MAX_EDIT_PLACES + 1 if everywhere else _PLACES_TO_COUNT))
    if len(spans) > MAX_EDIT_PLACES:
        raise ToolError(f"old matches over {MAX_EDIT_PLACES:,} places, which is the limit for one edit.")
    if len(spans) > 1 and not everywhere:
        raise _several(text, [start for start, _ in spans])
    apart: list[_Span] = []
    for span in spans:
        if not apart or span[0] >= apart[-1][1]:
            apart.append(span)
    return apart


def _in_original(text: str, plain: str, crlf_at: Sequence[int], start: int, end: int, new: str) -> _Edit:
    """Moves an edit of the LF text to the real one, less what it leaves the same, in the line endings found there."""
    same = common_start(plain[start:end], new)
    start, new = start + same, new[same:]
    same = common_start(plain[start:end][::-1], new[::-1])
    end, new = end - same, new[: len(new) - same]
    start, end = start + bisect_left(crlf_at, start), end + bisect_left(crlf_at, end)
    endings = iter(re.findall("\r?\n", text[start:end]))
    usual = _ending_near(text, end) if "\n" in new else ""
    return start, end, re.sub("\n", lambda _: next(endings, usual), new)


def _ending_near(text: str, position: int) -> str:
    newline = text.find("\n", position, position + _NEAR)
    newline = text.rfind("\n") if newline < 0 else newline
    return "\r\n" if newline > 0 and text[newline - 1] == "\r" else "\n"


def _splice(text: str, edits: Iterable[_Edit]) -> str:
    pieces, position, added = [], 0, 0
    for start, end, new in edits:
        if (added := added + len(new)) > MAX_EDIT_BYTES:
            raise ToolError(f"the result would be over the limit of {MAX_EDIT_BYTES // 1_000_000} MB.")
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def _numbered(lines: list[str], indexes: list[int]) -> str:
    return "\n".join(f"{index + 1}: {lines[index][:MAX_HIT_CHARS]}" for index in indexes)


def _several(text: str, places: list[int]) -> ToolError:
    indexes = list(dict.fromkeys(text.count("\n", 0, place) for place in places[:5]))
    count = len(places) if len(places) < _PLACES_TO_COUNT else f"{_PLACES_TO_COUNT} or more"
    shown = _numbered(text.split("\n"), indexes)
    return ToolError(f"old matches {count} places. Include more of the text around one, or set all to true:\n{shown}")


def _miss(text: str, old: str) -> ToolError:
    lines = text.split("\n")
    wanted = max((line.strip() for line in old.split("\n")), key=len)[:MAX_HIT_CHARS]
    candidates = {line.strip()[:MAX_HIT_CHARS]: index for index, line in enumerate(lines) if line.strip()}
    # Halves of words too, so that a misspelt one still points at its line.
    words = sorted(dict.fromkeys(re.findall(r"\w+", wanted)), key=len)[-6:]
    clues = {half for word in words for half in (word[: len(word) // 2], word[len(word) // 2 :])}
    likely = heapq.nlargest(_LINES_TO_COMPARE, candidates, key=lambda line: sum(map(line.__contains__, clues)))
    close = difflib.get_close_matches(wanted, likely, n=3, cutoff=0.3)
    shown = _numbered(lines, sorted(candidates[line] for line in close))
    return ToolError("old was not found in the file. " + (f"The nearest lines are:\n{shown}" if shown else "Read it."))
