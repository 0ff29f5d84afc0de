"""Makes the view `data` of each kind of file."""

import csv
import os
import re
from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from ...errors import ToolError
from ..documents.office import named_damage, sheets
from . import in_text, layout, logs, totals
from .cells import Column, typed_columns
from .filling_in import fill_in
from .json_records import load_json
from .source import Source
from .sql import identifier, literal, mentions

SMALL_BYTES = 2_000_000  # a table up to this size is read and tidied whole; of a larger one, the two ends
_CHEAP_BYTES = 50_000_000
_END_BYTES = 200_000
_BINARY = (".xlsx", ".xlsm", ".parquet")
_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_LOG = re.compile(r"\.log(?:[.-][\d-]+)?$")


def is_table(path: str) -> bool:
    return path.lower().endswith(_BINARY + _JSON + _DELIMITED) or bool(_LOG.search(path.lower()))


def is_binary_table(path: str) -> bool:
    return path.lower().endswith(_BINARY)


def load(source: Source) -> None:
    name = source.real.lower()
    size = os.path.getsize(source.real)
    source.small, source.cheap = size <= SMALL_BYTES, size <= _CHEAP_BYTES
    if name.endswith(".parquet"):
        source.view("data", f"FROM read_parquet({source.file}, hive_partitioning = false)")
        return
    if name.endswith(_BINARY):
        _load_workbook(source)
        return
    with open(source.real, "rb") as file:
        head = file.read(SMALL_BYTES if source.small else _END_BYTES)
        file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
        tail = file.read()
    if not source.small:
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 or None]
    text = head.decode("utf-8-sig", errors="replace")
    lines = list(filter(str.strip, islice(re.split(r"[\r\n]+", text, maxsplit=200), 200)))
    if not lines:
        raise ToolError("it is empty.")
    if name.endswith(_DELIMITED):
        _load_delimited(source, head, tail)
    elif name.endswith(_JSON) or all(re.fullmatch(r'\s*\{\s*".*\}\s*', line) for line in lines):
        load_json(source, _utf8(head) if source.small else text)
        if source.small:
            _type_json_strings(source)
    elif found := _tables_in_a_note(source, text):
        _load_from_a_note(source, found, text)
    else:
        readable = _clean_log(source) if source.cheap else source.file
        written = datetime.fromtimestamp(os.path.getmtime(source.real))
        if logs.lacks_years(lines):
            source.doubts["time"] = f"The log gives no years. They are taken from its last change, in {written:%B %Y}."
        source.view("data", logs.select(readable, lines, text if source.small else "", written))


def _tables_in_a_note(source: Source, text: str) -> list[in_text.TextTable]:
    return in_text.tables_in(re.split(r"\r\n?|\n", text)) if source.small and in_text.is_a_note(source.real) else []


def _load_from_a_note(source: Source, found: list[in_text.TextTable], text: str) -> None:
    titles = [table.title for table in found]
    names = [title if title and titles.count(title) == 1 else f"table{n}" for n, title in enumerate(titles, 1)]
    by_name = {"data": found[0]} | dict(zip(names, found, strict=True))
    for name in source.named_tables(names, "table") if found[1:] else ["data"]:
        table, strays = layout.tidy(by_name[name].rows, has_header=True), by_name[name].strays
        table.title = "\n".join(text.splitlines()[: min(found[0].lines)])
        if strays:
            more = f" and {len(strays) - 1} more" * bool(strays[1:])
            table.notes.append(f"Left out as no row of the table: the line {strays[0]!r}{more}.")
        _load_rows(source, name, table, ",", None)


def _clean_log(source: Source) -> str:
    """A log's stray bytes and mixed line endings are no reason to refuse it."""
    with open(source.real, "rb") as file:
        data = file.read().replace(b"\r\n", b"\n")
    data = data.replace(b"\r", b" " if b"\n" in data else b"\n")
    return source.copy("log", data.decode("utf-8-sig", errors="replace"))


def _load_workbook(source: Source) -> None:
    source.cheap = True  # once it is loaded
    with named_damage(".xlsx"):
        names = [name for name, rows in sheets(source.real) if any(map(any, rows))]
        if not names:
            raise ToolError("it is empty.")
        wanted = source.named_tables(names, "sheet")
        grids = {name: list(rows) for name, rows in sheets(source.real) if name in wanted or name == names[0]}
    for name in wanted:
        table = layout.tidy(grids[names[0] if name == "data" else name], ragged=True)
        _load_rows(source, name, table, ",", None)


def _load_delimited(source: Source, head: bytes, tail: bytes) -> None:
    delimiter, quote, rows = layout.split(_utf8(head), whole=source.small)
    if source.small:
        _load_rows(source, "data", layout.tidy(rows), delimiter, None)
        return
    last_lines = tail.decode(errors="replace").splitlines()[1:][-totals.FOOT_ROWS :]
    ending = [next(csv.reader([line], delimiter=delimiter), []) for line in last_lines]
    table = layout.tidy(rows, ending=ending)
    width = max(len(row) for row in rows[table.header_rows - 1 if table.header_rows else 0 :])
    padded = any(0 < len(row) < width for row in rows[table.header_rows :] + ending)
    options = f"delim = {literal(delimiter)}, quote = {literal(quote)}, escape = {literal(quote)}"
    options += f", skip = {table.header_rows}, null_padding = {padded}, parallel = {not padded}"
    cells = [f"c{n}" for n in range(len(table.names))]
    unwanted = [
        " AND ".join(f"coalesce(trim({cell}), '') = {literal(text)}" for cell, text in zip(cells, row, strict=True))
        for row in table.dropped
    ]
    kept = " AND ".join([f"coalesce({', '.join(cells)}) IS NOT NULL", *(f"NOT ({test})" for test in unwanted)])
    _load_rows(source, "data", table, delimiter, f"(FROM {_read_csv(source.file, width, options)} WHERE {kept})")


def _load_rows(source: Source, name: str, table: layout.Table, delimiter: str, all_rows: str | None) -> None:
    """`all_rows` selects the rows of a file that is too large to hold."""
    held, columns = _typed(source, table, delimiter, whole=all_rows is None)
    source.view(name, f"SELECT {_listed(columns)} FROM {all_rows or held}")
    if name != "data" or len(source.tables) == 1 or source.sql is None or mentions(source.sql, "data"):
        source.notes += table.notes


def _type_json_strings(source: Source) -> None:
    """Numbers and dates in JSON's strings are read as they are in a CSV file."""
    described = source.database.execute("DESCRIBE data").fetchall()
    texts = [name for name, kind, *_ in described if kind in ("VARCHAR", "JSON")]
    if not texts:
        return
    source.database.execute("CREATE OR REPLACE TABLE records AS FROM data")
    cells = ", ".join(f"coalesce(to_json({identifier(name)}) ->> '$', '')" for name in texts)
    rows = [
        list(map(layout.cleaned, row)) for row in source.database.execute(f"SELECT {cells} FROM records").fetchall()
    ]
    held, typed = _typed(source, layout.Table(list(texts), rows, 0, [], []), ",", whole=True)
    columns = {name: Column(name, f"j{n}") for n, (name, *_) in enumerate(described)}
    aliases = ", ".join(column.sql for column in columns.values())
    columns |= {column.name: column for column in typed if column.name in texts or column.name not in columns}
    source.view("data", f"SELECT {_listed(columns.values())} FROM records AS r({aliases}) POSITIONAL JOIN {held}")


def _typed(source: Source, table: layout.Table, delimiter: str, *, whole: bool) -> tuple[str, list[Column]]:
    """The name under which the database now holds the rows as text, and the columns that type them."""
    held = f"rows_{source.prefix}{len(source.loaded)}"
    said = fill_in(table, os.path.basename(source.real)) if whole else {}
    with open(path := os.path.join(source.scratch, held), "w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(table.rows)
    options = "delim = ',', quote = '\"', escape = '\"', new_line = '\\n'"
    source.database.execute(f"CREATE TABLE {held} AS FROM {_read_csv(literal(path), len(table.names), options)}")
    columns = typed_columns(source.database, held, table, delimiter, whole=whole)
    doubts = {column.name: f"{said.get(column.name, '')} {column.doubt}".strip() for column in columns}
    source.doubts |= {name: doubt for name, doubt in doubts.items() if doubt}
    return held, columns


def _listed(columns: Iterable[Column]) -> str:
    return ", ".join(f"{column.sql} AS {identifier(column.name)}" for column in columns)


def _read_csv(file: str, width: int, options: str) -> str:
    columns = ", ".join(f"'c{n}': 'VARCHAR'" for n in range(width))
    fixed = "auto_detect = false, header = false, hive_partitioning = false"
    return f"read_csv({file}, columns = {{{columns}}}, {fixed}, {options})"


def _utf8(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ToolError(f"line {line} is not UTF-8. Save the file as UTF-8 (in Excel, as CSV UTF-8).") from None
