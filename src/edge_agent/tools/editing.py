"""`edit_file` and `write_file`: changing nothing but what was asked. Text in, text out."""

import re
import unicodedata
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from ..errors import ToolError
from . import integrity
from .diffing import common_start
from .limits import MAX_EDIT_BYTES
from .loose_match import aligned_edit, loose_edit
from .matching import places

_BOM = "\ufeff"
_NEAR = 10_000  # characters

_Edit = tuple[int, int, str]


def replace(text: str, old: str, new: str, *, everywhere: bool = False) -> str:
    if not old:
        raise ToolError("old is empty. Give the text to replace; to add to the end, use write_file with append.")
    if old == new:
        raise ToolError("old and new are the same, so nothing would change.")
    integrity.check_old(text, old)
    result = _replace(text, old, new, everywhere)
    integrity.check_keys_kept(text, result, old)
    return result


def _replace(text: str, old: str, new: str, everywhere: bool) -> str:
    if old not in text:
        if not text.isascii() and unicodedata.is_normalized("NFD", text) and not unicodedata.is_normalized("NFD", old):
            old, new = (unicodedata.normalize("NFD", part) for part in (old, new))  # as the file spells its accents
    elif "\r" in old + new and not (old[0] == "\n" and "\r" + old in text):  # the edit names its own line endings
        spans, as_written = places(text, old, new, everywhere)
        if as_written:
            return splice(text, (aligned_edit(text, *span, old, new) for span in spans))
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
    integrity.check_content(text, content)
    if "\r" not in content:
        usual = "\r" if _has_cr_endings(text) else "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        content = content.replace("\n", usual)
    return _BOM + content.removeprefix(_BOM) if content and text.startswith(_BOM) else content


def _replace_lines(text: str, old: str, new: str, everywhere: bool) -> str:
    if _has_cr_endings(text):
        return _replace_lines(text.replace("\r", "\n"), old, new, everywhere).replace("\n", "\r")
    plain, old, new = (part.replace("\r\n", "\n") for part in (text, old, new))
    spans, as_written = places(plain, old, new, everywhere)
    edits = ((aligned_edit if as_written else loose_edit)(plain, *span, old, new) for span in spans)
    if len(plain) < len(text):
        crlf_at = array("l", (match.start() - index for index, match in enumerate(re.finditer("\r\n", text))))
        edits = (_in_original(text, plain, crlf_at, *edit) for edit in edits)
    return splice(text, edits)


def _has_cr_endings(text: str) -> bool:
    return "\n" not in text and "\r" in text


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


def splice(text: str, edits: Iterable[_Edit]) -> str:
    pieces, position, added = [], 0, 0
    for start, end, new in edits:
        if (added := added + len(new)) > MAX_EDIT_BYTES:
            raise ToolError(f"the result would be over the limit of {MAX_EDIT_BYTES // 1_000_000} MB.")
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])
