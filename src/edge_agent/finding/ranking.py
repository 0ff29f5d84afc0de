"""Passages in the order of how much they matter: a weighted sum of a few signs, each between 0 and about 1."""

import math
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from .encoder import Encoder
from .matching import as_read
from .passages import Passage, Text
from .roles import role_of, roles_asked_for
from .words import NAME, as_prose, telling_words, words_in

# With the encoder, and without it. `benchmarks/finding.py --fit` gave all but those of `frame`, `named`, `suspect`,
# `very_key` and `very_name`, for which it has too few cases. Those without the encoder are the mean of two fits, one
# of all cases and one of those in released projects, since the first alone does worse on code.
WEIGHTS: dict[str, tuple[float, float]] = {
    "asked_for": (1.9, 2.3),
    "class": (1.4, 1.8),
    "code": (0.8, 0.8),
    "data": (-1.5, -1.6),
    "docs": (1.1, 1.3),
    "file_name": (1.5, 2.9),
    "file_words": (-0.2, 0.3),
    "frame": (3.0, 3.0),
    "generated": (-2.4, -2.5),
    "history": (-0.4, 0.0),
    "very_key": (1.5, 1.5),
    "key": (1.0, 0.5),
    "line": (1.0, 1.6),
    "meaning": (25.7, 0.0),
    "name": (0.7, 1.2),
    "named": (2.0, 2.0),
    "phrase": (0.8, 1.4),
    "prose_to_change": (-0.9, -1.5),
    "quotation": (2.3, 2.1),
    "settings": (1.8, 1.8),
    "size": (3.2, 2.1),
    "source": (1.6, 1.7),
    "suspect": (20.0, 20.0),
    "tests": (-2.4, -2.9),
    "used_by_best": (0.7, 0.9),
    "very_name": (2.0, 2.5),
    "words": (0.9, 3.2),
}
_MOST_ENCODED = 300  # passages in one search; the cache keeps them for the next
_NO_MATCH = 0.2  # even an unrelated passage gets more from the encoder
_CLEAR_LEAD = 2.0  # of the best score over the fifth
_QUOTATION = re.compile(r"""(?<!\w)["'`“„«]([^"'`“”„«»\n]{3,200})["'`”“»](?!\w)""")
_SPELLED_OUT = re.compile(r"(?<!\S)(?:--[a-z][\w-]*\w|[a-z]{2,}:[a-z][\w:-]*\w)(?![\w/])")
_LOOKS_LIKE_CODE = re.compile(r"\b(?:\w*(?:_|[a-z][A-Z])\w*|[A-Z]{3,}\b|\w+(?=\())|(?<=\w\.)[A-Za-z]\w+|(?<=`)\w+")


Ranked = list[tuple[float, Passage]]  # with their scores, the best first


@dataclass
class Query:
    text: str
    wants_change: bool = False
    named: Sequence[str] = ()  # files
    frames: Sequence[tuple[str, int]] = ()  # lines that were pointed at, the likeliest first
    near: Sequence[str] = ()  # files that a failing test imports, or that were named just before
    suspects: Mapping[tuple[str, int], float] = field(default_factory=dict)  # lines that it ran, each from 0 to 1
    only_source: bool = False
    about_rows: bool = False
    odds: Mapping[tuple[str, int], float] = field(default_factory=dict)  # of each line, the likeliest first
    rarity: dict[str, float] = field(default_factory=dict)  # of each of its words, among the passages


def rank(query: Query, passages: Sequence[Passage], encoder: Encoder | None) -> Ranked:
    return weighed(passages, signs_of(query, passages, encoder), with_meaning=encoder is not None)


def rank_lines(text: str, lines: Sequence[str], encoder: Encoder | None) -> list[tuple[float, int]]:
    """For things that a line describes, such as tools. Each score comes with the line's index."""
    listing = Text("listing.txt", [as_prose(line) for line in lines])
    passages = [Passage(listing, range(index, index + 1)) for index in range(len(lines))]
    return [(score, passage.lines.start) for score, passage in rank(Query(text), passages, encoder)]


def names_in(text: str) -> set[str]:
    """The words that are written as code is."""
    return set(_LOOKS_LIKE_CODE.findall(text))


def quotations_in(text: str) -> list[str]:
    """What the request gives to the letter: in quotes, or with signs that no word has, as `--save` or `lint:fix`."""
    return [quotation.lower() for quotation in (*_QUOTATION.findall(text), *spelled_out_in(text))][:10]


def spelled_out_in(text: str) -> list[str]:
    return _SPELLED_OUT.findall(text[:2000])


def is_flat(ranked: Ranked, query: Query) -> bool:
    """Whether no passage stands out. The best few then hold the answer about half of the time."""
    if len(ranked) < 5 or ranked[0][0] - ranked[4][0] >= _CLEAR_LEAD:
        return False
    defined = ranked[0][1].definition
    return not (defined and defined.name in NAME.findall(query.text))


def weighed(passages: Sequence[Passage], signs: Sequence[dict[str, float]], *, with_meaning: bool) -> Ranked:
    weights = {name: pair[not with_meaning] for name, pair in WEIGHTS.items()}
    scores = (sum(weights.get(name, 0) * value for name, value in row.items()) for row in signs)
    return sorted(zip(scores, passages, strict=True), key=lambda pair: -pair[0])


def signs_of(query: Query, passages: Sequence[Passage], encoder: Encoder | None) -> list[dict[str, float]]:
    wanted = dict.fromkeys(telling_words(query.text))
    holders = Counter(word for passage in passages for word in wanted.keys() & passage.words.keys())
    query.rarity = rarity = {w: math.log(1 + (len(passages) - n + 0.5) / (n + 0.5)) for w, n in holders.items()}
    matches = _scaled(_bm25(rarity, passages))
    meanings = _meanings(query, passages, matches, encoder)
    lines = _scaled([max(line_weights(p, rarity).values(), default=0) for p in passages])
    code = _scaled([_code_match(passage, rarity) for passage in passages])
    best_in_file: dict[str, float] = {}
    for passage, match in zip(passages, matches, strict=True):
        best_in_file[passage.text.path] = max(match, best_in_file.get(passage.text.path, 0))
    names, code_names = set(NAME.findall(query.text)), names_in(query.text)
    quotations, asked = quotations_in(query.text), roles_asked_for(query.text)
    asked |= {"data"} if query.about_rows else set()
    pairs = {pair for pair in pairwise(words_in(query.text)) if wanted.keys() >= set(pair)}
    used = _names_in_the_best(passages, [match + 2 * meaning for match, meaning in zip(matches, meanings, strict=True)])
    rarest, most_suspect = max(rarity.values(), default=1), max(query.suspects.values(), default=1)

    def share_of(name: str) -> float:
        """How fully the query spells the name out, and how telling its words are."""
        words = words_in(name)
        parts = words[:-1] or words
        held = [rarity.get(word, rarest) for word in parts if word in wanted]
        return len(held) / len(parts) * min(sum(held) / rarest, 1) if held else 0

    def signs(passage: Passage) -> dict[str, float]:
        path, defined = passage.text.path, passage.definition
        owner = defined or passage.text.function_at(passage.lines[-1])
        role, stem = passage.role, os.path.splitext(os.path.basename(path))[0]
        frame = next((i for i, (at, line) in enumerate(query.frames) if at == path and line in passage.lines), None)
        traced = passage.lines if query.suspects else ()
        return {
            "name": share_of(owner.name) if owner else 0,
            "very_name": bool(owner and owner.name in names)
            * (1 if owner and _is_a_name(owner.name, code_names) else 0.4),
            "class": share_of(owner.parent.name) if owner and owner.parent else 0,
            "very_key": any(key.strip("_") in names for key in passage.keys),
            "key": max(map(share_of, passage.keys), default=0),
            "quotation": any(quotation in passage.content.lower() for quotation in quotations),
            "file_name": share_of(stem),
            "file_words": best_in_file[path],
            "named": path in query.named or path in query.near,
            "frame": 0 if frame is None else 1 / (1 + frame / 3),
            "suspect": max((query.suspects.get((path, index), 0) for index in traced), default=0) / most_suspect,
            "size": min(math.log1p(len(passage.content)) / 8, 1),
            "phrase": min(len(pairs & passage.pairs), 3) / 3,
            "used_by_best": max(used.get(name, 0) for name in (*passage.keys, defined.name if defined else "")),
            "asked_for" if role in asked else role: 1,
            "prose_to_change": query.wants_change and passage.text.is_prose and role not in asked,
        }

    return [
        {"words": match, "meaning": meaning, "line": line, "code": in_code, **signs(passage)}
        for passage, match, meaning, line, in_code in zip(passages, matches, meanings, lines, code, strict=True)
    ]


def line_weights(passage: Passage, rarity: dict[str, float]) -> dict[int, float]:
    """How much of the query each of the passage's lines holds."""
    return {index: sum(rarity[w] for w in rarity.keys() & words) for index, words in passage.words_by_line.items()}


def _names_in_the_best(passages: Sequence[Passage], scores: list[float]) -> dict[str, float]:
    """The answer often lies one step further: in a constant or a function that a good match uses."""
    best = sorted(zip(scores, passages, strict=True), key=lambda pair: -pair[0])[:4]
    used: dict[str, float] = {}
    for place, (_, passage) in reversed(list(enumerate(best))):
        own = {
            *passage.keys,
            *(d.name for d in passage.text.outline.definitions if d.signature in passage.words_by_line),
        }
        used |= dict.fromkeys(names_in(passage.content) - own, 1 / (1 + place / 2))
    return used


def _is_a_name(word: str, code_names: set[str]) -> bool:
    """As opposed to an ordinary word that a function happens to be called."""
    return word in code_names or word != word.lower()


def _code_match(passage: Passage, rarity: dict[str, float]) -> float:
    lines = (words for index, words in passage.words_by_line.items() if index not in passage.text.comment_lines)
    return sum(rarity[word] for word in rarity.keys() & set().union(*lines))


def _bm25(rarity: dict[str, float], passages: Sequence[Passage]) -> list[float]:
    lengths = [passage.words.total() for passage in passages]
    usual = sum(lengths) / max(len(lengths), 1) or 1
    return [
        sum(rarity[w] * p.words[w] / (p.words[w] + 0.5 + 0.5 * length / usual) for w in rarity.keys() & p.words.keys())
        for p, length in zip(passages, lengths, strict=True)
    ]


def _meanings(query: Query, passages: Sequence[Passage], matches: list[float], encoder: Encoder | None) -> list[float]:
    """Only the likeliest passages are encoded. The others count as unrelated."""
    meanings = [0.0] * len(passages)
    if encoder is None or not passages:
        return meanings
    lead = {"source": 0.25, "settings": 0.15, "data": 0.1, "docs": 0.05}
    order = sorted(range(len(passages)), key=lambda i: -matches[i] - lead.get(role_of(passages[i].text.path), 0))
    chosen = order[:_MOST_ENCODED]
    texts = [as_read(passages[index].text.path, passages[index].content) for index in chosen]
    for index, match in zip(chosen, encoder.matches(query.text, texts), strict=True):
        meanings[index] = max(match - _NO_MATCH, 0)
    return meanings


def _scaled(values: list[float]) -> list[float]:
    most = max(values, default=0) or 1
    return [value / most for value in values]
