"""Several files as one table, such as one for each month."""

import os
from itertools import pairwise
from typing import Any

from ...errors import ToolError
from .loading import load
from .source import Source
from .sql import identifier, literal

FILE = "file"  # the column that says where a row is from


def load_series(source: Source, reals: list[str]) -> None:
    names: list[str] = []
    for n, real in enumerate(reals):
        member, name = Source(source.database, real, source.scratch, source.sql, prefix=f"{n}_"), os.path.basename(real)
        try:
            load(member)
        except ToolError as error:
            raise ToolError(f"in {name}, {error}") from None
        own = sorted(column.lower() for column in member.columns() if not column.endswith("_text"))
        if own != (names := names or own) or FILE in own or member.has_others:
            raise ToolError(f"{name} has other columns than {os.path.basename(reals[0])}. Query the files one by one.")
        source.database.execute(f"CREATE TABLE part_{n} AS SELECT *, {literal(name)} AS {FILE} FROM data")
        source.doubts |= member.doubts
        source.notes += [f"{name}: {note}" for note in member.notes]
    if source.notes[2:]:
        source.notes[1:] = [f"The other files have {len(source.notes) - 1} more such notes."]
    source.view("data", " UNION ALL BY NAME ".join(f"FROM part_{n}" for n in range(len(reals))))


def follow_one_another(database: Any, column: str) -> bool:
    """Whether no two files cover the same time. If they do, they may be copies, or lists as of some day."""
    dates = identifier(column)
    spans = database.execute(f"SELECT min({dates}), max({dates}) FROM data GROUP BY {FILE} ORDER BY 1").fetchall()
    return all(all(span) for span in spans) and all(a[1] < b[0] for a, b in pairwise(spans))
