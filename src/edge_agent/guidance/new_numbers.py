"""Does a number that an edit writes follow from the task? At a wrong line, a small model makes one up."""

import re
from collections.abc import Iterator
from math import isclose, log

from ..events import Change
from ..finding.line_odds import Odds, as_odds
from ..tools.reading import decode
from ..tools.tables.numbers import readings
from ..tools.writing import Write
from .findings import removed_and_added
from .support import UNIT_FACTORS

_NUMBER = re.compile(r"\d+(?:[.,_]\d+)*")
_WHOLE_NUMBER = re.compile(rf"(?<![\w.]){_NUMBER.pattern}")
_MOST_NUMBERS, _MOST_DIGITS = 20, 20
_FAVOUR = 8  # a factor for the odds of a line


def made_up_number(task: str, write: Write) -> str | None:
    """Only of an edit that changes or appends numbers and nothing else, for a task that gives numbers."""
    before, after = (set((text or b"").splitlines()) for text in (write.before, write.after))
    if not len(before - after) == len(after - before) == 1:
        return None
    old, new = (decode(lines.pop()) for lines in (before - after, after - before))
    if _NUMBER.sub("0", old) != _NUMBER.sub("0", new):
        return _appended_number(task, old, new)
    changed = [pair for pair in zip(_NUMBER.findall(old), _NUMBER.findall(new), strict=True) if pair[0] != pair[1]]
    if len(changed) != 1 or changed[0][1] in task:
        return None
    (was, now), given = changed[0], _NUMBER.findall(task)[:_MOST_NUMBERS]
    dotted = [number for number in given if "." in number]
    if dotted and any(map(_is_a_version, (*dotted, was, now))):  # they have no units
        return None if any(now.startswith(version) for version in dotted) else str(now)
    if not (any(map(_values, given)) and _values(was) and any(_values(now))):
        return None
    return None if any(_follows(said, was, now) for said in given) else str(now)


def favouring_the_old_number(odds: Odds, task: str) -> Odds:
    """A task that gives the old number beside the new one says which line it means."""
    given = set(_WHOLE_NUMBER.findall(task[:1000]))
    if len(given) != 2 or not (holders := {line for line in odds if _holds_just_one(line.content, given)}):
        return odds
    favoured = {line for line in holders if line.at not in line.passage.text.comment_lines}
    return as_odds({line: log(share * (_FAVOUR if line in favoured else 1)) for line, share in odds.items()})


def _holds_just_one(line: str, numbers: set[str]) -> bool:
    """And that one is too long to be there by chance."""
    held = numbers.intersection(_WHOLE_NUMBER.findall(line))
    return len(held) == 1 and len(held.pop()) > 1


def without_converted_numbers(task: str, changes: list[Change]) -> str:
    """The task without the numbers that a change holds in another form, as 300 holds "5 minutes"."""
    sides = [removed_and_added(change) for change in changes]
    removed, added = (_NUMBER.findall("\n".join(x for lines in sides for x in lines[side])) for side in (0, 1))
    old = [number for number in removed if number not in added][:_MOST_NUMBERS] or ["0"]
    known = {*removed, *_NUMBER.findall(task)}
    new = [number for number in added if number not in known][:_MOST_NUMBERS]

    def unless_held(said: re.Match[str]) -> str:
        is_the_old = new and any(_follows(said[0], "0", was) for was in old)
        return "" if is_the_old or any(_follows(said[0], was, now) for was in old for now in new) else said[0]

    return _NUMBER.sub(unless_held, task)


def _appended_number(task: str, old: str, new: str) -> str | None:
    """The model counts on at the end of a line of numbers, and writes none of the task's."""
    more, given = new.removeprefix(old), _NUMBER.findall(task)[:_MOST_NUMBERS]
    added = _NUMBER.findall(more) if new.startswith(old) and not any(map(str.isalpha, more)) else []
    is_given = any(now in task or _follows(said, "0", now) for said in given for now in added)
    return str(added[-1]) if given and added and not is_given else None


def _follows(said: str, was: str, now: str) -> bool:
    meant = [value for given in _values(said) for old in _values(was) for value in _meant_by(given, old)]
    return any(isclose(new, value, rel_tol=1e-6) for new in _values(now) if new for value in meant)


def _is_a_version(number: str) -> bool:
    return number.count(".") > 1 and not _values(number)


def _values(number: str) -> list[float]:
    return list(readings(number.replace("_", "")).values()) if len(number) < _MOST_DIGITS else []


def _meant_by(said: float, old: float) -> Iterator[float]:
    """In another unit, as an hour after noon, or as a step or a share of the old value."""
    for unit in (factor * scale for factor in (1, *UNIT_FACTORS) for scale in (1, 1e3, 1e6)):
        yield from (said * unit, said / unit, old + said * unit, old - said * unit)
    shares = (old * (1 + said / 100), old * (1 - said / 100))
    yield from (said + 12, old * said, old / (said or 1), *shares, *map(round, shares))
