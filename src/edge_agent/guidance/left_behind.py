"""A task often has several parts, and a value several places. A small model stops after the first."""

import re

from ..finding.roles import role_of
from ..finding.words import telling_words, words_in
from .guess import CHANGES, guess
from .state import RunState

_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)*(?![\w]|\.\d)")
_CLAUSE_END = re.compile(r"(?<=[.?!;])\s+|\n|, (?=(?:and|then) )| and (?=(?:also|then) )")
_MOST_LINES = 4
_MOST_CLAUSES = 6
_PLAIN_CHANGES = set(CHANGES) - {"fix"}


def part_left_behind(run: RunState) -> str | None:
    """Of the clauses that each ask for a change, the one of which the changes hold far less than of another."""
    clauses = [clause.strip() for clause in _CLAUSE_END.split(run.task) if len(clause.split()) > 2]
    if run.guess.kind == "fix" or run.was_declined or not 1 < len(clauses) <= _MOST_CLAUSES:
        return None
    parts = [clause for clause in clauses if (kind := guess(clause)).is_sure and kind.kind in _PLAIN_CHANGES]
    if len(parts) <= len(run.changes):
        return None
    new = (x for change in run.changes for x in (change.path, *change.diff.split("\n+")[1:]))
    made = set(words_in("\n".join(line.partition("\n")[0] for line in new)))
    held = {part: len(made.intersection(telling_words(part))) for part in parts}
    least = min(held, key=held.__getitem__)
    return least if 2 * held[least] < max(held.values()) else None


def lines_left_behind(run: RunState) -> list[str]:
    found = ((excerpt, index) for path, index in places_left_behind(run) if (excerpt := run.findings.of(path)))
    return [f"{excerpt.path}: {excerpt.text.lines[index].strip()[:120]}" for excerpt, index in found]


def places_left_behind(run: RunState) -> list[tuple[str, int]]:
    """Shown lines with a number that the run has replaced elsewhere by one of the task's.

    A plain number may be there by chance, so its line must also share a word with the task.
    """
    lines = [line for change in run.changes for line in change.diff.split("\n")[2:]]
    removed, added = ({n for x in lines if x.startswith(sign) for n in _NUMBER.findall(x)} for sign in "-+")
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
