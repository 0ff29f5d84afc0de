"""What a rename may start from. Left free, a model renames the file that it was shown."""

import re

from ..common.schemas import Schema
from ..finding.excerpts import Excerpt
from ..finding.words import telling_words
from .state import RunState

_NAME_OR_QUOTATION = re.compile(r"\d+(?:[. ]\d+)+|\w+(?:-\w+)*|(?<=[\"'`])[^\"'`\n]{1,60}(?=[\"'`])")
_LONG_NUMBER = re.compile(r"\d[\d .-]{6,}")


def with_likely_names(schema: Schema, run: RunState) -> Schema:
    old, named = _old_names(run.task[:1000], run.findings.passages), run.findings.named
    narrowed = {"old": {"enum": old}, "new": {"type": "string", "maxLength": 80}}
    narrowed |= {"path": {"enum": named}} if len(named) == 1 else {}
    return {**schema, "properties": narrowed} if old else schema


def _old_names(task: str, passages: list[Excerpt]) -> list[str]:
    names = dict.fromkeys(_NAME_OR_QUOTATION.findall(task))
    shown = "\n".join(excerpt.content for excerpt in passages)
    old = [name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", shown)]
    old = [name for name in old if not (name.isalpha() and name.islower())] or old
    if not any(name.lower() != name or "_" in name for name in old):  # the task may only describe it
        defined = (d.name for e in passages for d in e.text.outline.definitions if d.signature in e.indexes)
        old = list(dict.fromkeys([*filter(telling_words, old), *defined]))
    for number in (name for name in names if _LONG_NUMBER.fullmatch(name) and name not in shown):
        shape = re.sub(r"\d", r"\\d", re.escape(number))  # a new telephone number replaces one like it
        old = list(dict.fromkeys(re.findall(rf"(?<![\d.]){shape}(?!\d)", shown))) or old
    return old
