"""A call written as code: `grep(pattern="x")`, `grep({...})`, `grep[{...}]` or `grep {...}`."""

import re

from ..literals import read_arguments, read_pairs, skip_gap
from ..markers import LINE_START
from ..names import NAME, make_step
from ..steps import Malformed, Reader, Reading, pattern

_KEYWORD = r"\s{0,80}\w{1,80} ?=(?!=)"
_HEAD = pattern(
    rf"(?:print\()?(?P<name>{NAME})[`*]{{0,2}} ?"
    rf"(?:(?P<keywords>[(\[])(?={_KEYWORD}|(?<=\()\s{{0,80}}\))|[(\[:]?\s{{0,80}}(?=(?:```\w{{0,9}}\s{{1,80}})?\{{))"
)
_LINE_END = pattern(r"[\])`;]{0,3}[ \t]*(?:\r?$|<|,)")


def read_call(text: str, at: int) -> Reading | None:
    """Positional arguments are not read: only the tool knows their names."""
    head = _HEAD.match(text, at)
    if head is None:
        return None
    if head["keywords"]:
        args, end = read_pairs(text, head.end(), ")" if head["keywords"] == "(" else "]", python=True)
    else:
        args, end = read_arguments(text, head.end())
        if head[0].rstrip().endswith("(") and text.startswith(",", skip_gap(text, end)):
            raise Malformed(end)  # further arguments would be lost
    return Reading("step", end, make_step(head["name"], args))


def _read_bare(text: str, found: re.Match[str]) -> Reading:
    try:
        reading = read_call(text, found.end())
    except Malformed as stop:
        return Reading("maybe", stop.at)
    if reading is None:
        return Reading("text", found.end() + 1)
    if not _LINE_END.match(text, reading.end):
        return Reading("text", reading.end)
    return reading._replace(kind="step" if "[" in found[0] else "maybe")


READERS = (
    Reader(
        pattern(
            rf"{LINE_START}[ \t]{{0,8}}(?:\[\s{{0,8}}(?={NAME}\(\))|(?:\[\s{{0,8}})?(?={NAME}\((?:{_KEYWORD}|\{{)))"
        ),
        _read_bare,
    ),
)
