"""Tables that stand in a note: between bars, in aligned columns, or as lines such as `4 May - Ann - 12 km`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from .dates import is_a_date
from .numbers import measure

_BARS, _GAPS = r"\s*(?<!\\)\|\s*", r" {2,}"
_SEPARATORS = (_BARS, r"\t", r" [-\u2013\u2014] ", r"; ?", _GAPS, r", ")
_RULE = re.compile(r"[\s|:+]*[-=]{2}[-=\s|:+]*")
_BULLET = re.compile(r"\s*[-*•] ")
_EMPHASIS = re.compile(r"(\*\*|__|`)(.+)\1")
_ALIGNED_CELL = re.compile(r"\S+(?: \S+)*")
_LEAST_COLUMNS, _LEAST_ROWS = 3, 5  # where no bars mark a table
_LONGEST_LINE, _MOST_LINES = 400, 50_000

Row = list[str]


@dataclass
class TextTable:
    title: str
    rows: list[Row]  # the header first
    lines: list[int]  # from 0
    strays: list[str] = field(default_factory=list)  # lines among the rows that are none


def is_a_note(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".txt", ".rst", ".org"))


def tables_in(lines: Sequence[str]) -> list[TextTable]:
    """The longest first. Tables with the same header are one, with a column for the heading above each."""
    if len(lines) > _MOST_LINES:
        return []
    lines = [line.replace("\u00a0", " ") for line in lines]  # as pasted from a web page or a word processor
    parts = list(_between_bars(lines)) or max((_split_by(it, lines) for it in _SEPARATORS), key=_size)
    by_header: dict[tuple[str, ...], list[TextTable]] = {}
    for part in parts:
        by_header.setdefault(tuple(part.rows[0]), []).append(part)
    return sorted(map(_joined, by_header.values()), key=lambda table: -len(table.rows))


def _size(parts: list[TextTable]) -> int:
    return sum(len(part.rows) for part in parts)


def _joined(parts: list[TextTable]) -> TextTable:
    header, is_titled = parts[0].rows[0], len({part.title for part in parts}) > 1
    rows = [[*row, *[part.title] * is_titled] for part in parts for row in part.rows[1:]]
    lines, strays = [at for part in parts for at in part.lines], [line for part in parts for line in part.strays]
    return TextTable(parts[0].title, [[*header, *["section"] * is_titled], *rows], lines, strays)


def _between_bars(lines: Sequence[str]) -> Iterator[TextTable]:
    """As in Markdown, with a rule under the header."""
    for has_bars, group in groupby(range(len(lines)), lambda at: "|" in lines[at]):
        block = list(group)
        if has_bars and block[2:] and _RULE.fullmatch(lines[block[1]]):
            header, *body = (_cells(lines[at], _BARS) for at in block if not _RULE.fullmatch(lines[at]))
            rows = [(row + [""] * len(header))[: len(header)] for row in body]
            yield TextTable(_title_above(lines, block[0]), [header, *rows], block)


def _split_by(separator: str, lines: Sequence[str]) -> list[TextTable]:
    split = {
        at: _cells(x, separator) for at, x in enumerate(lines) if len(x) < _LONGEST_LINE and not _RULE.fullmatch(x)
    }
    width, count = max(Counter(map(len, split.values())).items(), key=lambda it: it[1] * (it[0] >= _LEAST_COLUMNS))
    if width < _LEAST_COLUMNS or count < _LEAST_ROWS:
        return []
    full = [at for at, cells in split.items() if len(cells) == width]
    valued = [n for n in range(width) if 5 * sum(is_a_value(split[at][n]) for at in full) >= 3 * count]
    if not valued:
        return []
    if separator == _GAPS:
        split |= {
            at: _by_position(lines[at], lines[full[0]], lines[full[-1]]) for at in split if 1 < len(split[at]) < width
        }
    padded = {at: [*cells[:width], *[""] * (width - len(cells))] for at, cells in split.items() if cells[1:]}
    body = [at for at, cells in padded.items() if _is_a_row(cells, valued, is_full=len(split[at]) >= width)]
    above = [at for at in full if at < body[0]]
    header = split[above[-1]] if above and body[0] - above[-1] <= 3 else _names_for([padded[at] for at in body])
    remarks = {at: " ".join(split[at][width:]) for at in body if split[at][width:]}
    parts: list[TextTable] = []
    for title, group in groupby(body, lambda at: _title_above(lines, at)):
        places = list(group)
        rows = [[*padded[at], *[remarks.get(at, "")] * bool(remarks)] for at in places]
        parts.append(TextTable(title, [[*header, *["remark"] * bool(remarks)], *rows], places))
    others = set(range(body[0], body[-1])).difference(body)
    parts[0].strays = [lines[at].strip() for at in sorted(others) if re.match(r"[^#].*\d", lines[at])]
    parts[0].lines += above[-1:]
    return parts


def _is_a_row(cells: Row, valued: list[int], *, is_full: bool) -> bool:
    """A short line lacks its last cells only if its values are where the others have theirs."""
    held = [is_a_value(cells[n]) for n in valued]
    return any(held) if is_full else all(held)


def is_a_value(cell: str) -> bool:
    return bool(measure(cell)) or is_a_date(cell)


def _cells(line: str, separator: str) -> Row:
    line = line[bullet.end() :] if (bullet := _BULLET.match(line)) else line
    line = line.strip(" ")
    line = line[1:].removesuffix("|") if separator == _BARS and line.startswith("|") else line
    cells = (cell.strip().replace("\\|", "|") for cell in re.split(separator, line))
    return [marked[2] if (marked := _EMPHASIS.fullmatch(cell)) else cell for cell in cells]


def _by_position(line: str, *full_lines: str) -> Row:
    """Where a cell is empty, only their places tell which columns the others are in. Empty if they do not."""
    columns = zip(*(_ALIGNED_CELL.finditer(full) for full in full_lines), strict=False)
    spans = [(min(cell.start() for cell in column), max(cell.end() for cell in column)) for column in columns]
    row = [""] * len(spans)
    for cell in _ALIGNED_CELL.finditer(line):
        under = [n for n, (start, end) in enumerate(spans) if cell.start() < end and start < cell.end()]
        if len(under) != 1 or row[under[0]]:
            return []
        row[under[0]] = cell[0]
    return row


def _names_for(rows: list[Row]) -> Row:
    """A column is called after what it holds, where that shows. Empty names are numbered later."""

    def name_of(cells: tuple[str, ...]) -> str:
        if 2 * sum(map(is_a_date, cells)) > len(cells):
            return "date"
        units = Counter(found[1] for found in map(measure, cells) if found)
        return (len(units) == 1 and next(iter(units))) or "amount" * (2 * units.total() > len(cells))

    return [name_of(cells) for cells in zip(*rows, strict=True)]


def _title_above(lines: Sequence[str], index: int) -> str:
    above = (lines[at] for at in range(index, max(index - _LONGEST_LINE, -1), -1))
    return next((line.strip("# ") for line in above if re.match("#+ ", line)), "")
