"""Finds the table in what a person saved: the delimiter, the header under a title, and its rows."""

import csv
import io
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from ...errors import ToolError
from . import totals
from .numbers import readings, value_places

_HEAD_ROWS = 50

Row = list[str]


@dataclass
class Table:
    names: list[str]
    rows: list[Row]
    header_rows: int  # how many rows of the file lie above the data
    dropped: list[Row]  # rows that are no data, wherever they stand
    notes: list[str]
    title: str = ""  # all that stands above the header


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


def tidy(rows: list[Row], *, ragged: bool = False, has_header: bool = False, ending: list[Row] | None = None) -> Table:
    """`ragged` lets cells lie beyond the header, as they may in a sheet. `ending` is the end of a large file."""
    saved, rows = rows, list(map(_trimmed, rows))
    if not any(rows):
        raise ToolError("it is empty.")
    top = 0 if has_header else _header_index(rows)
    header = rows[top]
    if not has_header and _is_data(header, next(filter(None, rows[top + 1 :]), [])):
        header, top = [], top - 1
    width = max(map(len, rows[max(top, 0) :]))
    if header and not ragged and width > len(saved[top]):
        number = next(n for n, row in enumerate(rows, 1) if n > top and len(row) > len(saved[top]))
        raise ToolError(
            f"row {number} has more cells than the header's {len(saved[top])}. Quote the value that is split."
        )

    def padded(some: list[Row]) -> list[Row]:
        return [(row + [""] * width)[:width] for row in some if row and row != header]

    if ending is None:
        body, dropped, notes = totals.without_totals(padded(rows[top + 1 :]), _stands_apart(saved))
    else:
        body = padded(rows[top + 1 :])
        dropped, notes = totals.foot(padded(list(map(_trimmed, ending))), body, _stands_apart(ending), whole=False)
    if not body:
        notes.append("The table has a header and no rows.")
    title = "\n".join(" ".join(row) for row in rows[: max(top, 0)])
    return Table(_names(header, width), body, top + 1, [*dropped, (header + [""] * width)[:width]], notes, title)


def _stands_apart(rows: list[Row]) -> set[str]:
    """The lone cells at the end that follow a blank row, or that have no delimiter after them."""
    rows, lone, gap = rows[-2 * totals.FOOT_ROWS :], set(), False
    for row in rows:
        cells = _trimmed(row)
        if len(cells) == 1 and (gap or (len(row) == 1 and not cells[0].isalnum())):
            lone.add(cells[0])
        gap = not cells or (gap and len(cells) == 1)
    return lone


def cleaned(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _trimmed(row: Row) -> Row:
    row = list(map(cleaned, row))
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
        if (
            not rows[n - 1]
            and all(rows[n])
            and not value_places(rows[n])
            and any(map(value_places, rows[n + 1 : n + 2]))
        ):
            return n
    above = [n for n in filled if n < first and (len(rows[n]) > 1 or n == first - 1) and not value_places(rows[n])]
    below = next((rows[n] for n in filled if n > first), [])
    return above[-1] if above and _is_data(rows[first], below) else first


def _is_data(row: Row, below: Row) -> bool:
    places = value_places(row)
    are_headings = all(re.fullmatch(r"(19|20)\d\d", row[n]) for n in places)
    alike = places == value_places(below) and all(bool(readings(row[n])) == bool(readings(below[n])) for n in places)
    return alike and not are_headings


def _names(header: Row, width: int) -> list[str]:
    names: dict[str, str] = {}
    for n, cell in enumerate((header + [""] * width)[:width], 1):
        name = " ".join(cell.split()) or f"column{n}"
        while name.lower() in names:
            name += f"_{n}"
        names[name.lower()] = name
    return list(names.values())
