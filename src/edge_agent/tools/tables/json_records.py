"""Finds the records in JSON: a list, one a line, or inside an object."""

import re
from typing import Any

from .source import Source
from .sql import identifier, literal


def load_json(source: Source, text: str) -> None:
    file = source.copy("data.json", text) if source.small else source.file
    reader = f"FROM read_json({file}, hive_partitioning = false, dateformat = '%Y-%m-%d'"
    select = f"{reader}, sample_size = {-1 if source.small else 20_000})"
    described = source.database.execute(f"DESCRIBE {select}").fetchall()
    if not source.small and not re.search(r":\s*\d{16}", text):
        # Whole numbers in the first rows are no promise, and a later 1.5 would be rounded.
        types = (
            f"{literal(name)}: {literal(re.sub('U?BIGINT|HUGEINT', 'DOUBLE', kind))}" for name, kind, *_ in described
        )
        select = f"{reader}, format = 'auto', columns = {{{', '.join(types)}}})"
    lists = [name for name, kind, *_ in described if re.fullmatch(r"STRUCT\(.*\)\[\]", kind, re.DOTALL)]
    if lists and _is_one_object(source, text, select):
        # One object around the records, as APIs send them.
        records = "SELECT unnest(record) FROM (SELECT unnest({}) AS record {})"
        for name in source.named_tables(lists, "list"):
            source.view(name, records.format(identifier(name if name != "data" else lists[0]), select))
    elif _is_keyed(described) and _is_one_object(source, text, select):
        kind = described[0][1] if len(described) == 1 else f"MAP(VARCHAR, {described[0][1]})"
        whole = f"{reader}, format = 'auto', records = false, columns = {{'records': {literal(kind)}}})"
        entries = f"SELECT unnest(map_entries(records)) AS entry {whole}"
        source.view("data", f"SELECT entry.key, unnest(entry.value) FROM ({entries})")
    else:
        source.view("data", select)


def _is_keyed(described: list[Any]) -> bool:
    """Records under their names, as in {"ann": {"age": 30}, "bo": {"age": 40}}."""
    kinds = {kind for _, kind, *_ in described}
    return len(kinds) == 1 and kinds.pop().startswith("STRUCT(" if len(described) > 1 else "MAP(VARCHAR, STRUCT(")


def _is_one_object(source: Source, text: str, select: str) -> bool:
    return text.lstrip().startswith("{") and len(source.database.execute(f"SELECT 1 {select} LIMIT 2").fetchall()) == 1
