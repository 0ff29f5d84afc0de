"""What links a question's words to a table's values, which three rows seldom show."""

import re
from collections.abc import Iterable

from ..finding.passages import Text
from ..finding.words import telling_words, words_in
from ..tools.tables.sql import literal, quoted

_CODE = re.compile(r"'([A-Z][A-Z\d]{0,5})'")
_MOST_VALUES, _MOST_COLUMNS, _MOST_LINES = 4, 2, 500


def values_spoken_of(task: str, told: str, values: dict[str, list[str]]) -> list[str]:
    """For columns that are not listed: the values that have most of the task's words."""
    asked = {word for word in telling_words(task) if not word.isdigit() or word[2:]}
    asked -= set(words_in("\n".join(line for line in told.split("\n") if " | " not in line)))
    found = []
    for name, held in values.items():
        shared = {value: len(asked.intersection(words_in(value))) for value in held}
        if most := max(shared.values(), default=0):
            best = [literal(value) for value in held if shared[value] == most]
            found.append((-most, len(best), f"{quoted(name)} has {', '.join(best[:_MOST_VALUES])}, …"))
    return [line for *_, line in sorted(found)[:_MOST_COLUMNS]]


def with_meanings(told: str, notes: Iterable[Text]) -> str:
    """Each listed code is followed by its meaning, where one note has most of the column's as `CODE = meaning`."""
    keys = [key for note in notes if "=" in (key := "\n".join(note.lines[:_MOST_LINES]))]

    def explained(line: str) -> str:
        codes = _CODE.findall(line)
        meanings = max((_meanings_of(codes, key) for key in keys), key=len, default={}) if codes[1:] else {}
        if 2 * len(meanings) <= len(codes):
            return line
        return _CODE.sub(lambda code: code[0] + f" ({meanings.get(code[1])})" * (code[1] in meanings), line)

    return "\n".join(map(explained, told.split("\n")))


def _meanings_of(codes: list[str], key: str) -> dict[str, str]:
    found = (re.search(rf"(?m)\b({code}) = ([^=\n]{{2,60}}?)(?:[,;]? +[\w/]+ =|[,;.]?$)", key) for code in codes)
    return {meaning[1]: meaning[2] for meaning in found if meaning}
