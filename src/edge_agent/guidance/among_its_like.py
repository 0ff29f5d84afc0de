"""Entries that a model adds to the end of a file, though they belong in a list above."""

import textwrap
from difflib import SequenceMatcher

from ..finding.passages import Text, margin_of
from .line_edits import Edit, is_sound, soundest

_LEAST_LIKENESS, _AS_ALIKE = 0.5, 0.9  # the second beside the best
_MOST_LINES, _LINE_CHARS = 2000, 200


def among_its_like(text: Text, new: list[str]) -> Edit | None:
    """After the last of the entries that resemble them most. Only lines that would break the file at its end."""
    end = len(text.lines)
    if not new or is_sound(text, Edit(range(end, end), new)):
        return None
    first = new[0].strip()[:_LINE_CHARS]
    entries = {i: x.strip()[:_LINE_CHARS] for i, x in enumerate(text.lines[:_MOST_LINES]) if x.endswith(",")}
    likeness = {i: SequenceMatcher(None, first, x).ratio() for i, x in entries.items() if i not in text.comment_lines}
    if (best := max(likeness.values(), default=0)) < _LEAST_LIKENESS or first in entries.values():
        return None
    at = max(index for index in likeness if likeness[index] >= _AS_ALIKE * best) + 1
    lines = textwrap.indent(textwrap.dedent("\n".join(new)), margin_of(text.lines[at - 1])).split("\n")
    edit = soundest(text, [Edit(range(at, at), [*lines[:-1], f"{lines[-1].removesuffix(',')},"])])
    return edit if is_sound(text, edit) else None
