"""Likely repairs of one function. Shown a faulty line, a small model copies it; left to write it, it is often right.

So the model continues the function from within each line, without sight of the rest. Where it nearly agrees with the
file, its line is a candidate.
"""

import re
from collections.abc import Callable, Generator
from difflib import SequenceMatcher

from ..common.keys import redact
from ..common.messages import Request
from ..common.sequences import shared_start
from ..common.token_count import estimate
from ..events import Event
from ..finding.passages import Text
from ..finding.syntax import Definition, error_count, undefined_names, without_comments
from ..finding.words import MEMBER, NAME
from .findings import shown_as
from .line_edits import Edit
from .slips import unused_variables, without_a_slip

_CONTEXT_TOKENS = 170
_CALLS_A_LINE = 3
_LINES_OF_A_COMMENT = 4
_SPARE_TOKENS = 14  # by which a line may grow
_LEAST_LIKENESS = 0.55
_LONGEST_LINE = 200
_CUT = re.compile(r"\w\b|[^\w\s](?= )")  # where a token ends, whatever the tokenizer

Ask = Callable[[Request], Generator[Event, None, str | None]]  # returns the text, unless it was cut off


def code_lines(text: Text, function: Definition) -> list[int]:
    """Those of its body that could be wrong."""
    body = range(first_of_body(text, function), function.lines.stop)
    worded = (i for i in body if re.search(r"\w\W*\s\S|\w\W+\w|\w\(", text.lines[i]) and i not in text.comment_lines)
    return [index for index in worded if len(text.lines[index]) <= _LONGEST_LINE]


def first_of_body(text: Text, function: Definition) -> int:
    depth = 0
    for index in range(function.signature, function.lines.stop):
        line = text.lines[index].partition(function.name)[2] if index == function.signature else text.lines[index]
        if (depth := depth + line.count("(") - line.count(")")) <= 0:
            return index + 1
    return function.signature + 1


def repairs(text: Text, function: Definition, indexes: list[int], ask: Ask) -> Generator[Event, None, list[Edit]]:
    """Edits of one line each, the smallest first."""
    request = f"{shown_as(text.path, _around(text, function))}\nWrite its function {function.name}."
    messages = [{"role": "system", "content": "You write correct code."}, {"role": "user", "content": redact(request)}]
    skipped = {index for comment in text.outline.comments for index in comment[_LINES_OF_A_COMMENT:-1]}
    likeness: dict[tuple[int, str], float] = {}
    for index in indexes:
        line, agreed = _without_remark(text.path, text.lines[index].rstrip()), 0
        above = (text.lines[i][:_LONGEST_LINE] for i in range(function.signature, index) if i not in skipped)
        before = redact("\n".join(["```", *above, ""]))
        for _ in range(_CALLS_A_LINE if redact(line) == line else 0):
            cut = next((match.end() for match in _CUT.finditer(line) if match.end() > agreed), len(line))
            if cut == len(line):
                break
            room = estimate(line[cut:]) + _SPARE_TOKENS
            start = before + line[:cut]
            said = yield from ask(Request(messages, prefill=start, stop=("\n",), max_tokens=room))
            written = _without_remark(text.path, (said or "").removeprefix(before).rstrip())
            if "".join(written.split()).rstrip(";") == "".join(line.split()).rstrip(";"):
                break
            likeness[index, written] = SequenceMatcher(None, line.strip(), written.strip()).ratio()
            agreed = max(shared_start(line, written), cut)
    alike = sorted((key for key in likeness if likeness[key] >= _LEAST_LIKENESS), key=lambda key: -likeness[key])
    edits = (Edit(range(i, i + 1), [new + _remark(text.path, text.lines[i])]) for i, new in alike)
    return [edit for edit in edits if is_sound(text, edit)]


def blind_repairs(text: Text, function: Definition, indexes: list[int]) -> dict[int, list[Edit]]:
    """For each line, the edits that each undo a common slip."""
    unused, edits = unused_variables(text, function), {}
    for index in indexes:
        line, remark = _without_remark(text.path, text.lines[index]), _remark(text.path, text.lines[index])
        mended = without_a_slip(line, unused) if redact(line) == line else []
        edits[index] = [Edit(range(index, index + 1), [new + remark]) for new in mended]
    return edits


def _around(text: Text, function: Definition) -> str:
    """The lines nearest to the function, which tell the model the names and the manner of the file."""
    span = range(function.lines.start, function.lines.stop)
    others = range(max(span.start - _CONTEXT_TOKENS, 0), min(span.stop + _CONTEXT_TOKENS, len(text.lines)))
    near, room = {span.start: "..."}, _CONTEXT_TOKENS
    for index in sorted(others, key=lambda index: max(span.start - index, index - span.stop)):
        if index not in span and (line := text.lines[index][:_LONGEST_LINE]).strip():
            if (room := room - estimate(f"\n{line}")) < 0:
                break
            near[index] = line
    return "\n".join(near[index] for index in sorted(near))


def _without_remark(path: str, line: str) -> str:
    """A mark inside a string is no comment, and cutting there would leave a quote open."""
    mark = re.compile(r"\s+#" if path.endswith((".py", ".rb", ".sh")) else r"\s+//")
    heads = (line[: found.start()] for found in mark.finditer(line))
    return next((head for head in heads if not (head.count('"') % 2 or head.count("'") % 2)), line)


def _remark(path: str, line: str) -> str:
    return line.removeprefix(_without_remark(path, line))


def is_sound(text: Text, edit: Edit) -> bool:
    before, after = "\n".join(text.lines), "\n".join(edit.applied_to(text.lines))
    return (
        set(MEMBER.findall(after)) <= set(NAME.findall(before))
        and error_count(text.path, after) <= error_count(text.path, before)
        and undefined_names(text.path, after) <= undefined_names(text.path, before)
        and without_comments(text.path, after) != without_comments(text.path, before)
    )
