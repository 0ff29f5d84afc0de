"""How likely each shown line is the one to change: a weighted sum of a few signs, each between 0 and 1."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ..finding.encoder import Encoder
from ..finding.excerpts import LITERAL
from ..finding.passages import Text
from ..finding.ranking import quotations_in
from ..finding.roles import is_about_comments
from ..finding.words import as_prose, telling_words, words_in

# With the encoder, and without it. `benchmarks/line_ranking.py --fit` gives them.
WEIGHTS: dict[str, tuple[float, float]] = {
    "heading": (1.0, 1.2),
    "idle": (-1.9, -1.6),
    "like_number": (1.4, 1.9),
    "literal": (0.6, 0.7),
    "meaning": (3.7, 0.0),
    "meaning_in_place": (5.7, 0.0),
    "number": (1.8, 1.7),
    "passage": (2.9, 3.9),
    "path": (1.8, 2.3),
    "quotation": (1.8, 1.5),
    "wordless": (-1.5, -1.8),
    "words": (1.7, 3.3),
}
_LINE_CHARS = 600
_MOST_PASSAGE_LAG = 6
_NUMBER = re.compile(r"(?<![\w.])v?(\d+(?:[.:-]\d+)*)")

Lines = Sequence[tuple[Text, int]]
Lags = Mapping[tuple[str, int], float]  # how far each line's passage scored below the best one


def score_lines(aim: str, lines: Lines, lags: Lags, encoder: Encoder | None) -> list[float]:
    rows = signs_of_lines(aim, lines, lags, encoder)
    return [sum(WEIGHTS[name][not encoder] * value for name, value in row.items()) for row in rows]


def signs_of_lines(aim: str, lines: Lines, lags: Lags, encoder: Encoder | None) -> list[dict[str, float]]:
    asked, numbers, quotations = set(telling_words(aim)), _NUMBER.findall(aim)[:20], quotations_in(aim)

    def words_at(text: Text, indexes: list[int]) -> set[str]:
        return asked.intersection(words_in("\n".join(text.lines[index][:_LINE_CHARS] for index in indexes)))

    def weight_of(words: set[str]) -> float:
        return sum(math.log(1 + len(lines) / (holders[word] or 1)) for word in words)

    def likeness(texts: list[str]) -> list[float]:
        return encoder.likeness(aim[:1000], list(map(as_prose, texts))) if encoder else [0.0] * len(texts)

    own = [words_at(text, [index]) for text, index in lines]
    holders = Counter(word for words in own for word in words)
    most = max(map(weight_of, own)) or 1
    alone = likeness([text.lines[index][:_LINE_CHARS] for text, index in lines])
    in_place = likeness([_with_its_place(text, index) for text, index in lines])
    rows = []
    for at, (text, index) in enumerate(lines):
        line = text.lines[index][:_LINE_CHARS]
        above = words_at(text, [*text.headings(index)[-1:], *text.comment_lines.intersection([index - 1])])
        signs = {
            "words": weight_of(own[at]) / most,
            "heading": min(weight_of(above - own[at]) / most, 1),
            "path": min(weight_of(asked.intersection(words_in(text.path)) - own[at]) / most, 1),
            "meaning": alone[at],
            "meaning_in_place": in_place[at],
            "passage": 1 - min(lags.get((text.path, index), _MOST_PASSAGE_LAG) / _MOST_PASSAGE_LAG, 1),
            "number": all(re.search(r"\d", part) for part in (aim, line)),
            "like_number": any(_are_alike(new, old) for new in numbers for old in _NUMBER.findall(line)),
            "literal": bool(LITERAL.search(line)),
            "quotation": any(quotation in line.lower() for quotation in quotations),
            "wordless": not telling_words(line),
            "idle": text.opens_section(index) or (index in text.comment_lines) != is_about_comments(aim),
        }
        rows.append(signs)
    return rows


def _with_its_place(text: Text, index: int) -> str:
    """`rev: 22.3.0` means little without its file and headings."""
    return " ".join([text.path, *(text.lines[at][:100] for at in text.headings(index)), text.lines[index][:300]])


def _are_alike(new: str, old: str) -> bool:
    """A version replaces a version, and a small number a small one."""
    return new != old and re.sub(r"\d+", "0", new) == re.sub(r"\d+", "0", old) and abs(len(new) - len(old)) <= 1
