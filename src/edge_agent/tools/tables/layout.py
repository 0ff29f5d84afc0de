"""Finds the table in what a person saved: the delimiter, the header under a title, the total under the rows."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from ...errors import ToolError
from .numbers import readings

FOOT_ROWS = 5
_HEAD_ROWS = 50
_TOTAL = re.compile(r"(?:grand |sub[- ]?)?totals?:?|sum:?", re.IGNORECASE)

Row = list[str]


@dataclass
class Table:
    names: list[str]
    rows: list[Row]
    header_rows: int  # how many rows of the file lie above the data
    dropped: list[Row]  # rows that are no data, wherever they stand
    notes: list[str]


def split(text: str, *, whole: bool) -> tuple[str, str, list[Row]]:
    """The delimiter, the quote and the rows. Unless the text is `whole`, it may end inside a cell."""
    csv.field_size_limit(len(text) + 1)
    stated = re.match(r'"?sep=(.)"?(?=[\r\n])', text)  # Excel's hint
    text = text[stated.end() :] if stated else text
    delimiter = stated[1] if stated else max("\t;|,", key=lambda delimiter: _fit(text, delimiter))
    rows: list[Row] = []
    try:
        rows.extend(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if delimiter == "\t":  # many programs write tabs and never quote
            return delimiter, "", [line.split("\t") for line in re.split(r"\r\n?|\n", text)]
        if whole or "end of data" not in str(error):
            raise ToolError(f'row {len(rows) + 1} has an unmatched quote ("). Close it, or double it.') from None
    return delimiter, '"', rows


def _fit(text: str, delimiter: str) -> float:
    """How many of the first rows this delimiter splits alike."""
    rows = csv.reader(io.StringIO(text[:200_000], newline=""), delimiter=delimiter, skipinitialspace=True)
    widths = [len(row) for row in islice(filter(None, rows), _HEAD_ROWS)]
    alike = max(Counter(width for width in widths if width > 1).values(), default=0)
    return alike if 3 * alike >= len(widths) else 0.5 * (delimiter == ",")


def tidy(rows: list[Row], *, ragged: bool = False, ending: list[Row] | None = None) -> Table:
    """`ragged` lets cells lie beyond the header, as they may in a sheet. `ending` is the end of a large file."""
    written = [len(row) for row in rows]
    rows = list(map(_trimmed, rows))
    if not any(rows):
        raise ToolError("it is empty.")
    top = _header_index(rows)
    header, notes = rows[top], []
    if _is_data(header, next(filter(None, rows[top + 1 :]), [])):
        header, top = [], top - 1
    width = max(map(len, rows[max(top, 0) :]))
    if header and not ragged and width > written[top]:
        number = next(n for n, row in enumerate(rows, 1) if n > top and len(row) > written[top])
        raise ToolError(f"row {number} has more cells than the header's {written[top]}. Quote the value that is split.")

    def padded(some: list[Row]) -> list[Row]:
        return [(row + [""] * width)[:width] for row in some if row and row != header]

    body = padded(rows[top + 1 :])
    foot = body if ending is None else padded(list(map(_trimmed, ending)))
    dropped: list[Row] = []
    while len(dropped) < FOOT_ROWS and len(foot) > 1 and _is_foot(foot[-1], body[:-1], whole=ending is None):
        dropped.append(foot.pop())
        notes.append(f"Left out as a total or footnote: the row {' | '.join(filter(None, dropped[-1]))!r}.")
    if not body:
        notes.append("The table has a header and no rows.")
    if label := next((cell for row in body for cell in row[:3] if _TOTAL.fullmatch(cell)), None):
        notes.append(
            f"Rows marked {label!r} are counted like any other. If they are totals, leave them out with WHERE."
        )
    return Table(_names(header, width), body, top + 1, [*dropped, (header + [""] * width)[:width]], notes)


def _trimmed(row: Row) -> Row:
    row = [cell.strip() if cell.isascii() else unicodedata.normalize("NFC", cell.strip()) for cell in row]
    while row and not row[-1]:
        row.pop()
    return row


def _header_index(rows: list[Row]) -> int:
    filled = list(islice((n for n, row in enumerate(rows) if row), _HEAD_ROWS))
    filled = [n for n in filled if not rows[n][0].startswith("# ")] or filled
    widths = Counter(len(rows[n]) for n in filled)
    width = max(widths, key=lambda width: (width > 1 and widths[width] > 1, widths[width], width))
    wide = [n for n in filled if len(rows[n]) >= width and 2 * sum(map(bool, rows[n])) >= width]
    first = (wide or filled)[0]
    for n in wide[1:5]:  # facts about the export can be as wide as the table, and a blank row ends them
        if not rows[n - 1] and all(rows[n]) and not _values(rows[n]) and any(map(_values, rows[n + 1 : n + 2])):
            return n
    above = [n for n in filled if n < first and (len(rows[n]) > 1 or n == first - 1) and not _values(rows[n])]
    below = next((rows[n] for n in filled if n > first), [])
    return above[-1] if above and _is_data(rows[first], below) else first


def _values(row: Row) -> list[int]:
    """Where a row holds numbers and dates."""
    return [n for n, cell in enumerate(row) if readings(cell) or re.match(r"\d+[-/.]\d+[-/.]\d", cell)]


def _is_data(row: Row, below: Row) -> bool:
    places = _values(row)
    are_headings = all(re.fullmatch(r"(19|20)\d\d", row[n]) for n in places)
    alike = places == _values(below) and all(bool(readings(row[n])) == bool(readings(below[n])) for n in places)
    return alike and not are_headings


def _is_foot(row: Row, above: list[Row], *, whole: bool) -> bool:
    sample = above[:_HEAD_ROWS]
    gaps = [n for n, cell in enumerate(row) if not cell and all(other[n] for other in sample)]
    numbers = [n for n, cell in enumerate(row) if readings(cell)]
    if sum(map(bool, row)) == 1 and not numbers:  # a remark, unless it could be a record with only a name
        return bool(gaps) and (len(row[0].split()) > 2 or ":" in row[0] or all(0 in _values(other) for other in sample))
    if any(map(_TOTAL.fullmatch, row)) and (gaps or not whole or any(cell.startswith("[formula") for cell in row)):
        return not any(map(_TOTAL.fullmatch, (cell for other in sample for cell in other if gaps == [])))
    if not whole or not numbers:
        return False
    sums = [
        n
        for n in numbers
        if _adds_up(row[n], [other[n] for other in above if not any(map(_TOTAL.fullmatch, other[:3]))])
    ]
    if any(map(_TOTAL.fullmatch, row)):
        return bool(sums)
    # In any language, a total adds up. A few small numbers can do that by chance.
    return sums == numbers and len(above) >= (2 if gaps else 4) and len(numbers) < len(row)


def _adds_up(total: str, cells: list[str]) -> bool:
    values = [value for cell in cells if (value := readings(cell))]
    return any(
        expected and math.isclose(expected, sum(value.get(mark, 0) for value in values), abs_tol=0.005)
        for mark, expected in readings(total).items()
        if sum(bool(value.get(mark)) for value in values) > 1
    )


def _names(header: Row, width: int) -> list[str]:
    names: dict[str, str] = {}
    for n, cell in enumerate((header + [""] * width)[:width], 1):
        name = " ".join(cell.split()) or f"column{n}"
        while name.lower() in names:
            name += f"_{n}"
        names[name.lower()] = name
    return list(names.values())
