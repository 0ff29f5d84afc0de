"""A log as a table: each line, its number, and the fields that many of its lines have."""

import re
from collections import Counter

from .numbers import shared_unit
from .sql import identifier, literal

# These run in Python and in RE2. The name, the pattern, and the SQL that types what it captured.
_REQUEST = r'"[A-Z]+ \S+[^"]*" '
_FIELDS = [
    ("time", r"(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d)?)", "TRY_CAST({} AS TIMESTAMP)"),
    ("time", r"\[(\d\d/\w{3}/\d{4}:\d\d:\d\d:\d\d)", "try_strptime({}, '%d/%b/%Y:%H:%M:%S')"),
    ("time", r"^\[?(\d{4}[-/]\d\d[-/]\d\d)\b", "TRY_CAST({} AS TIMESTAMP)"),
    ("level", r"\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL)\b", "{}"),
    ("level", r"(?i)[\[:](trace|debug|info|notice|warn|warning|error|crit|critical|fatal)\]", "{}"),
    ("ip", r"^(\S+) .*" + _REQUEST, "{}"),  # the common log format of web servers
    ("method", r'"([A-Z]+) \S+[^"]*" \d{3} ', "{}"),
    ("path", r'"[A-Z]+ (\S+)[^"]*" \d{3} ', "{}"),
    ("status", _REQUEST + r"(\d{3}) ", "TRY_CAST({} AS BIGINT)"),
    ("bytes", _REQUEST + r"\d{3} (\d+)", "TRY_CAST({} AS BIGINT)"),
]
_PAIR = r'(?:^|\s)({})=("[^"]*"|[^\s,;]+)'
_DURATION = r"[ (\[](\d+(?:\.\d+)?) ?(ms|s|sec|min|us)\b"
_SHARE = 0.2  # of the lines; those of a traceback have no fields
_MAX_PAIRS = 12


def select(file: str, sample: list[str], whole: str) -> str:
    """`whole` is the text of a small log. Only that shows whether a unit holds to the end."""
    sample = [line[:2000] for line in sample]
    fields = {"line_number": "line_number", "line": "line"}
    pairs = [pair for line in sample for pair in re.findall(_PAIR.format(r"[A-Za-z_]\w*"), line)]
    for name, pattern, typed in _FIELDS:
        if sum(bool(re.search(pattern, line)) for line in sample) >= _SHARE * len(sample):
            fields.setdefault(name, typed.format(_captured(pattern, 1)))
    for key, count in Counter(key for key, _ in pairs).most_common(_MAX_PAIRS):
        if count >= _SHARE * len(sample):
            value = f"trim({_captured(_PAIR.format(key), 2)}, '\"')"
            unit = shared_unit(text for name, text in pairs if name == key)
            if unit == "" or (unit and unit == shared_unit(text for _, text in re.findall(_PAIR.format(key), whole))):
                value = f"TRY_CAST(regexp_replace({value}, {literal(f'{unit}$')}, '') AS DOUBLE)"
            fields.setdefault(key.lower(), value)
    durations = re.findall(_DURATION, whole)
    if len(durations) >= _SHARE * whole.count("\n") and {unit for _, unit in durations} == {"ms"}:
        fields.setdefault("duration_ms", f"TRY_CAST({_captured(_DURATION, 1)} AS DOUBLE)")
    options = "auto_detect = false, header = false, delim = chr(31), quote = '', escape = '', strict_mode = false"
    lines = f"read_csv({file}, columns = {{'line': 'VARCHAR'}}, hive_partitioning = false, {options})"
    columns = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in fields.items())
    return (
        f"SELECT {columns} FROM (SELECT row_number() OVER () AS line_number, coalesce(line, '') AS line FROM {lines})"
    )


def _captured(pattern: str, group: int) -> str:
    return f"nullif(regexp_extract(line, {literal(pattern)}, {group}), '')"
