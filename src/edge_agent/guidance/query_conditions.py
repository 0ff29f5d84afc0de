"""Conditions that a query adds to its question, or leaves out. Each function returns what it found, or None."""

import re
from collections.abc import Mapping

from ..finding.words import is_english, telling_words, words_in
from ..tools.tables.sql import mentions, quoted

_MONTHS = re.compile(
    r"\b(?:in|for|during|of) (?:(jan)uary|(feb)ruary|(mar)ch|(apr)il|(may)|(jun)e|(jul)y|(aug)ust|(sep)tember"
    r"|(oct)ober|(nov)ember|(dec)ember)\b",
    re.IGNORECASE,
)
_PLAIN_WHERE = re.compile(r"(SELECT .+? WHERE )(.+?)( GROUP BY .+| ORDER BY .+| LIMIT .+|)", re.IGNORECASE)
_NESTED = re.compile(r"\b(?:OR|BETWEEN|CASE)\b|\(SELECT", re.IGNORECASE)
_CODE = re.compile(r"'%?([A-Za-z]{1,4}-?\d{2,})%?'")
_LISTED = re.compile(r"""^("[^"\n]+"|\w+): ('.*)$""", re.MULTILINE)


def without_stray_condition(sql: str, asked: str, *, is_empty: bool) -> str | None:
    """A model copies a code from the rows that it was shown, or asks for a gap because the table has some."""
    if _NESTED.search(sql) or not (where := _PLAIN_WHERE.fullmatch(sql)):
        return None

    def is_stray(condition: str) -> bool:
        if code := _CODE.search(condition):
            return re.sub(r"\D", "", code[1]).lstrip("0") not in asked
        gap = re.fullmatch(r"(.+) IS NULL", condition)
        return bool(is_empty and gap and set(words_in(gap[1])).isdisjoint(words_in(asked)))

    conditions = where[2].split(" AND ")
    kept = [condition for condition in conditions if not is_stray(condition)]
    return f"{where[1]}{' AND '.join(kept)}{where[3]}" if 0 < len(kept) < len(conditions) else None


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
