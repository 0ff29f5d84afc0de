"""Where `old` is in a text, or why no place can be chosen."""

import difflib
import heapq
import re
from collections.abc import Iterator
from itertools import islice

from ..common.keys import redact
from ..errors import ToolError
from .integrity import check_whole_characters
from .limits import MAX_EDIT_PLACES, MAX_HIT_CHARS
from .loose_match import loose_places
from .words import Span, is_whole, occurrences, widened

_LINES_TO_COMPARE = 200
_PLACES_TO_COUNT = 100
_PLACES_TO_TRY = 1000  # for the one that is whole
_RESPELT = 0.6  # how alike two spellings of one word are, at least


def places(text: str, old: str, new: str, everywhere: bool) -> tuple[list[Span], bool]:
    """The spans to change, and whether they hold `old` as written. If not, they do up to white space."""
    found = _bounded(text, occurrences(text, old, overlapping=not everywhere), everywhere)
    check_whole_characters(text, found)
    if spans := _whole(text, found, old, everywhere):
        return _chosen(text, spans, everywhere), True
    loose = _bounded(text, loose_places(text, old), everywhere)
    check_whole_characters(text, loose)
    if spans := _whole(text, loose, old, everywhere):
        return _chosen(text, spans, everywhere), False
    if found and _respells(text, found, old, new):
        return _chosen(text, found, everywhere), True
    if parts := found or loose:
        lines = _lines_at(text, parts)
        raise ToolError(f"old matches only a part of a longer name or number. Give all of it, if you mean it:\n{lines}")
    raise _miss(text, old)


def left_alone(text: str, old: str) -> list[str]:
    """The longer names and numbers that hold `old`, and that replacing it everywhere does not change."""
    found = list(islice(occurrences(text := redact(text), old), MAX_EDIT_PLACES))
    whole = set(_whole(text, found, old, True))
    parts = islice((span for span in found if span not in whole), _PLACES_TO_TRY if whole else 0)
    return list(dict.fromkeys(widened(text, span) for span in parts))


def _bounded(text: str, found: Iterator[Span], everywhere: bool) -> list[Span]:
    limit = MAX_EDIT_PLACES if everywhere else _PLACES_TO_TRY
    spans = list(islice(found, limit + 1))
    if len(spans) <= limit:
        return spans
    if everywhere:
        raise ToolError(f"old matches over {MAX_EDIT_PLACES:,} places, which is the limit for one edit.")
    raise _several(text, spans)


def _whole(text: str, spans: list[Span], old: str, everywhere: bool) -> list[Span]:
    hyphens_join = not (everywhere and old.isidentifier())  # a name is renamed in `n-count` too
    return [span for span in spans if is_whole(text, span, hyphens_join=hyphens_join)]


def _respells(text: str, spans: list[Span], old: str, new: str) -> bool:
    """A spelling may be corrected inside plain words: `recieve` in `recieved`."""
    words = (widened(text, span) for span in spans)
    plain = (old + new).isalpha() and all(word.isalpha() and word[1:].islower() for word in words)
    return plain and len(old + new) < MAX_HIT_CHARS and difflib.SequenceMatcher(None, old, new).ratio() >= _RESPELT


def _chosen(text: str, spans: list[Span], everywhere: bool) -> list[Span]:
    if len(spans) > 1 and not everywhere:
        raise _several(text, spans)
    apart: list[Span] = []
    for span in spans:
        if not apart or span[0] >= apart[-1][1]:
            apart.append(span)
    return apart


def _numbered(lines: list[str], indexes: list[int]) -> str:
    return "\n".join(f"{index + 1}: {redact(lines[index])[:MAX_HIT_CHARS]}" for index in indexes)


def _lines_at(text: str, spans: list[Span]) -> str:
    return _numbered(text.split("\n"), list(dict.fromkeys(text.count("\n", 0, start) for start, _ in spans[:5])))


def _several(text: str, spans: list[Span]) -> ToolError:
    count = len(spans) if len(spans) < _PLACES_TO_COUNT else f"{_PLACES_TO_COUNT} or more"
    shown = _lines_at(text, spans)
    return ToolError(f"old matches {count} places. Include more of the text around one, or set all to true:\n{shown}")


def _miss(text: str, old: str) -> ToolError:
    if not text.strip():
        return ToolError("old was not found: there is no text in the file. Use write_file.")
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
