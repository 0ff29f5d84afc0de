"""A rename's two names: one that the files have, and one that they have not."""

import re
from dataclasses import dataclass

from .ranking import Tree
from .terms import FILLER_WORDS, words_of

_LEADS_TO_NEW = re.compile(r"(?:\b(?:to|as|into|it|called|named|becomes?)|->|→) +[`'\"]?([\w$-]+)(?![\w/]|\.\w)")
_KINDS_OF_NAME = frozenset(
    ("class", "constant", "const", "key", "setting", "field", "helper", "name", "column", "option")
)


@dataclass(frozen=True)
class Rename:
    old: str
    new: list[str]  # the task's words that it may be
    holders: list[str]


def find_rename(tree: Tree, task: str, skip: set[str]) -> Rename | None:
    """None unless the wording leaves no doubt about the old name."""
    new = [word for word in _LEADS_TO_NEW.findall(task) if word.lower() not in FILLER_WORDS and word not in skip]
    words = [word for word in words_of(task) if word not in {*skip, *new} and word.lower() not in FILLER_WORDS]
    holders = {word: tree.holders_of(word) for word in words[:20] if word.lower() not in _KINDS_OF_NAME}
    present = [word for word, paths in holders.items() if paths]
    for is_likelier in (re.compile(r".*(?:_|[a-z][A-Z])").match, tree.declaration_of):
        present = list(filter(is_likelier, present)) or present
    return Rename(present[0], new, holders[present[0]]) if len(present) == 1 and new else None
