"""The list that an addition names by its key. Offered other lines too, a small model starts a second list."""

import re

from ..finding.blocks import block_at, opens_a_collection
from ..finding.excerpts import Excerpt
from ..finding.passages import KEY, Text, margin_of
from ..finding.ranking import spelled_out_in
from ..finding.words import parts_of, words_in
from .state import RunState

_ON_ONE_LINE = re.compile(r"[=:] *\[[^\[\]]+\],?$")
_LEAST_ODDS = 0.15  # of all its lines
_MOST_LINES, _MOST_ENTRIES = 400, 40


def named_list(run: RunState, shown: list[Excerpt]) -> Excerpt | None:
    """Its lines, if the task adds to just one such list, and the search finds that likely."""
    if run.guess.kind != "add" or run.replies or run.tries or run.job.history:
        return None
    asked, found = set(words_in(run.aim)), []
    for excerpt in shown:
        text = excerpt.text
        for index in excerpt.indexes[:_MOST_LINES] if not (text.is_prose or text.is_rows) else ():
            key, lines = KEY.match(text.lines[index][:200]), _list_at(text, index)
            is_named = key and asked.issuperset(words_in(" ".join(parts_of(key[1]))) or [""])
            if is_named and sum(run.findings.odds.get((text.path, at), 0) for at in lines) >= _LEAST_ODDS:
                found.append(Excerpt(text, list(lines), []))
    return found[0] if len(found) == 1 else None


def new_key(run: RunState, entries: Excerpt) -> str:
    """How a new entry of a JSON object starts, if the task spells out its key. A model reuses the one beside it."""
    keys = [key[1] for i in entries.indexes[1:-1] if (key := re.match(r'\s*"([^"]+)":', entries.text.lines[i]))]
    names = [name for name in spelled_out_in(run.aim) if not name.startswith("-") and name not in keys]
    return f'"{names[0]}":' if keys and len(names) == 1 else ""


def _list_at(text: Text, index: int) -> range:
    """Empty unless each entry is a single line."""
    if _ON_ONE_LINE.search(text.lines[index][:600]):
        return range(index, index + 1)
    lines = block_at(text, index) if opens_a_collection(text, index) else range(0)
    is_flat = len(lines) <= _MOST_ENTRIES and len({margin_of(text.lines[at]) for at in lines[1:-1]}) == 1
    return lines if is_flat else range(0)
