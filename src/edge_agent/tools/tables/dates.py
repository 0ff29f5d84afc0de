"""Dates as people write them, which often leaves out the year."""

import re
from itertools import pairwise

MONTHS = ["january", "february", "march", "april", "may", "june", "july"]
MONTHS += ["august", "september", "october", "november", "december"]
MONTH = "|".join((*MONTHS, "sept", *(month[:3] for month in MONTHS)))
ISO = r"\d{4}[-/]\d\d?[-/]\d\d?(?:[T ]\d.*)?"
WITH_A_YEAR = re.compile(ISO + r"|(?:\d\d?[-/. ]\w+[-/. ]|[A-Za-z]+ \d\d?,? )(?:\d\d){1,2}(?: \d\d?:.*)?")
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_WITHOUT_A_YEAR = re.compile(rf"(?:[a-z]+,? )??(?:{_DAY}[ -]({MONTH})|({MONTH}) {_DAY})", re.IGNORECASE)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_STEP_BACK = 6  # months; a longer one between two rows is the turn of a year


def is_a_date(cell: str) -> bool:
    return bool(WITH_A_YEAR.fullmatch(cell) or _WITHOUT_A_YEAR.fullmatch(cell))


def month_number(name: str) -> int:
    return 1 + [month[:3] for month in MONTHS].index(name[:3].lower())


def year_in(title: str) -> str:
    """Empty unless it has just one, and no season such as 2024-25."""
    years = set(_YEAR.findall(title))
    return years.pop() if len(years) == 1 and not re.search(r"20\d\d[-/](?:1[3-9]|[2-9]\d)(?!\d)", title) else ""


def with_the_year(cells: list[str], year: str) -> list[str] | None:
    """None unless the column holds days without a year, which all lie in the same one."""
    found = {cell: _WITHOUT_A_YEAR.fullmatch(cell) for cell in cells if cell}
    days = {cell: (month_number(it[2] or it[3]), int(it[1] or it[4])) for cell, it in found.items() if it}
    months = [days[cell][0] for cell in cells if cell in days]
    if not days or len(days) < len(found) or any(abs(a - b) > _STEP_BACK for a, b in pairwise(months)):
        return None
    return [cell and "{}-{:02}-{:02}".format(year, *days[cell]) for cell in cells]
