"""Takes SQL as a small model writes it, where only one thing can be meant."""

import os
import re
import unicodedata
from itertools import pairwise

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|--[^\n]*|/\*.*?\*/|\w+|\s+|<>|[<>!=]=|.""", re.DOTALL)
_RESERVED = re.compile(
    "all|and|any|array|as|asc|at|both|by|case|cast|check|collate|column|constraint|create|default|desc|describe"
    "|distinct|do|else|end|except|false|fetch|for|foreign|from|full|group|having|in|inner|into|is|join|left|like"
    "|limit|not|null|offset|on|only|or|order|outer|primary|references|returning|right|select|show|some|table|then"
    "|to|true|union|unique|using|when|where|window|with",
    re.IGNORECASE,
)
_BEFORE_A_VALUE = {"=", "==", "!=", "<>", "<", ">", "<=", ">=", "like", "ilike", "between", "then", "else"}
_BEFORE_A_COLUMN = {"select", "where", "by", "and", "or", "distinct", "having", "when", ",", "("}
_AFTER_A_COLUMN = {"", ",", ")", "from", "as", "in", "is", "order", "limit", "asc", "desc", "having"} | _BEFORE_A_VALUE

_MYSQL_CODES = {"%M": "%B", "%i": "%M", "%s": "%S", "%W": "%A", "%e": "%-d", "%c": "%-m", "%h": "%I"}
_MYSQL_DATES = re.compile(r"""\b(date_format|str_to_date)(\s*\([^']*?,\s*)(['"]%[^'"]*['"])""", re.IGNORECASE)
_WITH_A_DAY = re.compile(r"\s*(?:=|<=|between\s*'[\d-]{10}'\s*and)\s*'\d{4}-\d\d-\d\d'", re.IGNORECASE)
_SUBSTRING = "(a, b) AS system.main.substr(a::VARCHAR, b), (a, b, c) AS system.main.substr(a::VARCHAR, b, c)"
_MACROS = {
    '"~~"': "(a, b) AS a::VARCHAR ILIKE b",  # LIKE
    '"!~~"': "(a, b) AS a::VARCHAR NOT ILIKE b",
    "substr": _SUBSTRING,
    "substring": _SUBSTRING,
    '"left"': '(a, b) AS system.main."left"(a::VARCHAR, b)',
    "datediff": "(a, b) AS date_diff('day', b::DATE, a::DATE), (part, a, b) AS date_diff(part, a, b)",
    "julianday": "(a) AS epoch(a::TIMESTAMP) / 86400 + 2440587.5",
    "datetime": "(a) AS a::TIMESTAMP",
    "curdate": "() AS current_date",
    "total": "(a) AS coalesce(sum(a), 0)",
    "iif": "(a, b, c) AS CASE WHEN a THEN b ELSE c END",
    "locate": "(a, b) AS instr(b, a)",
    "number": "(a) AS TRY_CAST(replace(regexp_extract(a::VARCHAR, '-?[0-9]+(,[0-9]{3})*([.,][0-9]+)?'), ',', "
    "CASE WHEN regexp_matches(a::VARCHAR, '[0-9],[0-9]{3}') THEN '' ELSE '.' END) AS DOUBLE), "
    "(a, mark) AS TRY_CAST(replace(regexp_replace(a::VARCHAR, '[^-0-9' || mark || ']', '', 'g'), ',', '.') AS DOUBLE)",
}
MACROS = "; ".join(f"CREATE MACRO {name}{body}" for name, body in _MACROS.items())


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted(name: str) -> str:
    """The name as it must be written in a query."""
    return name if name.isidentifier() and not _RESERVED.fullmatch(name) else identifier(name)


def mentions(sql: str, name: str) -> bool:
    words = re.findall(r"[^\W_]+", name)
    return not words or bool(re.search(r"(?<!\w)" + r"[\W_]*".join(words) + r"(?!\w)", sql, re.IGNORECASE))


def forgiving(sql: str, columns: dict[str, str], tables: list[str], path: str) -> str:
    sql = re.sub(r"^```\w*\s|```$", "", unicodedata.normalize("NFC", sql).strip()).strip().rstrip("; \n")
    if top := re.match(r"(select\s+(?:distinct\s+)?)top\s*\(?(\d+)\)?(.*)", sql, re.IGNORECASE | re.DOTALL):
        sql = f"{top[1]}{top[3]}\nLIMIT {top[2]}"
    sql = re.sub(r"(?i)\blimit\s+(\d+)\s*,\s*(\d+)$", r"LIMIT \2 OFFSET \1", sql)
    sql = _MYSQL_DATES.sub(_from_mysql, sql)
    file = os.path.basename(path)
    table_names = {
        _key(name): "data" for whole in (path, file, "table") for name in (whole, os.path.splitext(whole)[0])
    }
    table_names |= {_key(name): name for name in tables}
    tokens = [token for token in _TOKEN.findall(sql) if not token.startswith(("--", "/*"))]
    tokens = _with_names(tokens, list(columns), table_names)
    tokens = _with_whole_days(tokens, {name.lower() for name, kind in columns.items() if kind.startswith("TIMESTAMP")})
    if not any(token.lower() == "from" for token in tokens) and any(
        mentions(sql, name) for name in [*columns, "count"]
    ):
        return "FROM data " + "".join(tokens)
    return "".join(tokens)


def _from_mysql(call: re.Match[str]) -> str:
    function = "strftime" if call[1].lower() == "date_format" else "strptime"
    return function + call[2] + re.sub("%.", lambda code: _MYSQL_CODES.get(code[0], code[0]), call[3])


def _with_whole_days(tokens: list[str], times: set[str]) -> list[str]:
    """A time that is compared with a day means its day: noon on the 31st is not after '2024-01-31'."""
    return [
        token + "::DATE"
        if token.strip('"').lower() in times and _WITH_A_DAY.match("".join(tokens[n + 1 : n + 12]))
        else token
        for n, token in enumerate(tokens)
    ]


def _with_names(tokens: list[str], columns: list[str], tables: dict[str, str]) -> list[str]:
    """Each name of a table or column in its real spelling, and text in double quotes as text."""
    exact = {name.lower(): name for name in columns}
    keys = [_key(name) for name in exact]
    loose = {key: name for key, name in zip(keys, exact.values(), strict=True) if key and keys.count(key) == 1}
    solid = [token for token in tokens if not token.isspace()]
    aliases = {_key(name) for word, name in pairwise(solid) if word.lower() == "as"}
    defined = {
        _key(name)
        for name, word, mark in zip(solid, solid[1:], solid[2:], strict=False)
        if (word.lower(), mark) == ("as", "(")
    }
    written: list[str] = []
    before, in_list, position = "", False, 0
    while position < len(tokens):
        token, length = tokens[position], 1
        after = _next_solid(tokens, position + 1)
        if token.isspace():
            pass
        elif (
            before in ("from", "join")
            and (found := _longest(tokens, position, tables, 40))
            and _key(token) not in defined
            and _key(token) not in loose.keys() - tables.keys()
        ):
            token, length = identifier(found[0]), found[1]
        elif (
            after == "."
            and _key(token) in tables
            and _key(token) not in loose.keys() | aliases | defined
            and token[0] != "'"
        ):
            token = identifier(tables[_key(token)])
        elif token[0] in '"`':
            name = token[1:-1].replace('""', '"')
            if name.lower() in exact or _key(name) in aliases:
                token = identifier(name)
            elif token[0] == '"' and (before in _BEFORE_A_VALUE or in_list or "%" in name or name[:4].isdigit()):
                token = literal(name)
            else:
                token = identifier(loose.get(_key(name), name))
        elif token[0] == "'":
            if before == "(" and after == ")" and token[1:-1].lower() in exact and _is_aggregate(written):
                token = identifier(token[1:-1])
        elif _RESERVED.fullmatch(token) and not _opens_a_name(tokens, position, exact, before):
            if token.lower() in exact and before in _BEFORE_A_COLUMN and after in _AFTER_A_COLUMN:
                token = identifier(token)
        elif (found := _longest(tokens, position, loose, 12)) and before != "as":
            spelled = "".join(tokens[position : position + found[1]])
            if _next_solid(tokens, position + found[1]) != "(" and _is_name(spelled, found[0], exact, aliases):
                token, length = identifier(found[0]), found[1]
        written.append(token)
        position += length
        if not token.isspace():
            in_list = (token == "(" and before == "in") or (in_list and token.lower() not in (")", "select"))
            before = token.lower()
    return written


def _longest(tokens: list[str], start: int, names: dict[str, str], most: int) -> tuple[str, int] | None:
    """The name that the most tokens from here spell, and how many they are."""
    for length in range(min(most, len(tokens) - start), 0, -1):
        spelled = "".join(tokens[start : start + length])
        name = names.get(_key(spelled))
        closes = spelled[0] + spelled[-1] == "[]" or (name and spelled.lower() == name.lower())
        if name and (length == 1 or closes or (spelled[-1].isalnum() and not re.search(r"[(,'\"]", spelled))):
            return name, length
    return None


def _opens_a_name(tokens: list[str], start: int, exact: dict[str, str], before: str) -> bool:
    """As `order` does in `SELECT order id`."""
    rest = "".join(tokens[start : start + 12]).lower()
    return before in _BEFORE_A_COLUMN and any(
        rest.startswith(name) for name in exact if name.startswith(f"{tokens[start].lower()} ")
    )


def _is_name(spelled: str, name: str, exact: dict[str, str], aliases: set[str]) -> bool:
    """`unit_price`, `Unit Price` and `[Unit Price]` are one column, but `a - b` is not the column `a_b`."""
    if spelled[0].isdigit() and not re.search(r"[^\W\d]", spelled):
        return False
    if spelled.lower() in exact:
        return not spelled.isidentifier()
    bracketed = spelled.lower() == f"[{name.lower()}]"
    return bracketed or (_key(spelled) not in aliases and bool(re.fullmatch(r"\w[\w ]*", spelled)))


def _is_aggregate(written: list[str]) -> bool:
    return bool(re.search(r"(?i)\b(?:sum|avg|min|max|count)\s*\(\s*$", "".join(written[-4:])))


def _next_solid(tokens: list[str], start: int) -> str:
    return next((token.lower() for token in tokens[start : start + 4] if not token.isspace()), "")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
