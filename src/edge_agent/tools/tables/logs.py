"""A log as a table: each line, its number, and the fields that many of its lines have."""

import re
from collections import Counter
from datetime import datetime

from .numbers import shared_unit
from .sql import identifier, literal

# These run in Python and in RE2. The name, the pattern, and the SQL that types what it captured.
_REQUEST = r'"[A-Z]+ \S+[^"]*" '
_LEVEL = r"\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL)\b"
_SYSLOG_TIME = r"^([A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d) "
_EMAIL = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_FIELDS = [
    ("time", r"(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d)?)", "TRY_CAST({} AS TIMESTAMP)"),
    ("time", r"\[(\d\d/\w{3}/\d{4}[: ]\d\d:\d\d:\d\d)", "try_strptime(replace({}, ' ', ':'), '%d/%b/%Y:%H:%M:%S')"),
    ("time", r"^\[?(\d\d\.\d\d\.\d{4} \d\d:\d\d)", "try_strptime({}, '%d.%m.%Y %H:%M')"),
    ("time", r"^\[?(\d{4}[-/]\d\d[-/]\d\d)\b", "TRY_CAST({} AS TIMESTAMP)"),
    ("level", _LEVEL, "{}"),
    ("level", r"(?i)[\[:](trace|debug|info|notice|warn|warning|error|crit|critical|fatal)\]", "{}"),
    ("email", rf"({_EMAIL})", "{}"),
    ("ip", r"^(\S+) .*" + _REQUEST, "{}"),  # the common log format of web servers
    ("method", r'"([A-Z]+) \S+[^"]*" \d{3} ', "{}"),
    ("path", r'"[A-Z]+ (\S+)[^"]*" \d{3} ', "{}"),
    ("status", _REQUEST + r"(\d{3}) ", "TRY_CAST({} AS BIGINT)"),
    ("bytes", _REQUEST + r"\d{3} (\d+)", "TRY_CAST({} AS BIGINT)"),
]
_PAIR = r'(?:^|\s)({})=("[^"]*"|[^\s,;]+)'
_TIME_UNITS = "ms|s|sec|min|us"
_DURATION = rf"[ (\[](\d+(?:\.\d+)?) ?({_TIME_UNITS})\b"
_MEASURE, _UNIT = r"[a-z] (-?\d+(?:\.\d+)?) ({})(?:$|[,;)])", "[A-Za-z]{1,10}"  # such as "used 8.0 kWh"
_READING = r"\b({}):? (-?\d+(?:\.\d+)?)([°%A-Za-z]{{0,3}})(?:$|[\s,;)])"  # such as "temp 14.4C"
_SUBJECT = r"\b({}) ([A-Z]{{0,3}}-?\d+): "  # such as "pump B2: "
# What happened is told by the first words of a line that are no field, number or tag.
_HEADER = rf"^#.*|{_SYSLOG_TIME}\S+ \S+: |{_LEVEL}|{_SUBJECT.format('[a-z]+')}"
_VARYING = rf'{_HEADER}|{_EMAIL}|[\w.-]+=(?:"[^"]*"|\S*)|\[[^\]]*\]|[\w.:/-]*\d\S*'
_EVENT = r"([A-Za-z][A-Za-z_.-]*[A-Za-z](?: [A-Za-z][A-Za-z_-]*){0,3})"
_MOST_EVENTS = 12
_SHARE = 0.2  # of the lines; those of a traceback have no fields
_MAX_PAIRS = 12


def select(file: str, sample: list[str], whole: str, written: datetime) -> str:
    """`whole` is the text of a small log. Only that shows whether a unit holds to the end."""
    sample = [line[:2000] for line in sample]
    fields = {"line_number": "line_number", "line": "line"}
    pairs = [pair for line in sample for pair in re.findall(_PAIR.format(r"[A-Za-z_]\w*"), line)]
    for name, pattern, typed in [("time", _SYSLOG_TIME, _in_the_year_before(written)), *_FIELDS]:
        if _is_common(pattern, sample):
            fields.setdefault(name, typed.format(_captured(pattern, 1)))
    for key, count in Counter(key for key, _ in pairs).most_common(_MAX_PAIRS):
        if count >= _SHARE * len(sample):
            value = f"trim({_captured(_PAIR.format(key), 2)}, '\"')"
            unit = shared_unit(text for name, text in pairs if name == key)
            if unit == "" or (unit and unit == shared_unit(text for _, text in re.findall(_PAIR.format(key), whole))):
                value = f"TRY_CAST(regexp_replace({value}, {literal(f'{unit}$')}, '') AS DOUBLE)"
            fields.setdefault(key.lower(), value)
    for key, count in Counter(key for line in sample for key, _ in re.findall(_SUBJECT.format("[a-z]+"), line)).items():
        if count >= _SHARE * len(sample):
            fields.setdefault(key, _captured(_SUBJECT.format(key), 2))
    if "method" not in fields and _has_few_events(sample):
        fields.setdefault("event", _captured(_EVENT, 1, f"regexp_replace(line, {literal(_VARYING)}, '|', 'g')"))
    durations = re.findall(_DURATION, whole)
    if len(durations) >= _SHARE * whole.count("\n") and {unit for _, unit in durations} == {"ms"}:
        fields.setdefault("duration_ms", f"TRY_CAST({_captured(_DURATION, 1)} AS DOUBLE)")
    for unit, count in Counter(unit for line in sample for _, unit in re.findall(_MEASURE.format(_UNIT), line)).items():
        if count >= _SHARE * len(sample) and "method" not in fields and unit not in _TIME_UNITS.split("|"):
            fields.setdefault(unit.lower(), f"TRY_CAST({_captured(_MEASURE.format(unit), 1)} AS DOUBLE)")
    for key in _names_of_readings(sample) if "method" not in fields else ():
        fields.setdefault(key.lower(), f"TRY_CAST({_captured(_READING.format(key), 2)} AS DOUBLE)")
    options = "auto_detect = false, header = false, delim = chr(31), quote = '', escape = '', strict_mode = false"
    lines = f"read_csv({file}, columns = {{'line': 'VARCHAR'}}, hive_partitioning = false, {options})"
    columns = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in fields.items())
    return (
        f"SELECT {columns} FROM (SELECT row_number() OVER () AS line_number, coalesce(line, '') AS line FROM {lines})"
    )


def lacks_years(sample: list[str]) -> bool:
    return _is_common(_SYSLOG_TIME, sample)


def _names_of_readings(sample: list[str]) -> list[str]:
    """Words that most lines have before a number in one unit. Whole numbers without a unit are more often labels."""
    readings: dict[str, list[tuple[str, str]]] = {}
    for name, number, unit in (it for line in sample for it in re.findall(_READING.format("[A-Za-z]{2,20}"), line)):
        readings.setdefault(name, []).append((number, unit))
    common = {name: found for name, found in readings.items() if 2 * len(found) >= len(sample)}
    alike = (name for name, found in common.items() if len({unit for _, unit in found}) == 1)
    return [name for name in alike if any(unit or "." in number for number, unit in common[name])]


def _is_common(pattern: str, sample: list[str]) -> bool:
    return sum(bool(re.search(pattern, line)) for line in sample) >= _SHARE * len(sample)


def _in_the_year_before(written: datetime) -> str:
    """A system log gives no year. No line is later than the month in which the file was last written."""
    month = "month(try_strptime(left({0}, 3), '%b'))"
    year = f"CASE WHEN {month} > {written.month} THEN '{written.year - 1} ' ELSE '{written.year} ' END"
    return f"try_strptime({year} || regexp_replace({{0}}, ' +', ' '), '%Y %b %d %H:%M:%S')"


def _has_few_events(sample: list[str]) -> bool:
    events = [found[0] for line in sample if (found := re.search(_EVENT, re.sub(_VARYING, "|", line[:300])))]
    return 1 < len(set(events)) <= min(_MOST_EVENTS, len(events) // 3)


def _captured(pattern: str, group: int, text: str = "line") -> str:
    return f"nullif(regexp_extract({text}, {literal(pattern)}, {group}), '')"
