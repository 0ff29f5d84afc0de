"""DuckDB, able to see the files of one table and nothing else. This runs in a child process."""

import datetime
import decimal
import glob
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import compress, islice
from typing import Any

from ...errors import ToolError
from .advice import advice_for, reading_failure
from .loading import load
from .series import follow_one_another, load_series
from .source import Source
from .sql import MACROS, forgiving, identifier, literal, mentions, quoted

COUNTED_ROWS = 10_000
GAPS = "NULL in some rows"
_SHOWN_ROWS = 50
_CELL_CHARS = 10_000  # far more than is shown, so that a key is whole when it is masked
_SAMPLE_ROWS = 20_000
_FEW_VALUES, _MOST_RARE = 12, 2000
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "400MB",
    "temp_directory": "",
    "threads": 2,
}
_CONDITION = re.compile(r"""(\w+|"[^"]+")\s*(=|(?<!NOT )\bI?LIKE)\s*('(?:[^']|'')+')""", re.IGNORECASE)
_TYPE_NAMES = {"VARCHAR": "TEXT", "BIGINT": "INT", "DOUBLE": "REAL"}


def run(scratch: str, reals: list[str], sql: str, path: str) -> dict[str, Any]:
    import duckdb

    with _opened(scratch, reals, path, sql) as source:
        database, columns = source.database, _columns(source)
        sql = forgiving(sql, source.columns(), source.tables, path)
        used = [name for name, _ in columns if mentions(sql, name)]
        doubts = [doubt for name, doubt in source.doubts.items() if mentions(sql, name)]
        notes = source.notes + doubts
        result = {"columns": columns, "notes": notes}
        try:
            statements = database.extract_statements(sql)
            if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
                return result | {"error": "query only reads. Give one SELECT, such as SELECT COUNT(*) FROM data."}
            names, rows = _selected(database, sql, COUNTED_ROWS + 1)
        except duckdb.Error as error:
            return result | {"error": advice_for(str(error), sql, dict(columns), source.tables)}
        rows, count = rows[:_SHOWN_ROWS], len(rows)
        nothing = not rows or (count == 1 and all(_is_nothing(cell, sql) for cell in rows[0]))
        values = _values(source, used, everything=True) if nothing else []
        notes += _where_it_stands(source, sql) if nothing and source.cheap else []
        return result | {"names": names, "rows": _texts(rows), "count": count, "nothing": nothing, "values": values}


def overview(scratch: str, reals: list[str], path: str) -> dict[str, Any]:
    with _opened(scratch, reals, path, None) as source:
        database, columns = source.database, _columns(source)
        names, dates = [name for name, _ in columns], [name for name, kind in columns if re.match("DATE|TIMES", kind)]
        return {
            "columns": columns,
            "count": database.execute("SELECT count(*) FROM data").fetchall()[0][0] if source.cheap else None,
            "rows": _texts(_selected(database, "FROM data", 3)[1]),
            "values": _with_gaps(source, names, dict(_values(source, names, everything=False))),
            "rare_values": _rare_values(source, columns),
            "is_a_series": bool(reals[1:] and dates) and follow_one_another(database, dates[0]),
            "has_others": source.has_others,
            "notes": [*source.notes, *source.doubts.values()],
        }


@contextmanager
def _opened(scratch: str, reals: list[str], path: str, sql: str | None) -> Iterator[Source]:
    import duckdb

    with closing(duckdb.connect(config=_SETTINGS)) as database:
        database.execute(
            f"SET allowed_paths = [{', '.join(map(literal, [*reals, *map(glob.escape, reals)]))}];"
            f"SET allowed_directories = [{literal(scratch)}]; SET enable_external_access = false;"
        )
        source = Source(database, reals[0], scratch, sql)
        try:
            try:
                load_series(source, reals) if reals[1:] else load(source)
            except ToolError as error:
                raise ToolError(f"{path!r} cannot be read as a table: {error}") from None
            database.execute(f"{MACROS}; SET default_collation = 'nocase'; SET lock_configuration = true")
            yield source
        except duckdb.Error as error:
            raise ToolError(f"{path!r} cannot be read as a table: {reading_failure(str(error))}") from None


def _selected(database: Any, sql: str, most: int) -> tuple[list[str], list[Any]]:
    """The names and the rows. Times with a zone come as text, since DuckDB 1 needs another package for them."""
    found = database.sql(sql)
    cells = (f"#{n}" + "::VARCHAR" * ("TIME ZONE" in str(kind)) for n, kind in enumerate(found.types, 1))
    projection = ", ".join(f"{cell} AS c{n}" for n, cell in enumerate(cells))
    names = [name.replace("count_star()", "count(*)") for name in found.columns]
    return names, found.limit(most).project(projection).fetchall()


def _columns(source: Source) -> list[tuple[str, str]]:
    described = source.database.execute("DESCRIBE data").fetchall()
    return [(name, _TYPE_NAMES.get(kind, kind)) for name, kind, *_ in described]


def _values(source: Source, names: list[str], *, everything: bool) -> list[tuple[str, str]]:
    """What the columns hold: all values of one that has few. Shown a range of dates, a model filters by it."""
    found = []
    kinds = dict(_columns(source))
    for name in names[:40]:
        column = identifier(name)
        if kinds[name] == "TEXT":
            counted = source.database.execute(
                f"SELECT {column}, count(*) FROM (FROM data LIMIT {_SAMPLE_ROWS}) WHERE {column} IS NOT NULL"
                f" GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_FEW_VALUES + 1}"
            ).fetchall()
            few = len(counted) <= _FEW_VALUES
            if counted and (everything or (few and (counted[0][1] > 1 or len(counted) > 3))):
                whole = (
                    few
                    and source.cheap
                    and not source.database.execute(f"SELECT 1 FROM data LIMIT 1 OFFSET {_SAMPLE_ROWS}").fetchall()
                )
                shown = ", ".join(literal(value[:_CELL_CHARS]) for value, _ in counted[: _FEW_VALUES if few else 5])
                found.append((name, shown + ", …" * (not whole)))
        elif everything and source.cheap and re.match("DATE$|TIMESTAMP$", kinds[name]):
            first, last = source.database.execute(f"SELECT min({column}), max({column}) FROM data").fetchall()[0]
            found.append((name, f"{first} to {last}"))
    return found


def _rare_values(source: Source, columns: list[tuple[str, str]]) -> dict[str, list[str]]:
    """Of the columns that have too many to list, so that those which a task speaks of can be."""
    found = {}
    for name in [name for name, kind in columns[:40] if kind == "TEXT" and name != "line" and source.small]:
        column = identifier(name)
        distinct = f"SELECT DISTINCT {column} FROM data WHERE length({column}) <= 80 ORDER BY 1 LIMIT {_MOST_RARE}"
        found[name] = [value for (value,) in source.database.execute(distinct).fetchall()]
    return found


def _where_it_stands(source: Source, sql: str) -> list[str]:
    """Where a value stands that the query missed, with the mended query: told less, a model keeps its condition."""
    texts = [name for name, kind in _columns(source)[:40] if kind == "TEXT"]
    for condition in islice(_CONDITION.finditer(sql), 3 if texts else 0):
        column, sign, value = condition.groups()
        tests = ", ".join(f"bool_or({identifier(name)} {sign} {value})" for name in texts)
        holders = list(compress(texts, source.database.execute(f"SELECT {tests} FROM data").fetchall()[0]))
        if holders and not any(mentions(column, name) for name in holders):
            mended = sql.replace(condition[0], f"{quoted(holders[0])} {sign} {value}")
            return [f"{value} is in the column {quoted(holders[0])}. Try: {mended}"]
        if not holders and (name := next((name for name in texts if mentions(column, name)), None)):
            as_words = rf"regexp_matches({identifier(name)}, '\b' || regexp_escape({value}) || '\b', 'i')"
            if source.database.execute(f"SELECT 1 FROM data WHERE {as_words} LIMIT 1").fetchall():
                mended = sql.replace(condition[0], f"{quoted(name)} LIKE '%{value[1:-1]}%'")
                return [f"{value} is only a part of values in {quoted(name)}. Try: {mended}"]
    return []


def _with_gaps(source: Source, names: list[str], values: dict[str, str]) -> list[tuple[str, str]]:
    """Adds the columns that some rows leave empty, which three rows seldom show."""
    counts = ", ".join(f"count(*) - count({identifier(name)})" for name in names[:40])
    empty = source.database.execute(f"SELECT {counts} FROM (FROM data LIMIT {_SAMPLE_ROWS})").fetchall()[0]
    for name in (name for name, count in zip(names, empty, strict=False) if count):
        values[name] = ", ".join(filter(None, (values.get(name), GAPS)))
    return list(values.items())


def _is_nothing(value: Any, sql: str) -> bool:
    return value is None or (value == 0 and bool(re.search(r"(?i)\bcount\s*\(", sql)))


def _texts(rows: list[tuple[Any, ...]]) -> list[list[str | None]]:
    return [[None if value is None else _text(value)[:_CELL_CHARS] for value in row] for row in rows]


def _text(value: Any) -> str:
    if isinstance(value, float):  # without the noise that adding leaves in the last digits
        return f"{value:.15g}" if abs(value) >= 1e10 else f"{value:.12g}"
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)
