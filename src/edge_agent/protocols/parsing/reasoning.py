"""Reasoning blocks. Steps inside one are drafts."""

import re

from .markers import CALL_TAG, LINE_START, STEP_LABEL
from .steps import SPACE, Reader, Reading, pattern, skip

_NAME = r"(?:\w{1,20}:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|scratchpad|analysis|inner_monologue)"
_OPENING = (
    rf"<{_NAME}(?: [^<>\n]{{0,80}})?>|\[think\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel>thought"
)
CLOSING = pattern(rf"</{_NAME} ?>|\[/think\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>")
# In the middle of a sentence, a tag is only being talked about.
OPENING = pattern(rf"(?:{LINE_START}[ \t]*|(?<=[.!?:]) ?(?=<\w{{1,20}}>\r?$))(?P<tag>{_OPENING})")
_OPENING_TAG = pattern(_OPENING)
_FAMILY = pattern("reason|reflection|scratchpad|analysis|monologue")
_STEP_START = pattern(CALL_TAG + r"|<function|[{\[]|```")


def _family(tag: str) -> str:
    found = _FAMILY.search(tag)
    return found[0].lower() if found else "think"


def _read_block(text: str, opening: re.Match[str]) -> Reading:
    family = _family(opening["tag"])
    ends = (closing.end() for closing in CLOSING.finditer(text, opening.end()) if _family(closing[0]) == family)
    return Reading("reasoning", next(ends, len(text)))


def ends_reasoning(text: str, closing: re.Match[str]) -> bool:
    """Whether a closing tag with no opening one is real: many chat templates write the opening tag themselves."""
    before = text[max(0, closing.start() - 80) : closing.start()]
    after = skip(SPACE, text, closing.end())
    if not before.rstrip(" \t") or before.rstrip(" \t").endswith("\n"):
        return True
    if STEP_LABEL.match(text, closing.end()) or STEP_LABEL.match(text, after) or _STEP_START.match(text, after):
        return True
    return after < len(text) and before[-1] not in " `'\"(" and not _OPENING_TAG.search(before)


BLOCK = Reader(OPENING, _read_block)
