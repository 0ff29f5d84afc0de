"""Conditions that a query adds to its question, misspells or leaves out."""

import re
from collections.abc import Callable, Mapping

from ..finding.words import is_english, telling_words, words_in
from ..tools.tables.dates import MONTH, MONTHS
from ..tools.tables.sql import literal, mentions, quoted

_MONTHS = re.compile(
    r"\b(?:in|for|during|of) (?:(jan)uary|(feb)ruary|(mar)ch|(apr)il|(may)|(jun)e|(jul)y|(aug)ust|(sep)tember"
    r"|(oct)ober|(nov)ember|(dec)ember)\b",
    re.IGNORECASE,
)
_PLAIN_WHERE = re.compile(r"(SELECT .+? WHERE )(.+?)( GROUP BY .+| ORDER BY .+| LIMIT .+|)", re.IGNORECASE)
_NESTED = re.compile(r"\b(?:OR|BETWEEN|CASE)\b|\(SELECT", re.IGNORECASE)
_CODE = re.compile(r"'%?([A-Za-z]{1,4}-?\d{2,})%?'")
_TEST = re.compile(r"""("[^"]+"|\w+) (?:=|LIKE) '((?:[^']|'')*)'""")
_LISTED = re.compile(r"""^("[^"\n]+"|\w+): ('.*)$""", re.MULTILINE)


def without_copied_conditions(sql: str, asked: str, described: str) -> str:
    """A model copies a code or a text from the rows that it was shown. A listed value may be meant in other words."""
    rows = "\n".join(line for line in described.split("\n") if " | " in line)
    listed, starts = dict(_LISTED.findall(described)), {word[:3] for word in words_in(asked)}

    def is_copied(condition: str) -> bool:
        if code := _CODE.search(condition):
            return re.sub(r"\D", "", code[1]).lstrip("0") not in asked
        if not (test := _TEST.fullmatch(condition)) or not is_english(asked):
            return False
        if test[1] in listed:
            return test[2].lower() in MONTHS and not re.search(rf"(?i)\b(?:{MONTH}|months?)\b|\d[-/.]\d", asked)
        words = [word for word in telling_words(test[2]) if not word.isdigit()]
        return len(words) > 1 and test[2].strip("%") in rows and all(word[:3] not in starts for word in words)

    return _without(sql, is_copied)


def without_stray_conditions(sql: str, asked: str, path: str) -> str:
    """Of a query that found nothing. A model asks for a gap because the table has some, and for a log's own name."""
    in_the_name = set(words_in(path.rpartition("/")[2]))

    def is_the_name(condition: str) -> bool:
        test = _TEST.fullmatch(condition)
        return bool(test and test[1] == "line" and in_the_name.issuperset(words_in(test[2]) or [""]))

    def is_stray(condition: str) -> bool:
        gap = re.fullmatch(r"(.+) IS NULL", condition)
        return bool(gap and set(words_in(gap[1])).isdisjoint(words_in(asked)))

    return _without(_without(sql, is_stray), is_the_name, even_all=True)


def _without(sql: str, is_unwanted: Callable[[str], bool], *, even_all: bool = False) -> str:
    """With no condition left, the answer is about all rows, which the model seldom means."""
    if _NESTED.search(sql) or not (where := _PLAIN_WHERE.fullmatch(sql)):
        return sql
    kept = [condition for condition in where[2].split(" AND ") if not is_unwanted(condition)]
    if not kept:
        return where[1][: -len(" WHERE ")] + where[3] if even_all else sql
    return f"{where[1]}{' AND '.join(kept)}{where[3]}"


def with_values_as_written(sql: str, asked: str, values: Mapping[str, list[str]]) -> str:
    """A text that its column lacks becomes the only value with the same words of the task, such as 'Roe, Ann'."""
    by_column, said = {quoted(name): held for name, held in values.items()}, set(telling_words(asked))

    def as_written(test: re.Match[str]) -> str:
        held, text = by_column.get(test[1], []), test[2].replace("''", "'")
        words = said.intersection(telling_words(text))
        if not words or "%" in text or text.lower() in map(str.lower, held):
            return test[0]
        fitting = [value for value in held if words.issubset(words_in(value))]
        return f"{test[1]} = {literal(fitting[0])}" if len(fitting) == 1 else test[0]

    return _TEST.sub(as_written, sql)


def month_condition(asked: str, columns: Mapping[str, str]) -> str | None:
    """For the one month that the question names, where the table has one column of dates."""
    months = {found.lastindex for found in _MONTHS.finditer(asked)}
    dates = _dates_in(columns)
    return f"month({quoted(dates[0])}) = {months.pop()}" if len(months) == len(dates) == 1 else None


def lacking_month(sql: str, asked: str, path: str, columns: Mapping[str, str]) -> str | None:
    """A table that is named after the month, or has a column for it, needs no such condition."""
    named = " ".join(found[found.lastindex or 0] for found in _MONTHS.finditer(asked)).lower()
    if not named or named[:3] in f"{path} {sql}".lower() or re.search(r"\d\d\W\d\d", f"{path} {sql}"):
        return None
    return None if any(mentions(sql, name) for name in _dates_in(columns)) else month_condition(asked, columns)


def lacking_value(sql: str, asked: str, path: str, described: str) -> str | None:
    """The one listed value of a column that the question says, where the query has neither."""
    of_the_table = set(words_in(" ".join([path, *described.split("\n")[:2]])))
    for column, values in _LISTED.findall(described) if is_english(asked) else ():
        said = [value for value in re.findall(r"'(\w[^']+)'", values) if mentions(asked, value)]
        said = [value for value in said if value[3:] or value in asked]  # 'DE' is a country, and "de" is not
        is_telling = len(said) == 1 and not of_the_table.issuperset(telling_words(said[0]))
        if is_telling and not (mentions(sql, column) or mentions(sql, said[0])):
            return f"{column} = '{said[0]}'"
    return None


def _dates_in(columns: Mapping[str, str]) -> list[str]:
    return [name for name, kind in columns.items() if kind.startswith(("DATE", "TIMESTAMP"))]
