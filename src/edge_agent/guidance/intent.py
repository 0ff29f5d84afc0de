"""What kind of task is it? The wording decides, since a small model that is asked this gets it wrong."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from . import wording as w

_LONGEST_READABLE = 4000  # characters; in more, orders cannot be told from pasted material


@dataclass(frozen=True)
class Intent:
    """An `unclear` task is steered neither way."""

    kind: Literal["question", "change", "unclear"]
    flavour: w.Flavour | None = None  # of a change
    asks_where: bool = False  # the answer is a place, not a value
    about_spelling: bool = False
    placed: bool = False  # an addition goes somewhere other than the end
    at_top: bool = False
    several: bool = False  # one edit may not be all


def read_intent(task: str, is_free: Callable[[str], bool]) -> Intent:
    """`is_free` tells whether the workspace has no file of that name."""
    if len(task) > _LONGEST_READABLE:
        return Intent("unclear")
    text = w.QUOTED.sub("X", task.strip().lower().replace("’", "'"))
    sentences = re.split(r"(?<=[.?!;])\s+|\n+", text)
    statements = [sentence for sentence in sentences if not w.OPENS_AS_QUESTION.match(sentence)]
    orders = [order for sentence in statements for order in w.ORDER.finditer(sentence) if _is_verb(order)]
    asks = bool(w.QUESTION.search(sentences[-1]))
    paths = w.paths_in(task)
    only_free_paths = bool(paths) and all(map(is_free, paths))
    creates = any(w.NEW_FILE.search(sentence) for sentence in statements) and bool(orders or paths or not asks)
    creates |= only_free_paths and bool(orders or not asks) and any(map(w.AT_A_FREE_PATH.search, statements))
    wishes = not asks and any(map(w.WISH.search, statements))
    if orders or creates or wishes:
        verb = orders[0][1] if orders else "change"
        has_a_file = paths or w.A_FILE.search(task.lower())
        composes = verb in ("write", "generate", "create") and not has_a_file  # "write a haiku"
        if composes or w.CONDITION.search(text) or w.NO_CHANGE.search(text):
            return Intent("unclear")
        flavour = "create" if creates else _flavour(verb, text)
        return _change("replace" if flavour == "rename" and w.TO_A_PHRASE.search(task) else flavour, text, orders)
    # "How do I open and save a file" and "what is 2+2 and save it" look alike, and there are verbs that we do not know.
    plain = asks and not w.ORDER.search(text) and not w.FURTHER_ORDER.search(sentences[-1])
    is_question = plain or bool(w.NO_CHANGE.search(text))
    return Intent("question" if is_question else "unclear", asks_where=bool(w.ASKS_WHERE.search(text)))


def claims_a_change(answer: str) -> bool:
    return bool(w.CLAIM.search(answer[:2000].lower()))


def _is_verb(order: re.Match[str]) -> bool:
    """Many are nouns too: "update interval?", "tell me the name and store number"."""
    sentence, lead = order.string, order.string[: order.start(1)]
    doubtful = (not lead and sentence.endswith("?")) or bool(w.QUESTION.search(lead))
    return not doubtful or bool(w.OBJECT.match(sentence, order.end()))


def _flavour(verb: str, text: str) -> w.Flavour:
    if verb in ("put", "write", "drop") and w.AT_THE_END.search(text):
        return "append"
    return next((flavour for flavour, verbs in w.VERBS.items() if re.fullmatch(verbs, verb)), "replace")


def _change(flavour: w.Flavour, text: str, orders: list[re.Match[str]]) -> Intent:
    rests = [order.string[order.end() :] for order in orders]
    # In "change the port. Set it to 80", the second order only says more about the first.
    several = any(not re.match(r" (?:it|that|this|them)\b", rest) for rest in rests[1:])
    several |= flavour in ("replace", "append") and any(map(w.SEVERAL.search, rests[:1]))
    placed = bool(w.PLACED.search(text)) and not w.AT_THE_END.search(text)
    return Intent(
        "change",
        flavour,
        about_spelling=bool(re.search(r"typo|spell|spelt", text)),
        placed=placed,
        at_top=placed and flavour == "append" and bool(w.AT_THE_TOP.search(text)),
        several=several,
    )
