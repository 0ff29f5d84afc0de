"""What can be said of a line for a request: signs between 0 and about 1, and marks of its kind and its file."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from .encoder import Encoder
from .passages import KEY, Passage, margin_of
from .ranking import Query, Ranked, names_in, quotations_in
from .roles import is_about_comments, roles_asked_for
from .words import NAME, as_prose, telling_words, words_in

LITERAL = re.compile(r"""[=:] *(?:-?\d|["']|[Tt]rue|[Ff]alse)""")
ENTRY = re.compile(r"\s*(?:[-*+] |\d+[.)] |\|)")
_SHAPES = {
    "literal": LITERAL,
    "entry": ENTRY,
    "digit": re.compile(r"\d"),
    "version": re.compile(r"\d\.\d"),
    "bound": re.compile(r"[<>~^]=? ?\d"),
    "switch": re.compile(r"(?i)\b(?:true|false|yes|no|on|off)\W*$"),
    "address": re.compile(r"://|\w@\w"),
    "sentence": re.compile(r"""["'`]\w+ \w+ """),
    "constant": re.compile(r"^\W*(?:\w+ )?_?[A-Z][A-Z\d_]{2,}\b[^=]{0,30}=[^=]"),
    "fallback": re.compile(r"""(?:\|\||\?\?|\bor|\belse|\.get\([^,()]+,) +(?:-?\d|["'])"""),
    "date": re.compile(r"\b(?:19|20)\d\d\b|\d:\d\d"),
    "opener": re.compile(r"[:{\[(]\s*$"),
    "import": re.compile(r"^\s*(?:import|from) |require\("),
    "condition": re.compile(r"^\W*(?:if|elif|else if|while)\b"),
    "outcome": re.compile(r"\b(?:return|raise|throw)\b"),
}
_NUMBER = re.compile(r"(?<![\w.])v?(\d+(?:[.:-]\d+)*)")
_CODE = re.compile(r"\b([A-Za-z]{2,})[ -]?\d+")
_ROLES = ("source", "settings", "docs", "data", "tests", "history", "examples", "generated")
_MOST_PASSAGES, _MOST_LINES, _LINE_CHARS = 60, 400, 600
_MOST_LAG, _SHORT_WORD = 10, 3


class Line(NamedTuple):
    passage: Passage
    at: int
    lag: float  # of its passage's score, behind the best

    @property
    def place(self) -> tuple[str, int]:
        return self.passage.text.path, self.at

    @property
    def content(self) -> str:
        return self.passage.text.lines[self.at][:_LINE_CHARS]


def candidate_lines(ranked: Ranked) -> list[Line]:
    """Those of the best passages."""
    lines = (Line(p, at, ranked[0][0] - score) for score, p in ranked[:_MOST_PASSAGES] for at in p.lines)
    return list(islice((line for line in lines if NAME.search(line.content)), _MOST_LINES))


def marks_of(line: Line) -> list[str]:
    """Which words of a request lead to which of these is learnt."""
    text, name = line.passage.text, posixpath.basename(line.passage.text.path).lower()
    kinds = {
        "comment": line.at in text.comment_lines,
        "title": text.opens_section(line.at),
        "signature": any(d.signature == line.at for d in text.outline.definitions),
    }
    shapes = (shape for shape, pattern in _SHAPES.items() if pattern.search(line.content))
    return [line.passage.role, f"/{name.lstrip('.').partition('.')[0]}", *filter(kinds.get, kinds), *shapes]


def signs_of_lines(query: Query, lines: Sequence[Line], marks: Sequence[list[str]]) -> list[dict[str, float]]:
    asked, numbers = telling_words(query.text), _NUMBER.findall(query.text)[:20]
    quotations, names, roles = quotations_in(query.text), names_in(query.text), roles_asked_for(query.text)
    codes, pairs = set(_CODE.findall(query.text.lower())), set(pairwise(asked))
    for_comments, for_an_address = is_about_comments(query.text), bool(_SHAPES["address"].search(query.text))
    rarest, whole = max(query.rarity.values(), default=1), sum(query.rarity.values()) or 1

    def held(passage: Passage, indexes: Iterable[int]) -> set[str]:
        inside = (i for i in indexes if 0 <= i < len(passage.text.lines))
        words = (passage.words_by_line.get(i) or words_in(passage.text.lines[i][:_LINE_CHARS]) for i in inside)
        return query.rarity.keys() & set().union(*words)

    def share(words: Iterable[str]) -> float:
        return sum(query.rarity[word] for word in words) / whole

    own = [held(line.passage, [line.at]) for line in lines]
    holders, copies = Counter(word for words in own for word in words), Counter(x.content.strip() for x in lines)
    local = [sum(math.log(1 + len(lines) / holders[word]) for word in words) for words in own]
    most_local, best_users = max(local, default=0) or 1, dict[str, list[tuple[int, float]]]()
    for at, line in enumerate(lines):
        for name in names_in(line.content):
            best_users.setdefault(name, []).append((at, share(own[at]) + math.exp(-line.lag / 2)))
    rows = []
    for at, line in enumerate(lines):
        passage, index, content = line.passage, line.at, line.content
        text, said, key = passage.text, passage.words_by_line[index], KEY.match(content[:200])
        path, above = query.rarity.keys() & set(words_in(text.path)), held(passage, text.headings(index))
        before, after = held(passage, (index - 2, index - 1)), held(passage, (index + 1, index + 2))
        place, key_words = f"{text.path} {content}".lower(), set(words_in(key[1])) if key else set()
        in_part = sum(query.rarity.get(w, rarest) for w in asked if w[_SHORT_WORD:] and w in place and w not in said)
        is_an_entry = [bool(ENTRY.match(x)) for x in text.lines[index : index + 2]]
        signs = {
            "lag": min(line.lag / _MOST_LAG, 1),
            "odds": math.exp(-line.lag),
            "crowd": math.log(len(passage.lines)) / 4,
            "words": share(own[at]),
            "rarest": max((query.rarity[word] for word in own[at]), default=0) / rarest,
            "local": local[at] / most_local,
            "density": len(own[at]) / (len(set(said)) or 1),
            "heading": share(above - own[at]),
            "path": share(path - own[at]),
            "before": share(before - own[at]),
            "after": share(after - own[at]),
            "in_place": share(own[at] | above | path),
            "around": share(own[at] | above | path | before | after),
            "own_alone": share(own[at] - above - path - before - after),
            "in_passage": share(query.rarity.keys() & passage.words.keys()),
            "in_part": min(in_part / whole, 1),
            "phrase": not pairs.isdisjoint(pairwise(said)),
            "key": bool(key),
            "key_asked": len(key_words.intersection(asked)) / (len(key_words) or 1),
            "key_used": max((use for by, use in best_users.get(key[1] if key else "", ()) if by != at), default=0),
            "very_name": not names.isdisjoint(NAME.findall(content)),
            "quotation": any(quotation in content.lower() for quotation in quotations),
            "number_asked": bool(numbers),
            "like_number": any(_are_alike(new, old) for new in numbers for old in _NUMBER.findall(content)),
            "same_number": not set(numbers).isdisjoint(_NUMBER.findall(content)),
            "like_code": not codes.isdisjoint(_CODE.findall(content.lower())),
            "address_asked": for_an_address,
            "comment_asked": for_comments,
            "role_asked": passage.role in roles,
            "named": text.path in query.named or text.path in query.near,
            "length": math.log1p(len(content.strip())) / 6,
            "margin": min(len(margin_of(content)) / 12, 1),
            "depth": min(math.log1p(index) / 7, 1),
            "file_size": min(math.log1p(len(text.lines)) / 8, 1),
            "copies": 1 - 1 / copies[content.strip()],
            "in_function": text.function_at(index) is not None,
            "opens_passage": index == passage.lines.start,
            "ends_passage": index == passage.lines[-1],
            "ends_list": is_an_entry[0] and not any(is_an_entry[1:]),
        }
        rows.append(signs | {mark: mark in marks[at] for mark in (*_ROLES, *_SHAPES, "comment", "title", "signature")})
    return rows


def meanings_of_lines(query: Query, lines: Sequence[Line], encoder: Encoder) -> list[tuple[float, float]]:
    """Alone and in place: `rev: 22.3.0` means little without its file, its headings and the line above."""

    def in_place(line: Line) -> str:
        text = line.passage.text
        above = dict.fromkeys([*text.headings(line.at), max(line.at - 1, 0)])
        return " ".join([text.path, *(text.lines[at][:80] for at in above), line.content[:200]])

    texts = [as_prose(text) for line in lines for text in (line.content[:300], in_place(line))]
    cosines = encoder.likeness(query.text[:1000], texts)
    return list(zip(cosines[::2], cosines[1::2], strict=True))


def _are_alike(new: str, old: str) -> bool:
    """A version replaces a version, and a small number a small one."""
    return new != old and re.sub(r"\d+", "0", new) == re.sub(r"\d+", "0", old) and abs(len(new) - len(old)) <= 1
