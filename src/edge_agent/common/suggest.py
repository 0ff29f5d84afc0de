"""The nearest real name for a wrong one."""

import difflib
from collections.abc import Iterable


def nearest(wrong: str, real: Iterable[str]) -> str | None:
    by_lower_case = {name.lower(): name for name in real}
    wrong = wrong[:200].lower()
    close = difflib.get_close_matches(wrong, by_lower_case, n=1, cutoff=0.6)
    close = close or [name for name in by_lower_case if len(wrong) > 2 and (wrong in name or name in wrong)]
    return by_lower_case[close[0]] if close else None


def did_you_mean(wrong: str, real: Iterable[str]) -> str:
    found = nearest(wrong, real)
    return f" Did you mean {found!r}?" if found else ""
