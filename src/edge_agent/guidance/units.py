"""An amount that a task gives in one unit, where the shown setting takes another. A small model copies the number."""

import re
from collections.abc import Iterator

from ..events import Look
from ..finding.words import NAME, parts_of
from .hook import Hook, Opening

_SECONDS = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_UNITS = {word: unit for unit in _SECONDS for word in (unit, unit[:-1])}
_UNITS |= {"ms": "milliseconds", "millis": "milliseconds", "sec": "seconds", "secs": "seconds"}
_UNITS |= {"min": "minutes", "mins": "minutes", "hrs": "hours"}
_AMOUNT = re.compile(r"(?<![\w.,])(\d{1,6}(?:\.\d{1,3})?) ?([a-z]+)")


class Units(Hook):
    def open(self, opening: Opening) -> list[Look]:
        run = self.run
        if run.guess.wants_change and run.guess.may_be("set"):
            lines = (e.text.lines[i][:200] for e in run.findings.passages[:1] for i in e.indexes if not e.text.is_prose)
            opening.shown += conversions(run.aim[:1000], [line for line in lines if re.search(r"\d", line)])
        return []


def conversions(task: str, lines: list[str]) -> Iterator[str]:
    """None where a line takes the task's own unit."""
    parts = (part for line in lines for name in NAME.findall(line) for part in parts_of(name))
    taken = dict.fromkeys(_UNITS[part] for part in parts if part in _UNITS and part != "min")  # that is "minimum"
    for number, word in _AMOUNT.findall(task.lower())[:3]:
        for unit in taken if word in _UNITS and _UNITS[word] not in taken else ():
            value = float(number) * _SECONDS[_UNITS[word]] / _SECONDS[unit]
            if value >= 1:
                yield f"{number} {word} = {value:.12g} {unit}"
