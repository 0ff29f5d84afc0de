"""Columns of numbers with units, such as `12 kg`."""

import re
from collections import Counter

from .numbers import measure

_MOST_UNITS = 4
# Spellings of one unit that differ in more than a plural or the letter case.
_SAME = {"hr": "h", "hour": "h", "minute": "min", "mile": "mi", "litre": "l", "liter": "l", "kilo": "kg"}


def by_unit(cells: list[str], heading: str) -> dict[str, list[str]]:
    """The bare numbers, in a column for each unit. Empty unless the cells are measures.

    A number without a unit has that of the others, if most cells or the heading give it.
    """
    measures = {cell: found for cell in set(cells) if (found := measure(cell))}
    others = [cell for cell in cells if cell and cell not in measures]
    spellings = Counter(measures[cell][1] for cell in cells if cell in measures and measures[cell][1])
    units = {_plain(spelling): spelling for spelling, _ in reversed(spellings.most_common())}
    if not 0 < len(units) <= _MOST_UNITS or 4 * len(others) > len(cells) or any(map(_has_digits, others)):
        return {}
    if any(cell == number + unit and _is_a_code(unit, heading) for cell, (number, unit) in measures.items()):
        return {}
    if len(units) == 1:
        unit, name = units.popitem()
        is_given = 2 * spellings.total() > sum(cell in measures for cell in cells) or _is_named_by(heading, unit)
        return {name: [measures.get(cell, (cell,))[0] for cell in cells]} if is_given else {}
    if not all(unit for _, unit in measures.values()):
        return {}
    pairs = [measures.get(cell, ("", "")) for cell in cells]
    return {name: [number * (_plain(it) == unit) for number, it in pairs] for unit, name in reversed(units.items())}


def _plain(unit: str) -> str:
    unit = unit.lower().removesuffix("s") if unit[2:] else unit.lower()
    return _SAME.get(unit, unit)


def _is_named_by(heading: str, unit: str) -> bool:
    """As it is, or spelled out, as `bottles` does for `btl`."""
    words = [_plain(word) for word in re.findall(r"[^\W\d_]+", heading)]
    return any(word == unit or (unit[1:] and re.match(".*".join(map(re.escape, unit)), word)) for word in words)


def _is_a_code(ending: str, heading: str) -> bool:
    """One letter right after a number, as in 7B."""
    return len(ending) == 1 and not _is_named_by(heading, ending.lower())


def _has_digits(cell: str) -> bool:
    return any(map(str.isdigit, cell))
