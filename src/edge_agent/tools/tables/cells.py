"""Gives each column of text its type. What could be read in two ways stays text, and says so."""

import re
from dataclasses import dataclass
from typing import Any

from ..documents.office import UNCOMPUTED
from .dates import WITH_A_YEAR
from .layout import Table
from .numbers import PATTERNS, SIGN, readings, shared_unit
from .sql import literal, quoted

_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
# Two digits come first: %Y would take them for a year of the first century.
_NAMED_MONTHS = [
    day + year
    for day in ("%d %b ", "%d %B ", "%d-%b-", "%b %d, ", "%B %d, ", "%b %d ", "%B %d ")
    for year in ("%y", "%Y")
]
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in ("%y", "%Y")]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%y", "%Y")]
_MISSING = "('n/a', 'na', 'null', 'none', 'nan', '-')"  # late in a large file; in a small one, any word is
_CODE = re.compile(r"0\d+|\d{16,}|\+\d[\d ]{8,}")  # a postcode, an account or a telephone loses digits as a number


@dataclass
class Column:
    name: str
    sql: str
    doubt: str = ""


def typed_columns(database: Any, held: str, table: Table, delimiter: str, *, whole: bool) -> list[Column]:
    """`held` is the rows in the database. Unless they are `whole`, a later value of another type is an error."""
    distinct = [list(dict.fromkeys(row[n] for row in table.rows if row[n])) for n in range(len(table.names))]
    numbers = [_numbers(values) for values in distinct]
    certain = {marks[0] for found in numbers if len(marks := _marks(found)) == 1}
    columns, originals = [], []
    for n, (name, values, found) in enumerate(zip(table.names, distinct, numbers, strict=True)):
        text = f"c{n}" if whole else f"nullif(trim(c{n}), '')"
        words = [value for value in values if value not in found and not re.search(r"\d", value)]
        dates = [value for value in values if value not in found and WITH_A_YEAR.fullmatch(value)]
        filled = [row[n] for row in table.rows if row[n]]
        mostly_values = 2 * sum(map(set(words).__contains__, filled)) <= len(filled)
        column = Column(name, text)
        known = f"CASE WHEN {text} NOT IN ({', '.join(map(literal, words))}) THEN {text} END" if words else text
        if UNCOMPUTED in words:
            problem = f"{quoted(name)} has formulas with no saved result. Open the file in a spreadsheet and save it."
            column = Column(name, f"nullif({text}, {literal(UNCOMPUTED)})::VARCHAR", problem)
        elif found and mostly_values and len(found) + len(words) == len(values):
            column = _number_column(name, known, found, certain, delimiter, whole)
        elif dates and mostly_values and len(dates) + len(words) == len(values):
            column = _date_column(name, known, dates, database, held)
        elif (found and 2 * len(found) >= len(values)) or shared_unit(values):
            odd = next(value for value in values if value not in found)
            column.doubt = f"{quoted(name)} is text, since it holds {odd!r}. number({quoted(name)}) gives its numbers."
        if column.sql in (known, text):
            column.sql = f"c{n}" if whole else text
        elif words and UNCOMPUTED not in words:
            originals.append(Column(f"{name}_text", text))
            listed = ", ".join(map(repr, words[:3]))
            column.doubt += f" {quoted(name)} is NULL where the file has {listed}: see {quoted(name + '_text')}."
            column.doubt = column.doubt.strip()
        columns.append(column)
    return columns + originals


def _numbers(values: list[str]) -> dict[str, dict[str, float]]:
    if any(map(_CODE.fullmatch, values)):
        return {}
    return {value: found for value in values if (found := readings(value))}


def _marks(found: dict[str, dict[str, float]]) -> list[str]:
    return [mark for mark in ".," if all(mark in value for value in found.values())]


def _number_column(
    name: str, text: str, found: dict[str, dict[str, float]], certain: set[str], delimiter: str, whole: bool
) -> Column:
    marks, doubt, shown = _marks(found), "", quoted(name)
    if len(units := {unit for value in found for unit in re.findall("[$€£¥₹%]", value)}) > 1:
        return Column(name, text, f"{shown} is text, since it mixes {' and '.join(sorted(units))}.")
    if not marks:
        mixed = " and ".join(repr(next(value for value in found if mark not in found[value])) for mark in ".,")
        return Column(name, text, f"{shown} is text, since it mixes decimal marks: {mixed}. Correct the file.")
    unclear = next((value for value, by in found.items() if len(set(by.values())) > 1), None)
    if len(marks) == 1:
        mark = marks[0]
    elif len(certain) == 1:  # as the other columns have it
        (mark,) = certain
    elif unclear and delimiter != "," and (delimiter == ";" or "," in unclear):
        ways = f"number({shown}, '.') or number({shown}, ',')"
        return Column(
            name,
            text,
            f"{shown} is text, since {unclear!r} may be thousands or decimals. Name the decimal mark: {ways}.",
        )
    else:
        mark = "."
        doubt = f"{unclear!r} in {shown} was read as {found[unclear]['.']:g}." if unclear and "," in unclear else ""
    plain = text if mark == "." else f"CASE WHEN NOT contains({text}, '.') THEN replace({text}, ',', '.') END"
    digits = f"replace(regexp_replace({text}, '[^0-9{mark}]', '', 'g'), ',', '.')::DOUBLE"
    sign = f"CASE WHEN regexp_matches({text}, {literal(SIGN)}) THEN -1 ELSE 1 END"
    written = f"CASE WHEN regexp_full_match({text}, {literal(PATTERNS[mark])}) THEN {digits} * {sign} END"
    sql = _strictly(f"nullif(TRY_CAST({plain} AS DOUBLE), 'nan'), {written}", text, name, "number")
    integers = whole and not re.search(f"[{mark}eE]", "".join(found))
    return Column(name, f"{sql}::BIGINT" if integers else sql, doubt)


def _date_column(name: str, text: str, dates: list[str], database: Any, held: str) -> Column:
    timed = any(":" in date for date in dates)
    iso = f"CASE WHEN regexp_matches({text}, '^[0-9]{{4}}') THEN TRY_CAST({text} AS TIMESTAMP) END"

    def parsed(order: list[str]) -> str:
        formats = [literal(day + time) for day in order + _NAMED_MONTHS for time in _TIMES]
        return f"{iso}, try_strptime({text}, [{', '.join(formats)}])"

    def some(condition: str) -> Any:
        found = database.execute(f"SELECT {text} FROM {held} WHERE {text} IS NOT NULL AND {condition} LIMIT 1")
        return next(iter(found.fetchall()), None)

    fitting = [way for way in (parsed(_DAY_FIRST), parsed(_MONTH_FIRST)) if not some(f"coalesce({way}) IS NULL")]
    if not fitting:
        (odd,) = some(f"coalesce({parsed(_DAY_FIRST)}) IS NULL")
        return Column(name, text, f"{quoted(name)} is text, since {odd!r} is no date like the others.")
    if len(fitting) > 1 and (unclear := some(f"coalesce({fitting[0]}) <> coalesce({fitting[1]})")):
        ways = " or ".join(f"strptime({quoted(name)}, '{way}/%Y')" for way in ("%d/%m", "%m/%d"))
        return Column(
            name, text, f"{quoted(name)} is text, since {unclear[0]!r} may be day or month first. Use {ways}."
        )
    return Column(name, _strictly(fitting[0], text, name, "date") + "::DATE" * (not timed))


def _strictly(ways: str, text: str, name: str, kind: str) -> str:
    """The first way that gives a value. A cell that fits none must not drop out of a sum unseen."""
    problem = f"{literal(f'{quoted(name)} holds ')} || {text} || {literal(f', which is no {kind}. Correct the file.')}"
    return f"coalesce({ways}, CASE WHEN lower({text}) NOT IN {_MISSING} THEN error({problem}) END)"
