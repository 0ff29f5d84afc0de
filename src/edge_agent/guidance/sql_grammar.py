"""One SELECT over the columns that a table really has, as GBNF."""

import re
import zlib
from collections.abc import Iterable

from ..tools.tables.sql import quoted
from .gbnf import Expression, source

_WORDS = {
    "adding": ("SUM", "AVG", "MEDIAN"),
    "picking": ("MIN", "MAX", "COUNT"),
    "function": ("ROUND", "ABS", "LOWER", "LENGTH", "SUBSTR", "COALESCE", "NUMBER", "STRPTIME", "STRFTIME", "DATEDIFF"),
    "part": ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYNAME", "HOUR", "DATE"),
}

# An @ stands for the prefix that keeps one table's rules apart from another's. There is no AS: it only costs tokens.
_RULES = {
    "select": '"SELECT " "DISTINCT "? ("*" | @group-list) @gap "FROM " @table @where? @grouping? @order? @limit?',
    "where": '@gap "WHERE " @row-condition',
    "grouping": '@gap "GROUP BY " @row-list (@gap "HAVING " @group-condition)?',
    "order": '@gap "ORDER BY " @group-value (" ASC" | " DESC")?',
    "limit": '@gap "LIMIT " [1-9] [0-9]{0,2} (" OFFSET " [0-9]{1,3})?',
    "gap": r'" " | " "? "\n" " "{0,4}',  # if a new line could only end the query, its conditions would be lost
    "row-term": "@column | @row-made",
    "group-term": '@column | @group-made | "COUNT(*)" | @aggregate',
    "aggregate": '@picking "(" "DISTINCT "? @row-value ")" | @adding "(" @amount ")"',
    "amount": "(@non-text | @row-made) @row-sums",
    "literal": '@text | "-"? [0-9]{1,12} ("." [0-9]{1,6})? | "TRUE" | "FALSE" | "true" | "false" | "CURRENT_DATE"',
    "text": r""""'" ([^'\x00-\x1f] | "''"){0,100} "'" """,
    "sign": '" " ("=" | "!=" | "<>" | "<" | "<=" | ">" | ">=") " "',
    "choices": '" IN (" (@literal (", " @literal){0,9} | @select) ")"',
}
# These exist twice: a # stands for one row, or for a group of rows, which alone may be added up.
_TWICE = {
    "#list": '#value (", " #value){0,5}',
    "#value": "#term #sums",
    "#sums": '(" " [-+*/] " " #term){0,4}',
    "#made": '@literal | @function "(" #list ")" | "(" (#value | @select) ")" | #case',
    "#case": '"CASE" (" WHEN " #condition " THEN " #value){1,3} (" ELSE " #value)? " END"',
    "#condition": '#test (@gap ("AND " | "OR ") #test){0,5}',
    "#test": '"NOT "? (#value (@sign #value | " IS " "NOT "? "NULL" | " NOT"? #match) | "(" #condition ")")',
    "#match": '" LIKE " @text | " BETWEEN " #term " AND " #term | @choices',
}


def select_from(table: str, columns: dict[str, str]) -> Expression:
    """`columns` are names with their types."""
    prefix = f"sql-{zlib.crc32(repr((table, columns)).encode(errors='replace'))}-"
    dates = [quoted(name) for name, kind in columns.items() if re.match("DATE|TIMESTAMP", kind)]
    words: dict[str, Iterable[str]] = {name: [*upper, *map(str.lower, upper)] for name, upper in _WORDS.items()}
    words |= {"table": [table], "column": map(quoted, columns), "date": ["CURRENT_DATE", *dates]}
    words["non-text"] = ["1", *(quoted(name) for name, kind in columns.items() if kind != "TEXT")]
    twice = _TWICE | {"#made": _TWICE["#made"] + ' | @part "(" @date ")"' * bool(dates)}
    rules = [(prefix + name, body.replace("@", prefix)) for name, body in _RULES.items()]
    for level in (f"{prefix}row-", f"{prefix}group-"):
        rules += [(n.replace("#", level), body.replace("#", level).replace("@", prefix)) for n, body in twice.items()]
    rules += [(prefix + name, " | ".join(source([word]) for word in choices)) for name, choices in words.items()]
    return Expression(f"{prefix}select", tuple(rules))
