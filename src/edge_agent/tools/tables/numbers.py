"""Numbers as people write them. The patterns run in Python and in RE2."""

import re
from collections.abc import Iterable

from .dates import MONTH

_CURRENCY = "[$€£¥₹]"
_GAP = " \u00a0\u202f"
SIGN = "[-\u2212(]"


def _pattern(mark: str, grouping: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{grouping}{_GAP}'’][0-9]{{2,3}})*[{grouping}{_GAP}'’][0-9]{{3}}"
    digits = rf"(?:(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    before = rf"(?:\+|{SIGN})?(?:{_CURRENCY}[{_GAP}]*)?{SIGN}?"
    return rf"{before}{digits}(?:[{_GAP}]*(?:{_CURRENCY}|%))?[-)]?"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}  # by decimal mark
EXPONENT = r"[-+]?[0-9]+(?:[.,][0-9]+)?[eE][-+]?[0-9]{1,2}"
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]{1,2})?").fullmatch
_MEASURE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?( ?(?:[^\W\d_]|[°%/]){1,8}|)").fullmatch
_WITH_A_UNIT = re.compile(r"(.*\d)\s?((?:[^\W\d_]|[°/]){1,8})").fullmatch
_NO_UNITS = {"st", "nd", "rd", "th", "am", "pm", *MONTH.split("|")}
_IS_EXPONENT = re.compile(EXPONENT).fullmatch
_MATCHERS = {mark: re.compile(pattern).fullmatch for mark, pattern in PATTERNS.items()}


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that fits: none for text, and two that differ for 1,234."""
    if _PLAIN(text):  # nearly every number, so worth a short way
        return {".": float(text)} if "." in text else dict.fromkeys(".,", float(text))
    if _IS_EXPONENT(text):
        return {mark: float(text.replace(",", ".")) for mark in ".," if mark in text or not re.search("[.,]", text)}
    return {
        mark: float(re.sub(f"[^0-9{mark}]", "", text).replace(",", ".")) * (-1 if re.search(SIGN, text) else 1)
        for mark, matches in _MATCHERS.items()
        if matches(text)
    }


def measure(text: str) -> tuple[str, str] | None:
    """The number and its unit, which may be empty."""
    found = _WITH_A_UNIT(text) if len(text) < 40 else None
    number, unit = found.groups() if found else (text, "")
    return (number, unit) if readings(number) and unit.lower() not in _NO_UNITS else None


def shared_unit(values: Iterable[str]) -> str | None:
    """What follows the number in each value, such as `ms`, or nothing. None unless that is the same in all."""
    units = {found[1] if (found := _MEASURE(value)) else None for value in values}
    return units.pop() if len(units) == 1 else None


def value_places(row: list[str]) -> list[int]:
    """Where a row holds numbers and dates."""
    return [n for n, cell in enumerate(row) if readings(cell) or re.match(r"\d+[-/.]\d+[-/.]\d", cell)]
