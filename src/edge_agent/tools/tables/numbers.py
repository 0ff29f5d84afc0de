"""Numbers as people write them. The patterns run in Python and in RE2."""

import re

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
_MATCHERS = {mark: re.compile(pattern).fullmatch for mark, pattern in PATTERNS.items()}


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that fits: none for text, and two that differ for 1,234."""
    if re.fullmatch(EXPONENT, text):
        return {mark: float(text.replace(",", ".")) for mark in ".," if mark in text or not re.search("[.,]", text)}
    return {
        mark: float(re.sub(f"[^0-9{mark}]", "", text).replace(",", ".")) * (-1 if re.search(SIGN, text) else 1)
        for mark, matches in _MATCHERS.items()
        if matches(text)
    }
