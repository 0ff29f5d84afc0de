"""Where names and numbers begin and end, so that no edit takes a part of one for the whole."""

import re
from collections.abc import Iterator

# Scripts that put no space between words, or none before an ending: there, any two characters may be a border.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar, Khmer
    "\u3000-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"  # Chinese, Japanese, Korean
)
_MARKS = "\u0300-\u036f\u0900-\u0963"  # accents and vowel signs, which `\w` leaves out
_LETTER = rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])"
_IN_NAME = rf"(?<={_LETTER})(?<!\\[nrt])(?={_LETTER})"  # the n of a written `\n` is no part of the name after it
_IN_NUMBER = r"(?<=\d)(?=\.\d)|(?<=\d\.)(?=\d)|(?<=[^\w.]\.)(?=\d)"
_AT_HYPHEN = rf"(?<={_LETTER})(?=-[^\W\d])|(?<={_LETTER}-)(?=[^\W\d])"
_INSIDE = {False: re.compile(f"{_IN_NAME}|{_IN_NUMBER}"), True: re.compile(f"{_IN_NAME}|{_IN_NUMBER}|{_AT_HYPHEN}")}
_LONGEST_SHOWN = 40

Span = tuple[int, int]


def occurrences(text: str, part: str, *, overlapping: bool = False) -> Iterator[Span]:
    start = text.find(part)
    while start >= 0:
        yield start, start + len(part)
        start = text.find(part, start + (1 if overlapping else len(part)))


def is_whole(text: str, span: Span, *, hyphens_join: bool) -> bool:
    """Whether both ends of the span lie outside every name and number."""
    inside = _INSIDE[hyphens_join].match
    return not (inside(text, span[0]) or inside(text, span[1]))


def whole_occurrences(text: str, name: str, *, hyphens_join: bool) -> Iterator[Span]:
    """Those of `occurrences` that are whole, found quickly even among millions that are not."""
    inside = _INSIDE[hyphens_join].pattern
    pattern = rf"(?s){re.escape(name)}(?!{inside})(?<!(?:{inside}).{{{len(name)}}})"  # the name first, for speed
    return (match.span() for match in re.finditer(pattern, text))


def widened(text: str, span: Span) -> str:
    """The span's text, with the rest of the names or numbers that it cuts."""
    (start, end), inside = span, _INSIDE[True].match
    while start > span[0] - _LONGEST_SHOWN and inside(text, start):
        start -= 1
    while end < span[1] + _LONGEST_SHOWN and inside(text, end):
        end += 1
    return text[start:end]
