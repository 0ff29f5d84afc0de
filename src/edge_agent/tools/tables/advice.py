"""DuckDB's errors, reworded to say what to write instead."""

import re

from ...common.suggest import nearest
from .sql import mentions, quoted

_EXAMPLE = "SELECT COUNT(*) FROM data WHERE column = 'text'"


def advice_for(error: str, sql: str, columns: dict[str, str], tables: list[str]) -> str:
    first = _first_line(error)
    texts = [quoted(name) for name, kind in columns.items() if kind == "TEXT" and mentions(sql, name)]
    if found := re.search(r'(?:Referenced column|does not have a column named) "(.+?)"', first):
        if re.search(rf"(?i)(?:=|like)\s*{re.escape(found[1])}\b", sql):
            return f"there is no column {found[1]}. If it is text, put it in single quotes: '{found[1]}'."
        near = nearest(found[1], columns)
        return f"there is no column {found[1]}. " + (f"Write {quoted(near)}." if near else "Use one of the columns.")
    if error.startswith("Permission") or re.search("Table with name|Referenced table|extension", first):
        return f"only the file in path can be read. Write FROM {' or FROM '.join(map(quoted, tables))}."
    if found := re.search(r'column "?(.+?)"? must appear in the GROUP BY', first):
        name = quoted(found[1])
        return f"add GROUP BY {name}. For the row with the largest x, write SELECT * FROM data ORDER BY x DESC LIMIT 1."
    if "WHERE clause cannot contain aggregates" in first:
        return "WHERE cannot hold SUM, MAX or COUNT. Use HAVING after GROUP BY, or x = (SELECT MAX(x) FROM data)."
    if "aggregate function calls cannot be nested" in first:
        return "aggregates cannot be nested. Write SELECT name, SUM(x) FROM data GROUP BY name ORDER BY 2 DESC LIMIT 1."
    if re.search(r"(?i)(?:date|timestamp) field", first):
        return f"{first}. Write a date as '2024-03-31', and a month as LIKE '2024-03%'."
    if (found := re.search(r"convert string ('.*?') to", first)) and found[1] in sql:
        return f"{found[1]} is compared with a number. Write a number, as in month(date) = 3."
    if texts and re.search(r"\((?:VARCHAR|.*, VARCHAR)|type VARCHAR|convert string", first):
        function = re.search(r"types '(\w+)\(", first)
        calls = re.findall(rf"(?i)\b{function[1]}\s*\(([^)]*)", sql) if function else []
        texts = [name for name in texts if any(mentions(arguments, name) for arguments in calls)] or texts
        name = texts[0] if len(texts) == 1 else "column"
        return f"{' or '.join(texts)} is text. Compare it with 'text', count it, or use number({name})."
    if re.search("Function with name", first):
        return " ".join(error.partition("Error: ")[2].partition("\n\n")[0].split()) + " Use DuckDB's functions."
    if error.startswith("Parser"):
        return f"{first}. Put text in 'single quotes' and odd names in \"double quotes\", as in {_EXAMPLE}."
    if error.startswith("Out of Memory"):
        return "that takes too much memory. Narrow it with WHERE, or group by fewer values."
    return reading_failure(error)


def reading_failure(error: str) -> str:
    if found := re.search(r"CSV Error on Line: (\d+)", error):
        cause = re.search(
            r"Expected Number of Columns.*|Invalid unicode|Value with unterminated quote|Maximum line size", error
        )
        return f"line {found[1]} of the file does not fit ({cause[0] if cause else 'malformed'}). Correct it, in UTF-8."
    if "maximum_object_size" in error:
        return "one JSON value in it is too large. Save it as a list of records, or as JSON Lines."
    return re.sub(r""" in file ["'].*?["']""", "", _first_line(error)).rstrip(". ") + "."


def _first_line(error: str) -> str:
    return re.sub(r"^(?:[\w ]+ Error: )+", "", error.partition("\n")[0])
