"""gpt-oss's channels, also as they look once a server has dropped the special tokens."""

import re

from ..answers import read_answer
from ..literals import read_arguments
from ..markers import STEP_LABEL
from ..names import NAME, make_answer, make_step
from ..steps import SPACE, Reader, Reading, pattern, skip

HEADER = pattern(
    r"(?:<\|start\|>|<\|channel\|>|\A ?(?=to=))(?:[^<\n]|<\|(?:channel|constrain)\|>){0,200}<\|message\|>"
    rf"|(?-i:\Aanalysis(?=[A-Z])|assistantfinal|assistant(?:commentary|analysis) to={NAME} ?(?:json|code)?(?=\{{))"
)
_RECIPIENT = pattern(rf"\bto=({NAME})")
_MESSAGE_END = re.compile(r"<\|end\|>|(?=<\|start\|>|<\|channel\|>|assistant(?:final|commentary to=))")


def skip_reasoning(text: str, header: re.Match[str]) -> int:
    if "analysis" not in header[0]:
        return header.end()
    closing = _MESSAGE_END.search(text, header.end())
    return closing.end() if closing else len(text)


def _read_message(text: str, header: re.Match[str]) -> Reading:
    recipient = _RECIPIENT.search(header[0])
    if recipient and recipient[1] == "assistant":
        return Reading("result", header.end())
    if recipient:
        args, end = read_arguments(text, header.end())
        return Reading("step", end, make_step(recipient[1], args))
    start = skip(SPACE, text, header.end())
    if "final" not in header[0] or STEP_LABEL.match(text, start):  # asked for our labels, it puts them in here
        return Reading("reasoning", skip_reasoning(text, header))
    answer, end = read_answer(text, start)
    return Reading("step", end, make_answer(answer))


READERS = (Reader(HEADER, _read_message),)
