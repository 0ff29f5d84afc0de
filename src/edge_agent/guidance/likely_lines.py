"""The shown lines that a change is most likely for.

Offered all lines, a small model copies from the top of the file, and never gets to the one that it means.
"""

import math
import re
from collections import Counter
from collections.abc import Container

from ..finding.blocks import block_at, is_meant_whole, opens_a_collection, words_naming
from ..finding.excerpts import Excerpt
from ..finding.passages import Text, margin_of
from ..finding.roles import is_about_comments, role_of
from ..finding.syntax import is_code
from ..finding.words import as_prose, is_english, telling_words, words_in
from .findings import removed_and_added
from .left_behind import places_left_behind
from .state import RunState

# In 63 of 66 development cases the line to change was within `_MOST_BEHIND` of the best, among seven on average.
_WEIGHTS = {"words": 3.8, "heading": 2.3, "meaning": 2.8, "first_file": 2.5, "number": 2.2, "idle": -1.5}
_MOST_BEHIND = 3
_MOST_COMPARED = 200
_LINE_CHARS = 600
_ENTRY = re.compile(r"\s*(?:[-*+] |\d+[.)] |\|)")


def likely_lines(run: RunState, shown: list[Excerpt]) -> list[Excerpt]:
    """Empty where we cannot tell, or the model has failed with them."""
    searches = [str(act.call.args.get("text")) for act in run.acts if act.call.name == "find"]
    has_failed = run.tries or run.replies > len(run.acts) or any(act.result.failed for act in run.acts)
    if run.guess.kind not in ("set", "add", "delete") or has_failed or not (searches or is_english(run.task)):
        return []
    written = {"", *(line for change in run.changes for line in removed_and_added(change)[1])}
    lines = [(e.text, i) for e in shown for i in e.indexes if e.text.lines[i].rstrip() not in written]
    if not 0 < len(lines) <= _MOST_COMPARED:
        return []
    scores = _scores(run, " ".join([run.aim, run.background, *searches]), lines)
    best = (line for line, score in zip(lines, scores, strict=True) if score >= max(scores) - _MOST_BEHIND)
    return _only(shown, {(text.path, index) for text, index in best})


def lines_to_remove(shown: list[Excerpt], likely: list[Excerpt], aim: str) -> list[Excerpt]:
    """A line that opens a block only if the task means all of that, or it is a likely function."""
    places = {(e.path, i) for e in likely for i in e.indexes if e.text.function_at(i) or not block_at(e.text, i)[1:]}
    places |= {(e.path, i) for e in shown for i in e.indexes[:_MOST_COMPARED] if is_meant_whole(e.text, i, aim)}
    return _only(shown, places)


def lines_to_add_after(shown: list[Excerpt], likely: list[Excerpt], aim: str) -> list[Excerpt]:
    """Of a list or a table, its last entry, or a likely one in code.

    Offered the title, a model copies the whole list out below it.
    """
    wanted = {(e.path, index) for e in likely for index in e.indexes if not e.text.opens_section(index)}
    places = set(wanted)
    for excerpt in shown:
        text, indexes = excerpt.text, excerpt.indexes
        entries = {i for i in indexes if text.is_rows or (text.is_prose and _ENTRY.match(text.lines[i]))}
        if is_code(text.path) or role_of(text.path) == "history" or not entries:
            places |= {(text.path, index) for index in _near_the_named_section(excerpt, aim)}
        for opener in (index for index in indexes[:_MOST_COMPARED] if opens_a_collection(text, index)):
            inside = [i for i in block_at(text, opener)[1:-1] if i in indexes]
            if inside and len({margin_of(text.lines[i]) for i in inside}) == 1:
                places -= {(text.path, i) for i in (opener, *inside[:-1])} - (wanted - {(text.path, opener)})
        places -= {(text.path, index) for index in entries}
        places |= {(text.path, i) for i in entries if i + 1 not in entries or _is_a_named_step(text.lines[i], aim)}
    return _only(shown, places)


def _near_the_named_section(excerpt: Excerpt, aim: str) -> list[int]:
    """All lines but the headings of other sections, where the task names one."""
    text = excerpt.text
    headings = [index for index in excerpt.indexes[:_MOST_COMPARED] if text.opens_section(index)]
    named = {at for index in headings if words_naming(text, index, aim) for at in block_at(text, index)}
    return [index for index in excerpt.indexes if not named or index in named or index not in headings]


def _is_a_named_step(line: str, aim: str) -> bool:
    """In a numbered list the order matters, so the task may say which step the new one follows."""
    return line.lstrip()[:1].isdigit() and bool(_ENTRY.match(line) and set(telling_words(aim)) & set(words_in(line)))


def lines_pointed_at(run: RunState, shown: list[Excerpt]) -> list[Excerpt]:
    """For a later edit: those that still have the old value, or the likely ones that the model has not just copied."""
    if not run.acts or run.guess.kind not in ("set", "rename"):
        return []
    if not (act := run.acts[-1]).is_a_copy:
        return _only(shown, places_left_behind(run) if act.result.changes and run.on.challenge else ())
    asked, copied = set(telling_words(run.task)), str(act.call.args["old"]).split("\n")
    lines = ((e.path, i, e.text.lines[i]) for e in shown for i in e.indexes)
    return _only(shown, {(path, i) for path, i, x in lines if x not in copied and asked.intersection(words_in(x))})


def _scores(run: RunState, aim: str, lines: list[tuple[Text, int]]) -> list[float]:
    asked = set(telling_words(aim))

    def words_at(text: Text, indexes: list[int]) -> set[str]:
        return asked.intersection(words_in("\n".join(text.lines[index][:_LINE_CHARS] for index in indexes)))

    def weight_of(words: set[str]) -> float:
        return sum(math.log(1 + len(lines) / (holders[word] or 1)) for word in words)

    own = [words_at(text, [index]) for text, index in lines]
    holders = Counter(word for words in own for word in words)
    most = max(map(weight_of, own)) or 1
    prose = [as_prose(text.lines[index][:_LINE_CHARS]) for text, index in lines]
    meanings = run.encoder.likeness(aim[:1000], prose) if run.encoder else [0.0] * len(lines)
    scores = []
    for (text, index), words, meaning in zip(lines, own, meanings, strict=True):
        above = words_at(text, [*text.headings(index)[-1:], *text.comment_lines.intersection([index - 1])])
        signs = {
            "words": weight_of(words) / most,
            "heading": min(weight_of(above - words) / most, 1),
            "meaning": meaning,
            "first_file": text is lines[0][0],
            "number": all(re.search(r"\d", part) for part in (aim, text.lines[index])),
            "idle": text.opens_section(index) or (index in text.comment_lines) != is_about_comments(aim),
        }
        scores.append(sum(_WEIGHTS[name] * value for name, value in signs.items()))
    return scores


def _only(shown: list[Excerpt], places: Container[tuple[str, int]]) -> list[Excerpt]:
    left = (Excerpt(e.text, [i for i in e.indexes if (e.path, i) in places], []) for e in shown)
    return [excerpt for excerpt in left if excerpt.indexes]
