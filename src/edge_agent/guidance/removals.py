"""A removal that a model writes as a change of the line, and the lines that a removal cannot mean."""

import re
from collections import Counter

from ..finding.blocks import block_at
from ..finding.excerpts import Excerpt
from ..finding.passages import KEY, Text
from ..finding.syntax import is_code
from ..finding.words import NAME, telling_words, words_in

_EMPTY_VALUE = re.compile(r"""\s*(?:''|"")?\s*,?\s*""")
_A_COMMENT = ("#", "//")
_A_FUNCTION = re.compile(r"\b(?:function|method|helper|test)(?= (?:that|which|for|about)\b| *$)", re.IGNORECASE)
_A_PLACE = re.compile(r" (?:in|from|inside|at|(?<!rid )of) ", re.IGNORECASE)  # what follows only says where


def is_a_removal(text: Text, old: list[str], new: list[str]) -> bool:
    """Where something is to go, it leaves a stub or a remark, or spoils the line. A real change takes words out."""
    if len(old) != 1 or len(new) != 1 or old[0].strip() == new[0].strip():
        return False
    was, now = old[0].strip(), new[0].strip()
    if not NAME.search(now) or (now.startswith(_A_COMMENT) and not (text.is_prose or was.startswith(_A_COMMENT))):
        return True
    if (key := KEY.match(now[:200])) and _EMPTY_VALUE.fullmatch(now[key.end() :]):
        return not is_code(text.path)
    brings_words = bool(Counter(NAME.findall(now)) - Counter(NAME.findall(was)))
    return brings_words and text.is_prose and was.startswith(("[", "!["))  # a link or a badge


def what_is_to_go(aim: str) -> str:
    """The task up to where it says the place."""
    return _A_PLACE.split(f" {aim[:1000]}", maxsplit=1)[0]


def functions_to_go(likely: list[Excerpt], aim: str) -> set[tuple[str, int]]:
    """The first lines of the likely functions, where the task says that a function is what must go."""
    if not _A_FUNCTION.search(what_is_to_go(aim)):
        return set()
    functions = ((e.path, e.text.function_at(index)) for e in likely for index in e.indexes)
    return {(path, function.signature) for path, function in functions if function}


def without_outdone_lines(likely: list[Excerpt], aim: str) -> list[Excerpt]:
    """A line is outdone if another has all its words of the task and more. Of two badges, a model takes the first."""
    asked = set(telling_words(aim))

    def said_in(text: Text, index: int) -> frozenset[str]:
        place = "\n".join([text.path, *(text.lines[at][:600] for at in (*text.headings(index), index))])
        return frozenset(asked.intersection(words_in(place)))

    said = {(e.path, index): said_in(e.text, index) for e in likely for index in e.indexes}
    rivals = {said[e.path, i] for e in likely for i in e.indexes if i not in e.text.comment_lines}

    def stays(text: Text, index: int) -> bool:
        """The first line of a block stands for the words inside it."""
        return len(block_at(text, index)) > 1 or not any(said[text.path, index] < rival for rival in rivals)

    left = (Excerpt(e.text, [index for index in e.indexes if stays(e.text, index)], []) for e in likely)
    return [excerpt for excerpt in left if excerpt.indexes]
