"""Told to mark a row as paid, a model may write "paid" into any cell, though the table has a column for that."""

from ..finding.passages import Text

_MOST_ROWS = 5000
_YES_AND_NO = {"no": "yes", "n": "y", "false": "true", "0": "1"}


def in_its_column(text: Text, old: list[str], new: list[str]) -> list[str]:
    """The row with a yes in the column whose name the model wrote into one cell. Otherwise the model's own row."""
    if not (text.path.lower().endswith(".csv") and len(old) == len(new) == 1) or '"' in old[0] + new[0]:
        return new
    comma = max(",;", key=text.lines[0].count)
    names, was, now = (line.split(comma) for line in (text.lines[0].lower(), old[0], new[0]))
    if not len(names) == len(was) == len(now):
        return new
    written = [cell.strip().lower() for before, cell in zip(was, now, strict=True) if before != cell]
    if len(written) != 1 or written[0] not in names:
        return new
    at, rows = names.index(written[0]), [line.split(comma) for line in text.lines[1:_MOST_ROWS]]
    if any(cell.lower() == written[0] for row in rows for cell in row):
        return new  # it is a value there too
    values = (row[at] for row in rows if row[at:])
    yes = next((value for value in values if value.lower() == _YES_AND_NO.get(was[at].lower())), None)
    return [comma.join([*was[:at], yes, *was[at + 1 :]])] if yes else new
