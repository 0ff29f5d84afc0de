"""Told to mark a row as paid, a model may write "paid" into any cell, though the table has a column for that."""

import re

from ..finding.passages import Text

_MOST_ROWS = 5000
_YES_AND_NO = {"no": "yes", "n": "y", "false": "true", "0": "1"}


def in_its_column(text: Text, old: list[str], new: list[str]) -> list[str]:
    """The row with a yes in the column whose name the model wrote into one cell. Otherwise the model's own row."""
    if not (text.path.lower().endswith(".csv") and len(old) == len(new) == 1):
        return new
    comma = max(",;", key=text.lines[0].count)
    cells_of = re.compile(rf'(?:^|{comma})((?:"[^"]*"|[^{comma}])*)').findall  # unlike `csv`, it keeps the quotes
    names, was, now = list(map(_value, cells_of(text.lines[0]))), cells_of(old[0]), cells_of(new[0])
    if not len(names) == len(was) == len(now):
        return new
    written = [_value(cell) for before, cell in zip(was, now, strict=True) if _value(before) != _value(cell)]
    if len(written) != 1 or written[0] not in names:
        return new
    at, rows = names.index(written[0]), list(map(cells_of, text.lines[1:_MOST_ROWS]))
    if any(_value(cell) == written[0] for row in rows for cell in row):
        return new  # it is a value there too
    cells = (row[at] for row in rows if row[at:])
    yes = next((cell for cell in cells if _value(cell) == _YES_AND_NO.get(_value(was[at]))), None)
    return [comma.join([*was[:at], yes, *was[at + 1 :]])] if yes else new


def _value(cell: str) -> str:
    return cell.strip('" \r').lower()
