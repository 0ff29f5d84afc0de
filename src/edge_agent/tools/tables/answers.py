"""What a model reads about a table. Values are masked here, and only then cut."""

import os
import posixpath
import re
import stat
from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile
from typing import Any

from ...common.keys import redact, redact_data
from ...errors import ToolError
from ..apart import OverLimit, call_apart
from ..documents import is_document
from ..globs import glob_matcher
from ..workspace import Workspace
from . import engine
from .loading import is_binary_table
from .sql import mentions, quoted

MAX_QUERY_SECONDS = 60
MAX_SQL_CHARS = 10_000
_RESULT_CHARS = 2500
_CELL_CHARS = 300
NO_ROW = "No row matched."
_ERROR_CHARS = 400
_COLUMNS_SHOWN = 40
_MOST_FILES, _SERIES_MB = 100, 20


def query(workspace: Workspace, path: str, sql: str) -> str:
    """The result of one SELECT, in which the file is the table `data`."""
    if len(sql) > MAX_SQL_CHARS:
        raise ToolError(f"the query has over {MAX_SQL_CHARS:,} characters. Write a shorter one.")
    result = redact_data(_ask(engine.run, _reals(workspace, path), sql, path))
    notes = [_cut(note, _ERROR_CHARS) for note in _notes(result)]
    if "error" in result:
        raise ToolError(" ".join([_cut(result["error"], _ERROR_CHARS), *notes, f"Columns: {_typed(result)}."]))
    rows = result["rows"]
    if result["nothing"]:
        zero = f"{_row(result['names'])}\n{_row(rows[0])}\n" if rows and any(rows[0]) else ""
        return "\n".join([zero + NO_ROW, *_values(result, _ERROR_CHARS), *notes])
    lines, room = [_cut(_row(result["names"]), _RESULT_CHARS // 2)], _RESULT_CHARS
    for row in rows:
        if (room := room - len(lines[-1])) <= 0:
            break
        lines.append(_cut(_row(row), _RESULT_CHARS // 2))
    if len(lines) - 1 < result["count"]:
        count = f"over {engine.COUNTED_ROWS}" if result["count"] > engine.COUNTED_ROWS else result["count"]
        lines.append(f"[The first {len(lines) - 1} of {count} rows. Narrow it with WHERE, or use COUNT or SUM.]")
    return "\n".join(lines + notes)


def describe(workspace: Workspace, path: str, task: str = "") -> str:
    """The columns with their types, three rows, and the values of text columns that have few."""
    table = _overview(workspace, path)
    count = "" if table["count"] is None else f" ({table['count']} row{'s' * (table['count'] != 1)})"
    lines = [f"Table data{count}: {_typed(table)}"]
    lines += [_cut(_row(row, 30 if len(row) > 6 else 100), 160) for row in table["rows"]]
    return "\n".join([*lines, *_values(table, 320, task), *(_cut(note, 240) for note in _notes(table)[:3])])


def values(workspace: Workspace, path: str) -> dict[str, list[str]]:
    """The short texts that each column of a small table holds."""
    return dict(_overview(workspace, path)["rare_values"])


def columns(workspace: Workspace, path: str) -> list[str]:
    return [name for name, _ in _overview(workspace, path)["columns"]]


def flat_columns(workspace: Workspace, path: str) -> dict[str, str]:
    """Names with their types. Empty unless the file is one table of plain values, which is shown whole."""
    table = _overview(workspace, path)
    is_nested = any(re.search(r"STRUCT|MAP|JSON|\[", kind) for _, kind in table["columns"])
    return {} if is_nested or table["has_others"] or table["columns"][_COLUMNS_SHOWN:] else dict(table["columns"])


def members(workspace: Workspace, path: str) -> list[str]:
    """The files of a table. A `*` in the name stands for several in one folder."""
    folder, name = posixpath.split(path)
    if "*" not in name or os.path.lexists(workspace.resolve(path)):
        return [path]
    real, matches = workspace.existing(folder or "."), glob_matcher(name, "")
    beside = takewhile(lambda file: (workspace.root / file).parent == real, workspace.files(real))
    return sorted(filter(matches, beside)) or [path]


def is_a_series(workspace: Workspace, path: str) -> bool:
    """Whether it stands for files with the same columns, each for a time of its own."""
    return bool(_overview(workspace, path)["is_a_series"])


def _overview(workspace: Workspace, path: str) -> Any:
    reals = _reals(workspace, path)
    versions = tuple((status.st_ino, status.st_size, status.st_ctime_ns) for status in map(os.stat, reals))
    return _remembered(reals, path, versions)


@lru_cache(maxsize=64)
def _remembered(reals: tuple[str, ...], path: str, _versions: object) -> Any:
    return redact_data(_ask(engine.overview, reals, path))


def _reals(workspace: Workspace, path: str) -> tuple[str, ...]:
    reals = tuple(dict.fromkeys(_real(workspace, member) for member in members(workspace, path)))
    if reals[1:] and (len(reals) > _MOST_FILES or sum(map(os.path.getsize, reals)) > _SERIES_MB * 1_000_000):
        raise ToolError(f"{path!r} matches over {_MOST_FILES} files or {_SERIES_MB} MB. Query fewer at a time.")
    return reals


def _real(workspace: Workspace, path: str) -> str:
    real = workspace.existing(path)
    if real.is_dir():
        raise ToolError(f"{path!r} is a folder. Give one file as path.")
    if not is_binary_table(real.name) or not stat.S_ISREG(real.stat().st_mode):
        if is_document(real.name):
            raise ToolError(f"{path!r} is not a table. Use read_file or grep.")
        workspace.open_text(path).close()  # says why, if it is not text or holds a private key
    return str(real)


def _ask(function: Callable[..., Any], *arguments: object) -> Any:
    import tempfile

    with tempfile.TemporaryDirectory(prefix="edge-agent-") as scratch:  # ours, since the child may be killed
        try:
            return call_apart(function, scratch, *arguments, seconds=MAX_QUERY_SECONDS)
        except OverLimit as limit:
            raise ToolError(f"that takes {limit}. Write a simpler query, or use a smaller file.") from None
        except ToolError as error:
            raise ToolError(_cut(redact(str(error)), _ERROR_CHARS)) from None


def _notes(table: Any) -> list[str]:
    return list(dict.fromkeys(table["notes"]))


def _typed(table: Any) -> str:
    shown = [f"{_cut(quoted(name), 80)} {_cut(kind, 80)}" for name, kind in table["columns"][:_COLUMNS_SHOWN]]
    left = len(table["columns"]) - len(shown)
    return ", ".join(shown) + f" and {left} more (see DESCRIBE data)" * (left > 0)


def _values(table: Any, room: int, task: str = "") -> list[str]:
    """Where not all lists fit, those with a value that the task says, and then the short ones."""
    lines = [f"{quoted(name)}: {values}" for name, values in table["values"] if values != engine.GAPS]
    if gapped := [quoted(name) for name, values in table["values"] if values == engine.GAPS]:
        lines.append(f"{', '.join(gapped)}: {engine.GAPS}")

    def is_said(line: str) -> bool:
        return any(mentions(task, value) for value in re.findall(r"'(\w[^']+)'", line))

    kept = set()
    for line in sorted(lines, key=lambda line: (not is_said(line), len(line))):
        if len(line) <= room:
            kept.add(line)
            room -= len(line)
    return [line for line in lines if line in kept]


def _row(cells: list[str | None], width: int = _CELL_CHARS) -> str:
    return " | ".join("NULL" if cell is None else _cut(" ".join(cell.splitlines()), width) for cell in cells)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
