"""The best passages, fitted to a budget of tokens."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median

from ..common.token_count import estimate
from .line_signs import LITERAL
from .passages import Passage, Text
from .ranking import Query, line_weights
from .roles import is_about_comments, role_of
from .words import NAME, words_in

GAP = "..."
_LONGEST_LINE = 600
_MOST_SHARE, _LEAST_SHARE = 0.55, 0.14  # of the budget, for one passage
_LEAST_TOKENS = 30
_TINY_TOKENS = 120
_RIVAL = 0.03  # how likely a passage must be, beside the best
_MOST_LIKELY_LINES, _LIKELY = 4, 0.04
_WORTH_OF_NEWS = 6
_LEAST_PRICE, _MOST_PRICE = 100, 800  # characters: a passage brings its headings, and a long one is cut
_MOST_CONSTANTS, _MOST_CALLED = 3, 2
_SEARCHED_FOR_NUMBERS, _SEARCHED_FOR_TITLES = 8, 20  # passages
_MOST_FILES_TO_CHANGE = 3  # shown more, a small model edits any of them
_REFERENCE = re.compile(r"\$\{\{? *(?:[\w-]+\.)*([\w-]+)")  # as in ${HOST} and ${{ matrix.os }}
_SHORT_COMMENT, _LINES_OF_A_SENTENCE = 2, 2  # lines; the second is on each side of one
_WRAPPED_CHARS = 60
_ENDINGS = (".", "!", "?", ":")


@dataclass(eq=False)
class Excerpt:
    """What is shown of one file."""

    text: Text
    indexes: list[int]  # in the file's order
    focus: list[int]  # a line of each passage, the best first

    @property
    def path(self) -> str:
        return self.text.path

    @property
    def is_whole(self) -> bool:
        lines = self.text.lines
        return self.text.whole and len(self.indexes) == len(lines) and all(len(x) <= _LONGEST_LINE for x in lines)

    @property
    def content(self) -> str:
        parts: list[str] = []
        for previous, index in zip([-1, *self.indexes], self.indexes, strict=False):
            left_out = range(previous + 1, index) if previous >= 0 else ()
            if any(self.text.lines[i].strip() and i not in self.text.comment_lines for i in left_out):
                parts.append(GAP)
            elif left_out and not self.text.lines[index - 1].strip():
                parts.append("")
            labels = self.text.labels
            if labels and labels[index] and (previous < 0 or labels[previous] != labels[index]):
                parts.append(f"[{labels[index]}]")
            line = self.text.lines[index]
            parts.append(line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} […]")
        return "\n".join(parts)


def whole(text: Text) -> Excerpt:
    return Excerpt(text, list(range(len(text.lines))), [])


def start_of(text: Text, budget: int) -> Excerpt:
    count = 0
    while count < len(text.lines) and (budget := budget - _cost(text, [count])) >= 0:
        count += 1
    return Excerpt(text, list(range(max(count, 1))), [])


def choose(
    ranked: Sequence[tuple[float, Passage]], query: Query, budget: int, named: Sequence[Text] = ()
) -> list[Excerpt]:
    """What the query points at comes first. Beside that, a passage is shown only if it adds something."""
    page, passages = _Page(query, budget), [passage for _, passage in ranked]
    framed = [p for path, line in query.frames for p in passages if p.text.path == path and line in p.lines]
    for passage in list(dict.fromkeys(framed))[:2]:
        page.add_passage(passage, round(page.room * _MOST_SHARE))
        if _fits(passage.text, page.room // 2):
            page.add(passage.text, range(len(passage.text.lines)))
    for text in named[:4]:
        share = budget * 2 // 3 // len(named[:4])
        best = next((passage for passage in passages if passage.text is text), None)
        if _fits(text, share):
            page.add(text, range(len(text.lines)), best)
        elif best and (query.rarity.keys() & best.words.keys()) - set(words_in(text.path)):
            page.add_passage(best, share)
        else:
            page.add(text, {*start_of(text, share * 4 // 5).indexes, *range(len(text.lines))[-3:]})
    pointed = set(page.excerpts)
    likely = page.likely_lines(passages)
    if pointed:
        page.add_what_is_spelled_out(passages)
    page.add_constants(passages)
    page.room -= (kept := sum(_cost(text, indexes) + estimate(text.path) + 8 for text, indexes in likely[1:]))
    odds = {passage: math.exp(score - ranked[0][0]) for score, passage in ranked[:40]}
    total = sum(list(odds.values())[:8])
    while odds and page.room >= _LEAST_TOKENS:
        news = {passage: page.news_in(passage) for passage in odds}
        worth = {passage: odds[passage] * _WORTH_OF_NEWS ** news[passage] for passage in odds}
        if not (rivals := [passage for passage in odds if worth[passage] >= _RIVAL]):
            break
        passage = max(rivals, key=lambda rival: worth[rival] / (_price(rival) if page.excerpts else 1))
        likelihood = odds.pop(passage)
        is_crowded = query.wants_change and len(page.excerpts) >= _MOST_FILES_TO_CHANGE
        if is_crowded and passage.text not in page.excerpts:
            continue
        if not pointed or passage.text in pointed or news[passage] or page.uses(passage):
            is_first = not page.excerpts
            page.add_passage(passage, round(budget * min(max(1.5 * likelihood / total, _LEAST_SHARE), _MOST_SHARE)))
            if is_first and _fits(passage.text, _TINY_TOKENS + budget // 3 * query.only_source):
                page.add(passage.text, range(len(passage.text.lines)))
            if is_first:
                page.add_what_is_spelled_out(passages)
                page.add_what_it_builds_on(passage, passages)
            if likelihood > total / 10:
                page.add_constants(passages)
    page.room += kept
    for text, indexes in likely:
        page.add(text, indexes)
    return list(page.excerpts.values())


class _Page:
    def __init__(self, query: Query, budget: int) -> None:
        self.excerpts: dict[Text, Excerpt] = {}
        self.room = budget
        self._query = query
        self._lacking = dict(query.rarity)  # words of the query that nothing shown has
        self._names: set[str] = set()  # in the shown code

    def add(self, text: Text, indexes: Iterable[int], passage: Passage | None = None) -> None:
        excerpt = self.excerpts.get(text) or Excerpt(text, [], [])
        new = set(indexes) - set(excerpt.indexes)
        cost = _cost(text, new) + 2 + (0 if excerpt.indexes else estimate(text.path) + 6) if new else 0
        if cost > self.room or not (new or excerpt.indexes):
            return
        excerpt.indexes = sorted({*excerpt.indexes, *new})
        excerpt.focus += [passage.lines[-1]] if passage else []
        self.excerpts[text], self.room = excerpt, self.room - cost
        added = "\n".join(text.lines[index][:_LONGEST_LINE] for index in new)
        self._names |= set() if text.is_prose else set(NAME.findall(added))
        for word in words_in(f"{text.path}\n{added}"):
            self._lacking.pop(word, None)

    def add_passage(self, passage: Passage, budget: int) -> None:
        if self._query.wants_change and passage.definition and passage.definition.is_function:
            budget = budget * 8 // 5  # half a function can be neither judged nor rewritten
        self.add(passage.text, _fitted(passage, self._query, min(budget, self.room - 12)), passage)

    def likely_lines(self, passages: Sequence[Passage]) -> list[tuple[Text, list[int]]]:
        """Each with its headings. Room is kept for them, which the best passages would otherwise take."""
        odds, texts = self._query.odds, {passage.text.path: passage.text for passage in passages}
        best = [place for place in islice(odds, _MOST_LIKELY_LINES) if odds[place] >= _LIKELY]
        return [(texts[path], [*texts[path].headings(index), index]) for path, index in best]

    def add_constants(self, passages: Sequence[Passage]) -> None:
        """The one line that gives a value to a name in the shown code costs little, and is often the answer."""
        found: dict[str, tuple[Text, int]] = {}
        for passage in passages if self._names else ():
            for name, index in passage.keys.items() if role_of(passage.text.path) in ("source", "settings") else ():
                line = passage.text.lines[index]
                is_constant = name.isupper() or name != name.lower()  # a plain word may be any variable
                is_a_namesake = self._query.wants_change and not name.isupper() and passage.text not in self.excerpts
                if name in self._names and is_constant and not is_a_namesake and LITERAL.search(line):
                    found.setdefault(name, (passage.text, index))
        for text, index in list(found.values())[:_MOST_CONSTANTS]:
            self.add(text, [index])
        for excerpt in [e for e in self.excerpts.values() if role_of(e.path) == "settings"]:
            text, wanted = excerpt.text, set(_REFERENCE.findall(excerpt.content))
            keys = (key for passage in passages if wanted and passage.text is text for key in passage.keys.items())
            values = [index for name, index in keys if name in wanted and not _REFERENCE.search(text.lines[index])]
            for index in values[:_MOST_CONSTANTS]:
                self.add(text, [*text.headings(index), index])

    def add_what_is_spelled_out(self, passages: Sequence[Passage]) -> None:
        """What ranks low for being short: a section that the request names, and lines that may hold its old number."""
        for passage in passages[:_SEARCHED_FOR_TITLES]:
            text, start = passage.text, passage.lines.start
            title = passage.words_by_line[start] if text in self.excerpts and text.opens_section(start) else []
            if title and self._lacking.keys() >= set(title):
                self.add_passage(passage, self.room // 3)
        for passage in passages[:_SEARCHED_FOR_NUMBERS] if self._query.wants_change else ():
            text = passage.text
            for index, words in passage.words_by_line.items() if role_of(text.path) in ("source", "settings") else ():
                has_one = any(word.isdigit() and word[1:] and word in self._lacking for word in words)
                if has_one and index not in text.comment_lines:
                    self.add(text, [*text.headings(index), index])

    def add_what_it_builds_on(self, best: Passage, passages: Sequence[Passage]) -> None:
        """For a question that names a function or class: what that calls or inherits, which no word leads to."""
        text, named = best.text, best.definition
        if self._query.wants_change or not (named and named.name in NAME.findall(self._query.text)):
            return
        code = "\n".join(text.lines[index] for index in best.lines if index not in text.comment_lines)
        used = set(NAME.findall(code)) - {named.name}
        found: dict[str, Passage] = {}
        for passage in (p for p in passages if p.text is text and p.definition and p.definition.is_function):
            for owner in (passage.definition, passage.definition and passage.definition.parent):
                if owner and owner.name in used:
                    found.setdefault(owner.name, passage)
        for passage in list(found.values())[:_MOST_CALLED]:
            self.add_passage(passage, self.room // 2)

    def news_in(self, passage: Passage) -> float:
        """From 0 to 1: how telling the query's words are that only this would bring."""
        rarest = max(self._query.rarity.values(), default=1)
        brought = (self._lacking[word] for word in self._lacking.keys() & passage.words.keys())
        return min(sum(rarity**2 for rarity in brought) / rarest**2, 1) if self.excerpts else 0

    def uses(self, passage: Passage) -> bool:
        return (
            not self._query.wants_change and passage.definition is not None and passage.definition.name in self._names
        )


def _price(passage: Passage) -> int:
    """After the best passage, several short ones hold the answer more often than one long one."""
    return min(max(len(passage.content), _LEAST_PRICE), _MOST_PRICE)


def _fits(text: Text, budget: int) -> bool:
    return text.whole and len(text.lines) < budget and _cost(text, range(len(text.lines))) <= budget


def _fitted(passage: Passage, query: Query, budget: int) -> list[int]:
    """Long comments shrink to what matches. If that is not enough, the lines far from the best match go."""
    numbers = {word: 3 * rarity for word, rarity in query.rarity.items() if query.wants_change and word.isdigit()}
    text, weights = passage.text, line_weights(passage, query.rarity | numbers)  # one may be the value to replace
    weights = {index: query.odds.get((text.path, index), 0) + 1e-4 * weight for index, weight in weights.items()}
    weights |= {line: 1e3 for path, line in query.frames if path == text.path and line in passage.lines}
    kept = list(passage.lines)
    for comment in text.outline.comments:
        is_meant = query.wants_change and is_about_comments(query.text)
        if _SHORT_COMMENT < len(comment) < len(kept) and comment.start in passage.lines and not is_meant:
            worded = [index for index in comment if passage.words_by_line.get(index)]
            telling = [] if query.wants_change else sorted(worded, key=lambda index: -weights[index])[:2]
            stay = {comment[0], comment[-1], *worded[:1]}
            stay |= {at for index in telling if weights[index] for at in _sentence_at(text, index, comment)}
            stay |= {index for index in comment if weights[index] >= _LIKELY}
            kept = [index for index in kept if index not in comment or index in stay]
    fixed = [*passage.headings, *([passage.definition.signature] if passage.definition else [])]
    if _cost(text, {*fixed, *kept}) <= budget:
        return [*fixed, *kept]

    usual = median(weights[index] for index in kept)  # what every row of a table has tells none from the others
    leads = {i: max(weights[i] - usual, 0) * (0.5 if i in text.comment_lines else 1) for i in kept}

    def pull(index: int) -> float:
        return sum(lead / (1 + abs(other - index)) for other, lead in leads.items())

    best = max(kept, key=pull)
    shown = [*fixed, *text.headings(best)]
    for index in sorted(kept, key=lambda index: abs(kept.index(index) - kept.index(best) - 0.4)):
        if _cost(text, {*shown, index}) > budget:
            break
        shown.append(index)
    if text.is_prose:
        inside = [index for index in shown if index in passage.lines and index not in fixed]
        shown += [at for index in inside if _runs_on(text, index) for at in _sentence_at(text, index, passage.lines)]
    return shown if best in shown else []


def _runs_on(text: Text, index: int) -> bool:
    """Whether the next line goes on with its sentence."""
    return "".join(text.lines[index + 1 : index + 2]).lstrip()[:1].islower() and len(text.lines[index]) > _WRAPPED_CHARS


def _sentence_at(text: Text, index: int, comment: range) -> range:
    """The lines of a sentence, up to a few. Half of one can say the opposite of the whole."""

    def ends(at: int) -> bool:
        return text.lines[at].rstrip().endswith(_ENDINGS) or not NAME.search(text.lines[at])

    start = stop = index
    while start > max(comment.start, index - _LINES_OF_A_SENTENCE) and not ends(start - 1):
        start -= 1
    while stop < min(comment[-1], index + _LINES_OF_A_SENTENCE) and not ends(stop):
        stop += 1
    return range(start, stop + 1)


def _cost(text: Text, indexes: Iterable[int]) -> int:
    return sum(estimate("\n" + text.lines[index][:_LONGEST_LINE]) for index in indexes)
