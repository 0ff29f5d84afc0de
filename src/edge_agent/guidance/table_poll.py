"""Where the odds leave open which table a question is about, or whether it is about one, the model picks a letter."""

import re
from collections.abc import Generator

from ..common.keys import redact
from ..common.messages import Message
from ..events import Event
from .likely_tables import Sources
from .poll import LETTERS, votes_of
from .state import RunState
from .table_odds import Candidate

_SURE, _WORTH_LISTING = 0.97, 0.005  # odds
_MOST_TABLES, _MOST_COLUMNS, _MOST_VALUES = 4, 9, 3
_TASK_CHARS, _TABLE_CHARS, _NOTE_CHARS = 400, 170, 330
_PART = "You pick the one file that holds the answer to a question."
_EXAMPLE = [
    "Table sales.csv: time, loaf (rye, wheat), sold, price",
    "Table rota.csv: day, baker (Ann, Jo), hours",
    "Note oven.md: Bread is baked at 220 degrees. Never put in more than 12 loaves.",
]
_ANSWERED = {"who worked longest in May?": "B", "how many loaves can go in the oven at most?": "C"}


def polled_sources(run: RunState, sources: Sources) -> Generator[Event, None, Sources | None]:
    """With the model's opinion counted in. None if it was not asked, or named no letter."""
    listed = [(table, odds) for table, odds in sources.tables[:_MOST_TABLES] if odds > _WORTH_LISTING]
    shares = [*(odds for _, odds in listed), *[sources.other_odds] * bool(sources.other)]
    if not (run.on.poll and run.brain.capabilities.token_odds and shares[1:]) or max(shares) >= _SURE:
        return None
    lines = [_line_for(table) for table, _ in listed]
    if note := sources.other:
        lines.append(f"Note {note.text.path}: {' '.join(note.content.split())[:_NOTE_CHARS]}")
    messages: list[Message] = [{"role": "system", "content": _PART}]
    for question, letter in _ANSWERED.items():
        messages += [_asking(question, _EXAMPLE), {"role": "assistant", "content": letter}]
    if not (votes := (yield from votes_of(run, [*messages, _asking(run.aim[:_TASK_CHARS], lines)], len(lines)))):
        return None
    weights = [share * vote for share, vote in zip(shares, votes, strict=True)]
    tables = [(table, weight / sum(weights)) for (table, _), weight in zip(listed, weights, strict=False)]
    return Sources(sorted(tables, key=lambda pair: -pair[1]), sources.other)


def _line_for(table: Candidate) -> str:
    def with_values(name: str) -> str:
        listed = re.search(rf"""(?m)^"?{re.escape(name)}"?(?::| has) ('.*)""", table.told)
        values = re.findall("'([^']{1,20})'(?:,|$| )", listed[1]) if listed else table.values.get(name, [])[:1]
        return f"{name} ({', '.join(values[:_MOST_VALUES])})" if values else name

    names = [name for name in table.columns[:_MOST_COLUMNS] if name not in ("line", "line_number")]
    return f"Table {table.path}: {', '.join(map(with_values, names))[:_TABLE_CHARS]}"


def _asking(question: str, lines: list[str]) -> Message:
    listed = "\n".join(f"{letter}) {line}" for letter, line in zip(LETTERS, lines, strict=False))
    return {"role": "user", "content": redact(f'Question: {question}\n\n{listed}\n\nWhich file answers "{question}"?')}
