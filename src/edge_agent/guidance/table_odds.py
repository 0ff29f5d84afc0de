"""Which table holds a question's answer, if any does: odds from a weighted sum of a few signs."""

import math
import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ..finding.encoder import Encoder
from ..finding.ranking import Query
from ..finding.words import as_prose, telling_words, words_in

# With the encoder, and without it. `benchmarks/table_choice.py --fit` gives them.
WEIGHTS: dict[str, tuple[float, float]] = {
    "columns": (0.9, 2.0),
    "meaning": (3.5, 0.0),
    "note": (1.7, -0.9),
    "note_score": (5.0, 4.5),
    "notes": (0.7, 3.5),
    "passage": (3.8, 4.6),
    "path": (-1.1, 3.4),
    "path_meaning": (4.1, 0.0),
    "rare_words": (1.3, 0.6),
    "told_meaning": (3.3, 0.0),
    "value_meaning": (0.8, 0.0),
    "wording": (-2.9, -3.2),
    "words": (3.5, 4.8),
}
_MOST_VALUES_ENCODED = 30  # of each table
_FAR_BEHIND = 8.0  # of a passage's score


class Candidate(NamedTuple):
    path: str
    columns: list[str]
    told: str  # to the model
    values: dict[str, list[str]]  # of its columns of text
    score: float | None  # of its best passage


def odds_of(signs: Sequence[dict[str, float]], *, with_meaning: bool) -> list[float]:
    scores = [sum(WEIGHTS[name][not with_meaning] * value for name, value in row.items()) for row in signs]
    powers = [math.exp(score - max(scores)) for score in scores]
    return [power / sum(powers) for power in powers]


def signs_of(
    query: Query, tables: Sequence[Candidate], best_note: float | None, asks_for_rows: float, encoder: Encoder | None
) -> list[dict[str, float]]:
    """Of each table, and last of all else. `asks_for_rows` is the odds that the wording gives."""
    task = query.text[:1000]
    asked = {word: query.rarity.get(word, 0) for word in telling_words(task)}
    rarest = max(asked.values(), default=0) or 1
    best = max(score for score in (best_note, *(table.score for table in tables), -math.inf) if score is not None)

    def nearness(score: float | None) -> float:
        return 0 if score is None else max(1 - (best - score) / _FAR_BEHIND, 0)

    def likeness(texts: list[str]) -> float:
        return max(encoder.likeness(task, list(map(as_prose, texts))), default=0) if encoder else 0

    def share(text: str) -> float:
        return min(len(asked.keys() & set(words_in(text))), 3) / 3

    def signs(table: Candidate) -> dict[str, float]:
        words = set(words_in(" ".join([table.path, *table.columns, *chain(*table.values.values())])))
        name = re.sub(r"\d+|\.\w+$", "", table.path)
        few = sorted(table.values.values(), key=len)
        values = [value for column in few for value in column if not re.search(r"\d\d", value)][:_MOST_VALUES_ENCODED]
        return {
            "path": share(table.path),
            "columns": share(" ".join(table.columns)),
            "words": len(asked.keys() & words) / (len(asked) or 1),
            "rare_words": min(sum(asked[word] for word in asked.keys() & words) / rarest / 2, 1),
            "passage": nearness(table.score),
            "meaning": likeness([f"{name} {' '.join(table.columns)}"]),
            "path_meaning": likeness([name]),
            "value_meaning": likeness(values),
            "told_meaning": likeness([f"{name} {' '.join(values)}"]),
        }

    odds = min(max(asks_for_rows, 0.002), 0.998)
    notes = {
        "notes": 1,
        "wording": math.log(odds / (1 - odds)) / 6,
        "note": nearness(best_note),
        "note_score": (best_note or 0) / 15,
    }
    return [*map(signs, tables), notes]
