"""Mending a function or a short text by writing it anew in a code block, which becomes an `edit_file` call.

A small model that cannot mend a line inside two JSON strings often mends it at once as plain text. It also changes
what it should not, so only the kind of change that was asked for is taken from its draft.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher

from ..protocols.base import ToolCall
from .first_look import Findings, Passage
from .intent import Intent

CODE_OPENING, TEXT_OPENING, CLOSING = "Corrected code:\n```\n", "With the spelling corrected:\n```\n", "```"

_NOT_THE_BODY = re.compile(
    r"comment|docstring|signature|param|argument|async|annotat|hint|import|decorat|\b(?:remove|delete|move)\b", re.I
)
_NAMES_THE_WORD = re.compile(r"""(?<!\w)["'`“]\w|\binstead of\b|\bshould (?:be|say|read)\b|->|→""")
_NOT_CODE = re.compile(r'''\s*(?:#|//|/\*.*\*/\s*$|""".*"""\s*$|$)''')
_LETTERS = re.compile(r"([^\W\d_]+)")
_NEAR_MISS = 0.7  # how alike a misspelling and its word are


@dataclass(frozen=True)
class Redraft:
    path: str
    old: str
    opening: str
    given: str  # the start of the draft, which the model cannot alter
    merge: Callable[[str, str], str]

    @property
    def start(self) -> str:
        return self.opening + self.given

    def as_call(self, reply: str) -> ToolCall | None:
        if not (reply.startswith(self.start) and reply.endswith(CLOSING)):
            return None
        new = self.merge(self.old, reply[len(self.opening) : -len(CLOSING)])
        return ToolCall("edit_file", {"path": self.path, "old": self.old, "new": new})


def find_redraft(task: str, intent: Intent, findings: Findings) -> Redraft | None:
    if intent.flavour != "replace" or findings.sources or not findings.passages:
        return None
    passage = findings.passages[0]
    if intent.about_spelling:
        return None if _NAMES_THE_WORD.search(task) or len(findings.passages) > 1 else _of_text(passage)
    return None if _NOT_THE_BODY.search(task) else _of_function(passage)


def _of_function(passage: Passage) -> Redraft | None:
    """Only of one that was shown whole. Its signature is given, or models drop an `export`, an indent or a type."""
    function = passage.document.function_at(passage.focus[0]) if passage.focus else None
    lines = [passage.document.lines[index] for index in function or ()]
    old = "\n".join(lines)
    plain_signature = len(lines) > 1 and lines[0].rstrip().endswith((":", "{")) and not re.search(r"\([^)]*=", lines[0])
    if not plain_signature or old not in passage.text or CLOSING in old:
        return None
    return Redraft(passage.path, old, CODE_OPENING, lines[0] + "\n", _with_new_code)


def _of_text(passage: Passage) -> Redraft | None:
    old = max(passage.runs, key=len)
    return Redraft(passage.path, old, TEXT_OPENING, "", _with_new_spelling) if old and CLOSING not in old else None


def _with_new_code(old: str, draft: str) -> str:
    """The draft's code, with the function's own comments and blank lines."""
    lines, code = old.split("\n"), [line for line in draft.split("\n") if not _NOT_CODE.match(line)]
    new: list[str] = []
    for kind, start, end, draft_start, draft_end in SequenceMatcher(None, lines, code).get_opcodes():
        before, written = lines[start:end], code[draft_start:draft_end]
        first = next((index for index, line in enumerate(before) if not _NOT_CODE.match(line)), len(before))
        new += before if kind == "equal" else [*before[:first], *written, *filter(_NOT_CODE.match, before[first:])]
    return "\n".join(new)


def _with_new_spelling(old: str, draft: str) -> str:
    """The text, with the words that the draft spells a little differently."""
    pieces = _LETTERS.split(old)
    words, written = pieces[1::2], _LETTERS.findall(draft)
    matcher = SequenceMatcher(None, words, written, autojunk=False)
    for kind, start, end, draft_start, draft_end in matcher.get_opcodes():
        pairs = zip(range(start, end), written[draft_start:draft_end], strict=False) if kind == "replace" else ()
        for index, word in pairs:
            a, b = words[index].lower(), word.lower()
            if a != b and (sorted(a) == sorted(b) or SequenceMatcher(None, a, b).ratio() >= _NEAR_MISS):
                pieces[2 * index + 1] = word
    return "".join(pieces)
