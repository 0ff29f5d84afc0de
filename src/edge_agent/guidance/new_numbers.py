"""Does a number that an edit writes follow from the task? At a wrong line, a small model makes one up."""

import re
from collections.abc import Iterator

from ..tools.reading import decode
from ..tools.tables.numbers import readings
from ..tools.writing import Write
from .support import UNIT_FACTORS

_NUMBER = re.compile(r"\d+(?:[.,_]\d+)*")
_MOST_NUMBERS = 20


def made_up_number(task: str, write: Write) -> str | None:
    """Only of an edit that changes one number and nothing else, for a task that gives numbers."""
    before, after = (set((text or b"").splitlines()) for text in (write.before, write.after))
    if not len(before - after) == len(after - before) == 1:
        return None
    old, new = (decode(lines.pop()) for lines in (before - after, after - before))
    if _NUMBER.sub("0", old) != _NUMBER.sub("0", new):
        return None
    changed = [pair for pair in zip(_NUMBER.findall(old), _NUMBER.findall(new), strict=True) if pair[0] != pair[1]]
    given = [value for number in _NUMBER.findall(task)[:_MOST_NUMBERS] for value in _values(number)]
    if len(changed) != 1 or changed[0][1] in task:
        return None
    versions = [number for number in _NUMBER.findall(task) if "." in number]
    if versions and any(number.count(".") > 1 for number in (*versions, *changed[0])):  # they have no units
        return None if any(changed[0][1].startswith(version) for version in versions) else changed[0][1]
    if not (given and all(map(_values, changed[0]))):
        return None
    (was, *_), (now, *_) = map(_values, changed[0])
    fitting = {_digits(value) for said in given for value in _meant_by(said, was)}
    return None if _digits(now) in fitting or now == 0 else changed[0][1]


def _values(number: str) -> list[float]:
    return list(readings(number.replace("_", "")).values()) if len(number) < _MOST_NUMBERS else []


def _meant_by(said: float, old: float) -> Iterator[float]:
    """In another unit, as an hour after noon, or as a step from the old value."""
    for unit in (1, *UNIT_FACTORS):
        yield from (said * unit, said / unit, old + said * unit, old - said * unit)
    yield from (said + 12, old * said, old / (said or 1), old * (100 + said), old * (100 - said))


def _digits(value: float) -> str:
    """Without its scale."""
    return f"{abs(value):.6e}".partition("e")[0]
