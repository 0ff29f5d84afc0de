"""A request, cut at its punctuation and conjunctions."""

import re
from itertools import pairwise

FRAME = re.compile(r'^ *(?:File "[^"\n]{1,300}", line \d|at [^\n]{1,300}:\d+:\d)', re.MULTILINE)
_LONGEST_TASK, _MOST_CLAUSES = 1000, 20  # characters and clauses

_ENCLOSED = r"""```.*?```|`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|«[^»\n]*»|\([^()\n]*\)|\[[^\[\]\n]*\]|(?<!\w)'[^'\n]*'(?!\w)"""
_BREAK = r"[.;:!?]\s+|,\s+(?![\d\s+-]+(?:[.,;]|$))|\n\s*|\s(?=(?:and|plus|then|und|sowie|y|et|puis|e|en)\s)"
_ENCLOSED_OR_BREAK = re.compile(f"{_ENCLOSED}|({_BREAK})", re.DOTALL)


def several_clauses(task: str) -> list[str]:
    """None if there is only one, or something was pasted."""
    clauses = clauses_of(task) if len(task) <= _LONGEST_TASK and not FRAME.search(task) else []
    return clauses if 1 < len(clauses) <= _MOST_CLAUSES else []


def clauses_of(task: str) -> list[str]:
    """Joined, they are the task again. Nothing in quotes or brackets is cut."""
    starts = [0]
    for match in _ENCLOSED_OR_BREAK.finditer(task):
        if match[1] and match.end() < len(task) and re.search(r"[^\W\d]", task[starts[-1] : match.end()]):
            starts += [] if _joins_a_pair(task, match) else [match.end()]
    return [task[start:stop] for start, stop in pairwise([*starts, len(task)])]


def _joins_a_pair(task: str, conjunction: re.Match[str]) -> bool:
    """Two quotations or names of one shape around a bare "and" are both objects of one verb."""
    before, after = shapes_of(task[: conjunction.start()])[-1:], shapes_of(task[conjunction.end() :])[1:2]
    return conjunction[1] == " " and before == after and not set(before) <= {"a", "Aa", "0"}


def shapes_of(text: str) -> list[str]:
    """Of its words, such as `Aa` or `"a"`."""
    words = re.sub(r" \([^()]*\)", "", text).split()
    return [re.sub(r"[A-Z]+", "A", re.sub(r"[^\W\dA-Z_]+", "a", re.sub(r"[\d.]+", "0", w)))[:4] for w in words]
