"""Calls as markup: Qwen's `<function=...>`, `<invoke name=...>` and GLM's `<arg_key>`. Values stay strings."""

import re

from ..literals import read_arguments
from ..names import NAME, make_answer, make_step
from ..steps import SPACE, Malformed, Reader, Reading, pattern, skip

_PREFIX = r"(?:\w{1,20}:|｜DSML｜)?"
_NAMED = r"(?: ?= ?| name ?= ?)[\"']?(?P<name>[^<>\"'\n]{1,128})[\"']?(?: \w{1,20}=\"\w{0,20}\")?>"
_PARAMETER = pattern(
    rf"<{_PREFIX}param(?:eter)?{_NAMED}|<arg_key>(?P<key>[^<>]{{1,128}})</arg_key>\s{{0,80}}<arg_value>"
)
_CALL_END = pattern(rf"</{_PREFIX}(?:function|invoke|tool_call)>")
_VALUE_END = pattern(rf"</{_PREFIX}(?:param(?:eter)?|arg_value)>")
_BOUNDARY = pattern(rf"(?P<closed>{_VALUE_END.pattern})|^(?P<next>{_PARAMETER.pattern})|^</(?:function|invoke)>")
_EDGE_NEWLINE = re.compile(r"\A\r?\n|\r?\n\Z")


def _read_function(text: str, head: re.Match[str]) -> Reading:
    at = skip(SPACE, text, head.end())
    if text.startswith(("{", "`"), at):
        args, end = read_arguments(text, at)
        return Reading("step", end, make_step(head["name"], args))
    args = {}
    while parameter := _PARAMETER.match(text, at):
        value_end, at = _find_value_end(text, parameter.end())
        args[(parameter["name"] or parameter["key"]).strip()] = _EDGE_NEWLINE.sub("", text[parameter.end() : value_end])
    closing = _CALL_END.match(text, at)
    if closing:
        return Reading("step", closing.end(), make_step(head["name"], args))
    if args:
        raise Malformed(at)  # more parameters may have been on their way
    return Reading("text", at)


def _find_value_end(text: str, start: int) -> tuple[int, int]:
    """Where the value ends, and where the call goes on. A closing tag may be missing, or be part of the value."""
    for found in _BOUNDARY.finditer(text, start):
        if found["closed"]:
            after = skip(SPACE, text, found.end())
            if _PARAMETER.match(text, after) or _CALL_END.match(text, after):
                return found.start(), after
        elif found["next"] or _ends_reply(text, found.end()):
            return found.start(), found.start()
    raise Malformed(len(text))


def _ends_reply(text: str, at: int) -> bool:
    after = skip(SPACE, text, at)
    return after == len(text) or bool(_CALL_END.match(text, after)) or text.startswith(("<|", "<function"), after)


def _read_answer(text: str, opening: re.Match[str]) -> Reading:
    closing = pattern(r"</(?:final_?)?answer>").search(text, opening.end())
    end = closing.start() if closing else len(text)
    return Reading("step", end, make_answer(text[opening.end() : end]))


READERS = (
    Reader(pattern(rf"<{_PREFIX}(?:function|invoke){_NAMED}"), _read_function),
    Reader(pattern(rf"<tool_call>\s{{0,20}}(?P<name>{NAME})(?=\s{{0,20}}(?:<arg_key>|</tool_call>))"), _read_function),
    Reader(pattern(r"(?:^|(?<=>))<(?:final_?)?answer>"), _read_answer),
)
