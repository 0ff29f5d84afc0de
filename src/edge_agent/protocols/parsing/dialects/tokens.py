"""Calls announced by a tag or special token: Hermes, Mistral, Llama, DeepSeek, Kimi, Gemma, LFM and others."""

import re

from ..literals import read_arguments, skip_dressing
from ..markers import CALL_TAG
from ..names import NAME, make_step
from ..steps import Reader, Reading, pattern, skip
from .envelopes import read_envelope
from .pythonic import read_call

_LEAD_IN = pattern(r"\[\s*|call:")
_GAP = r"\s{0,20}"
_SEPARATOR = r"<[|｜]tool[▁_]sep[|｜]>"
_NAMED = (
    rf"\[TOOL_CALLS\]{_GAP}({NAME}){_GAP}(?:\[CALL_ID\]\w{{1,64}})?\[ARGS\]"
    rf"|<[|｜]tool[▁_]call[▁_]begin[|｜]>{_GAP}(?:function{_SEPARATOR}(?={NAME}\s))?({NAME})(?::\d{{1,9}})?"
    rf"(?:{_GAP}(?:{_SEPARATOR}|<\|tool_call_argument_begin\|>))?"
)


def read_announced(text: str, at: int) -> Reading | None:
    """The call after a tag, a label or the opening of a fence. Of a list, the first."""
    at = skip(_LEAD_IN, text, skip_dressing(text, at))
    return read_envelope(text, at, announced=True) if text.startswith("{", at) else read_call(text, at)


def _read_tagged(text: str, tag: re.Match[str]) -> Reading:
    return read_announced(text, tag.end()) or Reading("text", tag.end())


def _read_named(text: str, head: re.Match[str]) -> Reading:
    args, end = read_arguments(text, head.end())
    return Reading("step", end, make_step(head[1] or head[2], args))


def _read_result(text: str, tag: re.Match[str]) -> Reading:
    return Reading("result", tag.end())


READERS = (
    Reader(pattern(_NAMED), _read_named),
    Reader(pattern(rf"{CALL_TAG}|```(?:tool_code|tool_calls?|tool|function_call)\b"), _read_tagged),
    Reader(pattern(r"<\|?tool_(?:response|result|output)\|?>|\[TOOL_RESULTS\]|```tool_outputs?"), _read_result),
)
