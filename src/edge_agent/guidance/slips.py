"""A line as it would be without one of the commonest slips of a programmer. It takes no model: the check picks."""

import re
from collections import Counter
from collections.abc import Iterator

from ..finding.passages import Text
from ..finding.syntax import Definition

_STRING = re.compile(r"""(["'`])(?:\\.|(?!\1).)*\1""")
_VARIABLE = re.compile(r"(?<![\w.])[a-z]\w*\b(?!\()")
_TERM = r"[\w.]+(?:\([^()]*\)|\[[^\[\]]*\])?"
_ARGUMENT = r"(?:[^,()\[\]{}]|\([^()]*\)|\[[^\[\]]*\])+"
_OPPOSITES = (
    *("< <=", "> >=", "== !=", "=== !==", "< >", "<= >=", "+ -", "+= -=", "* /", "/ //", "and or", "&& ||"),
    *("True False", "true false", "min max", "any all", "some every", "floor ceil", "break continue"),
)
_ONE_WORD = re.compile(r"(?<= )[-+*/<>=!&|]+(?= )|\b[A-Za-z]+\b")
# A slip, and what takes its place. `{n}` stands for a group of the match.
_REWRITES = (
    (re.compile(r" ?[-+] ?1\b(?!\.)(?<!\W[-+]1)"), ""),
    (re.compile(r"\bnot (?=\w|\()|!(?=[\w(])"), ""),
    (re.compile(r" (is) (?!not)"), " is not "),
    (re.compile(r" [<>]=? "), " == "),
    (re.compile(rf"(?<=\w\()({_ARGUMENT}), ({_ARGUMENT})(?=\))"), "{2}, {1}"),
    (re.compile(rf"(?<![\w.])({_TERM})( (?:-|/|%|or|\|\||\?\?) )({_TERM})"), "{3}{2}{1}"),
    (re.compile(rf", {_ARGUMENT}(?=\))"), ""),
    (re.compile(r"(?<=\.)l(just|strip)\b"), "r{1}"),
    (re.compile(r"(?<=\.)r(just|strip)\b"), "l{1}"),
    (re.compile(r"(?<=\.)r(find|index|split|partition)\b"), "{1}"),
    (re.compile(r"(?<=\.)(find|index|partition)\b"), "r{1}"),
)
_SMALL_NUMBER = re.compile(r"(?<![\w.])-?\d(?![\w.])")
_CALL = re.compile(r"(?=\w\(((?:[^()]|\([^()]*\))*)\))")  # a look ahead, so that a call within a call is found too


def without_a_slip(line: str, unused: list[str]) -> list[str]:
    """The likeliest first. A variable that is `unused` may have been left out of a call."""
    code = _STRING.sub(lambda string: "\0" * len(string[0]), line)
    return list(dict.fromkeys(line[:start] + new + line[end:] for start, end, new in _changes(line, code, unused)))


def _changes(line: str, code: str, unused: list[str]) -> Iterator[tuple[int, int, str]]:
    for name in unused:
        for call in _CALL.finditer(code) if name not in _VARIABLE.findall(code) else ():
            yield call.end(1), call.end(1), f", {name}" if call[1] else name
    for word in _ONE_WORD.finditer(code):
        for pair in map(str.split, _OPPOSITES):
            if word[0] in pair:
                yield *word.span(), pair[word[0] == pair[0]]
    for slip, mended in _REWRITES:
        for found in slip.finditer(code):
            yield *found.span(), mended.format(*(line[slice(*found.span(n))] for n in range(slip.groups + 1)))
    for number in _SMALL_NUMBER.finditer(code):
        value = int(number[0])
        yield from ((*number.span(), str(other)) for other in (value + 1, value - 1, -value) if other != value)


def unused_variables(text: Text, function: Definition) -> list[str]:
    """Parameters, and names that a statement sets, which the function's code holds only once."""
    lines = [text.lines[i] for i in range(function.signature, function.lines.stop) if i not in text.comment_lines]
    code = "\n".join(lines)
    counts = Counter(_VARIABLE.findall(code) + re.findall(r"(?<![\w.])([a-z]\w*)\(", code))
    parameters = re.findall(r"[(,]\s*([a-z]\w*)(?=\s*[,:=)])", code.partition(")")[0] + ")")
    assigned = re.findall(r"(?m)^\s*(?:(?:var|let|const|for) )?([a-z]\w*) (?:=|in) ", code)
    return [name for name in (*parameters, *assigned) if counts[name] == 1 and name not in ("self", "cls")]
