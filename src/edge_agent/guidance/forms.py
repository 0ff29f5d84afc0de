"""The forms in which a model writes an edit as plain code blocks.

A small model that cannot mend a line inside two JSON strings often mends it at once as plain text.
"""

import re
from typing import NamedTuple

from ..protocols.parsing import strip_reasoning

EDIT, REWRITE, ADD, CREATE = "The line to change is in", "Corrected function in", "Add to", "Create"
INSERT, REMOVE = "The line to add after is in", "The line to remove is in"
HOW = f"""\
To change a file you can also reply in one of these forms, with the text between ``` lines:
{EDIT} FILE: the old line, "to", the new lines
{INSERT} FILE: that line, "add", the new lines
{REMOVE} FILE: that line
{REWRITE} FILE: the whole function
{ADD} FILE: a new function, or lines for the end
{CREATE} FILE: its content"""
OPEN, CLOSE = ":\n```\n", "```"
BETWEEN = {EDIT: "\n```\nto\n```\n", INSERT: "\n```\nadd\n```\n"}
_FORMS = "|".join((EDIT, INSERT, REMOVE, REWRITE, ADD, CREATE))
_FORM = re.compile(rf"(?:Thought:[^\n]*\n+)?({_FORMS}) ([^\n]+):\n```\w*\n(.*)```\s*", re.DOTALL)


class Written(NamedTuple):
    form: str
    path: str
    old: list[str] | None  # None in the forms that quote no line
    new: list[str]


def block(form: str, path: str, *texts: str) -> str:
    return f"{form} {path}{OPEN}{BETWEEN.get(form, '').join(texts)}\n{CLOSE}"


def is_quotable(line: str) -> bool:
    return len(line) < 600 and CLOSE not in line


def read_block(reply: str) -> Written | None:
    if not (found := _FORM.fullmatch(strip_reasoning(reply).strip())):
        return None
    form, path, body = found[1], found[2].strip("` "), found[3]
    path = path.removeprefix("a ") if form == CREATE else path
    if form == REMOVE:
        return Written(form, path, _lines(body), [])
    if form not in BETWEEN:
        return Written(form, path, None, _lines(body))
    old, *new = re.split(r"\n```\s*(?:to|add):?\s*```\w*\n", body, maxsplit=1)
    return Written(form, path, _lines(old), _lines(new[0])) if new else None


def _lines(part: str) -> list[str]:
    return part.strip("\n").rstrip().split("\n") if part.strip() else []
