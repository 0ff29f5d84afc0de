"""How likely each line is the one that a request is about. A small network weighs the signs of `line_signs`.

A second one weighs the likeliest lines again, with their meaning. `benchmarks/line_ranking.py` trains both.
"""

import math
import re
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from .encoder import Encoder
from .line_signs import Line, candidate_lines, marks_of, meanings_of_lines, signs_of_lines
from .ranking import Query, Ranked
from .words import words_in

WEIGHTS_FILE = Path(__file__).with_name("line_odds.npz")
BUCKETS = 1 << 16
MOST_ENCODED = 80
LAYERS = ("hidden", "bias", "out", "direct", "pairs")
_REQUEST_CHARS = 400
_LEAST_ODDS = 1e-9

Odds = dict[Line, float]  # which add up to 1, the likeliest first


class Inputs(NamedTuple):
    """Arrays about the lines of one request."""

    signs: Any  # by line
    has_mark: Any  # by line and mark
    buckets: Any  # by mark and word of the request

    def of(self, chosen: Any) -> "Inputs":
        return Inputs(self.signs[chosen], self.has_mark[chosen], self.buckets)

    def with_meanings(self, meanings: Any) -> "Inputs":
        import numpy as np

        cosines = np.array(meanings, np.float32)
        return self._replace(signs=np.hstack([self.signs, cosines, cosines - cosines.max(axis=0)]))


def odds_of_lines(query: Query, ranked: Ranked, kinds: Sequence[float], encoder: Encoder | None) -> Odds:
    """`kinds` are the odds of each kind of request."""
    if not (lines := candidate_lines(ranked)):
        return {}
    inputs = inputs_of(query, lines, kinds)
    scores = scores_of(inputs, _weights("words"))[0]
    if encoder:
        chosen = (-scores).argsort()[:MOST_ENCODED]
        lines = [lines[at] for at in chosen]
        inputs = inputs.of(chosen).with_meanings(meanings_of_lines(query, lines, encoder))
        scores = scores_of(inputs, _weights("meaning"))[0]
    return as_odds(dict(zip(lines, scores.tolist(), strict=True)))


def as_odds(scores: Mapping[Line, float]) -> Odds:
    best = max(scores.values())
    total = sum(math.exp(score - best) for score in scores.values())
    order = sorted(scores, key=lambda line: -scores[line])
    return {line: max(math.exp(scores[line] - best) / total, _LEAST_ODDS) for line in order}


def by_their_lines(ranked: Ranked, odds: Odds) -> Ranked:
    """The passages again, each scored by how likely it is to hold the line."""
    held = dict.fromkeys((passage for _, passage in ranked), _LEAST_ODDS)
    for line, share in odds.items():
        held[line.passage] += share
    return sorted(((math.log(share), passage) for passage, share in held.items()), key=lambda pair: -pair[0])


def inputs_of(query: Query, lines: Sequence[Line], kinds: Sequence[float]) -> Inputs:
    import numpy as np

    marks = [marks_of(line) for line in lines]
    known = sorted(set().union(*marks))
    words = ["", *sorted(set(words_in(re.sub(r"\d+", "0", query.text[:_REQUEST_CHARS]))))]
    return Inputs(
        np.array([[*signs.values(), *kinds] for signs in signs_of_lines(query, lines, marks)], np.float32),
        np.array([[mark in own for mark in known] for own in marks], np.float32),
        np.array([[zlib.crc32(f"{w} {mark}".encode(errors="replace")) % BUCKETS for w in words] for mark in known]),
    )


def scores_of(inputs: Inputs, weights: Sequence[Any]) -> tuple[Any, Any]:
    """With the hidden layer's values, which training needs."""
    hidden, bias, out, direct, pairs = weights
    active = (inputs.signs @ hidden + bias).clip(min=0)
    return active @ out + inputs.signs @ direct + inputs.has_mark @ pairs[inputs.buckets].sum(axis=1), active


@cache
def _weights(network: str) -> list[Any]:
    import numpy as np

    with np.load(WEIGHTS_FILE) as stored:
        return [stored[f"{network}_{layer}"].astype(np.float32) for layer in LAYERS]
