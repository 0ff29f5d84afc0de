"""A value often stands in several places. A small model stops after the first."""

import re

from ..finding.roles import role_of
from ..finding.words import telling_words, words_in
from .findings import removed_and_added
from .state import RunState

_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)*(?![\w]|\.\d)")
_MOST_LINES = 4


def lines_left_behind(run: RunState) -> list[str]:
    found = ((excerpt, index) for path, index in places_left_behind(run) if (excerpt := run.findings.of(path)))
    return [f"{excerpt.path}: {excerpt.text.lines[index].strip()[:120]}" for excerpt, index in found]


def places_left_behind(run: RunState) -> list[tuple[str, int]]:
    """Shown lines with a number that the run has replaced elsewhere by one of the task's.

    A plain number may be there by chance, so its line must also share a word with the task.
    """
    sides = [removed_and_added(change) for change in run.changes]
    removed, added = ({n for lines in sides for x in lines[side] for n in _NUMBER.findall(x)} for side in (0, 1))
    if run.guess.kind != "set" or run.was_declined or not (added - removed) & set(_NUMBER.findall(run.task)):
        return []
    asked = set(telling_words(run.task)) - set(words_in(" ".join(run.changed)))
    left = []
    for excerpt in run.findings.passages:
        text = excerpt.text
        for index in excerpt.indexes if role_of(text.path) != "history" else ():
            old = (removed - added) & set(_NUMBER.findall(text.lines[index]))
            place = words_in("\n".join(text.lines[at] for at in (*text.headings(index), index)))
            if old and (any(n.count(".") > 1 for n in old) or any(not w.isdigit() for w in asked.intersection(place))):
                left.append((text.path, index))
    return left[:_MOST_LINES]
