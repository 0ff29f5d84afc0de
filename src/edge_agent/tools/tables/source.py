"""A file being opened in DuckDB: its views, and what a result must say about them."""

import glob
import os
from dataclasses import dataclass, field
from typing import Any

from .sql import identifier, literal, mentions


@dataclass
class Source:
    database: Any
    real: str
    scratch: str
    sql: str | None  # None when only an overview is wanted
    prefix: str = ""  # keeps its own tables apart from those of other files in the database
    small: bool = True
    cheap: bool = True  # to go through all its rows
    has_others: bool = False  # tables, beside `data`
    tables: list[str] = field(default_factory=lambda: ["data"])
    loaded: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what goes with every result
    doubts: dict[str, str] = field(default_factory=dict)  # what goes with a result that uses this column

    @property
    def file(self) -> str:
        return literal(glob.escape(self.real))

    def view(self, name: str, select: str) -> None:
        self.database.execute(f"CREATE OR REPLACE VIEW {identifier(name)} AS {select}")
        self.loaded.append(name)

    def columns(self) -> dict[str, str]:
        described = (self.database.execute(f"DESCRIBE {identifier(name)}").fetchall() for name in self.loaded)
        return {name: kind for rows in described for name, kind, *_ in rows}

    def copy(self, name: str, text: str) -> str:
        with open(path := os.path.join(self.scratch, name), "w", encoding="utf-8", newline="") as file:
            file.write(text)
        return literal(path)

    def named_tables(self, names: list[str], noun: str) -> list[str]:
        """The views to make of a file that holds several tables. `names` is put in order, with that of `data` first."""
        names.sort(key=lambda name: name.lower() != "data")
        self.tables += [name for name in names if name.lower() != "data"]
        wanted = [name for name in self.tables[1:] if mentions(self.sql or "", name)]
        self.has_others = len(names) > 1
        if self.has_others and not wanted:
            others = ", ".join(map(identifier, names[1:]))
            self.notes.append(f"data is the {noun} {identifier(names[0])}. Other tables in this file: {others}.")
        return ["data", *wanted]
