"""The text protocol's labels, however they are dressed: `Action:`, `Action Input:`, `Final Answer:`."""

import re

from ..answers import read_answer
from ..literals import read_arguments, read_value, skip_dressing
from ..markers import ACTION, FINAL, INPUT, RESULT, STEP_LABEL, label, line_label
from ..names import clean_name, is_finish, make_answer, make_step
from ..steps import SPACE, Call, Malformed, Reader, Reading, pattern, skip
from .tokens import read_announced

_MID_LINE = r"(?<=[\s.!?;,。！？；，])"
_SENTENCE_ENDS = tuple(".!?;。！？；")
_INPUT_LABEL = pattern(rf"(?<![^\s,;|。，])(?:\d{{1,3}}[.)] )?{label(INPUT, colon_optional=True)}")
_LONGEST_NAME_LINE = 300
_NO_ARGUMENTS = pattern(r"\s*[(`]?(?:none|null|n/a|no (?:arguments|input)|\(\)|\"\")[)`.]?[ \t]*\r?$")
_OBJECT = pattern(r"[\"']?\{")
_FINISH = pattern(r"[`*]{0,2}(?:finish|final[ _]?answer) ?(?:(?P<bracket>\[)|\((?=[\"']))")
_BRACKET = pattern(r"\[|\](?P<last>[ \t.`*]{0,8}(?:\r?$|<))?")


def _read_action(text: str, action: re.Match[str]) -> Reading:
    start = skip(SPACE, text, action.end())
    if finish := _FINISH.match(text, start):
        return _read_finish(text, finish)
    if STEP_LABEL.match(text, start) or _INPUT_LABEL.match(text, start):
        return Reading("text", action.end())
    inline = read_announced(text, start)
    if inline and not (isinstance(inline.step, Call) and not inline.step.args):
        return inline
    window = text[start : start + _LONGEST_NAME_LINE]
    given = _INPUT_LABEL.search(text, start, start + len(window))
    if given and not STEP_LABEL.search(text, start + 1, given.start()):
        written = text[skip_dressing(text, start) : given.start()]
        return _read_input(text, written.strip().partition("\n")[0], given.end())
    if inline:
        return inline
    # Half a step. It matters only if a made-up result follows: an answer built on that is worthless.
    return Reading("maybe" if clean_name(window.partition("\n")[0]) else "text", action.end())


def _read_input(text: str, name: str, at: int) -> Reading:
    start = skip_dressing(text, at)
    if is_finish(name) and not text.startswith("{", start):
        answer, end = read_answer(text, at)
        quoted = len(answer) > 1 and answer[0] == answer[-1] == '"' and answer.count('"') == 2
        return Reading("step", end, make_answer(answer[1:-1] if quoted else answer))
    if clean_name(name) is None:
        return Reading("text", at)
    if nothing := _NO_ARGUMENTS.match(text, at):
        return Reading("step", nothing.end(), make_step(name, {}))
    if not _OBJECT.match(text, start):
        return Reading("maybe", at)
    args, end = read_arguments(text, start)
    return Reading("step", end, make_step(name, args))


def _read_finish(text: str, finish: re.Match[str]) -> Reading:
    if not finish["bracket"]:
        answer, end = read_value(text, finish.end(), python=True)
        return Reading("step", end, make_answer(answer))
    depth = 1
    for bracket in _BRACKET.finditer(text, finish.end()):
        depth += 1 if bracket[0] == "[" else -1
        if depth <= 0 and bracket["last"] is not None:
            return Reading("step", bracket.end(), make_answer(text[finish.end() : bracket.start()]))
    raise Malformed(len(text))


def _read_action_in_line(text: str, action: re.Match[str]) -> Reading:
    reading = _read_action(text, action)
    return reading._replace(kind="text") if reading.kind == "maybe" else reading


def _read_final(text: str, final: re.Match[str]) -> Reading:
    answer, end = read_answer(text, final.end())
    if final["em"] and not (final["shut"] or final["shut_late"]):  # **Final Answer: all of it in bold**
        answer = answer.replace(final["em"], "", 1)
    step = make_answer(answer)
    return Reading("step" if step else "text", end, step)


def _read_final_in_line(text: str, final: re.Match[str]) -> Reading:
    if text[max(0, final.start() - 8) : final.start()].rstrip().endswith(_SENTENCE_ENDS):
        return _read_final(text, final)
    # Inside a sentence, as in "before I give the final answer: ...", the words may be no label at all.
    if "Final" not in final[0] and "FINAL" not in final[0]:
        return Reading("text", final.end())
    reading = _read_final(text, final)
    later = STEP_LABEL.search(text, final.end(), reading.end + 40)
    return Reading("text", reading.end) if later else reading


READERS = (
    Reader(pattern(line_label(ACTION, colon_optional=True)), _read_action),
    Reader(pattern(line_label(f"{FINAL}|answer|final(?=[*_]{{0,3}}:)", colon_optional=True)), _read_final),
    Reader(RESULT, lambda text, found: Reading("result", found.end())),
    Reader(pattern(_MID_LINE + label("action")), _read_action_in_line),
    Reader(pattern(_MID_LINE + label(FINAL)), _read_final_in_line),
)
