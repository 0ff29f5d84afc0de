"""A Python function that the task writes out and the project lacks.

Left free, a small model gives it another name, leaves out `self`, or rewrites a function that it was shown.
"""

import builtins
import re
from typing import NamedTuple

from ..finding.excerpts import Excerpt
from ..finding.passages import Text
from ..finding.ranking import Ranked
from ..finding.roles import role_of
from ..finding.words import NAME, words_in
from .guess import UNLIKELY
from .state import RunState

_TASK_CHARS = 2000
_RIVAL = 0.5  # how likely a file must be, beside the best
_CALL = re.compile(r"(?:\b(\w{1,60})\.)?\b(\w{1,60})\((?!s\))([^()]{0,200})")
_PARAMETERS = re.compile(r"(?:\*{0,2}[A-Za-z_]\w*(?:=\w+)?(?:, *|$))*")


class NewMethod(NamedTuple):
    name: str
    after: int  # a line of the class's last method


def new_method(task: str, text: Text) -> NewMethod | None:
    """What the task writes as `Class.name`, where the file has that class or instance but not that name."""
    for owner, name in re.findall(r"\b([A-Z]\w+)[.#](\w+)", task[:_TASK_CHARS]):
        made_from = re.findall(rf"(?m)^{owner} *= *(\w+)\(", "\n".join(text.lines))
        functions = (d for d in text.outline.definitions if d.is_function)
        methods = [d for d in functions if d.parent and d.parent.name in (owner, *made_from)]
        if methods and not any(re.search(rf"\b{name}\b *[(=:]", line) for line in text.lines):
            return NewMethod(name, methods[-1].signature)
    return None


def new_function(run: RunState, ranked: Ranked) -> str:
    """The name in the task's first call, if that reads as a signature, and as no call of something that exists."""
    call, guess = _CALL.search(run.aim[:_TASK_CHARS]), run.guess
    text = next((passage.text for _, passage in ranked if passage.role == "source"), None)
    if not (call and text and text.path.endswith(".py") and guess.may_be("add", share=UNLIKELY)):
        return ""
    receiver, name, parameters = call.groups()
    if not (name.islower() and _PARAMETERS.fullmatch(parameters)) or hasattr(builtins, name) or run.findings.raised_at:
        return ""
    code = "\n".join(line for index, line in enumerate(text.lines) if index not in text.comment_lines)
    is_known = re.search(rf"\b{receiver}\b" if receiver else rf"(?<![\w.]){name}\b", code)
    is_defined = any(passage.definition and passage.definition.name == name for _, passage in ranked)
    return "" if is_known or is_defined or run.guess.kind in ("move", "delete") else name


def starts_of_new_functions(run: RunState, shown: list[Excerpt]) -> list[tuple[str, str]]:
    """For each file that may get it, how its first line starts."""
    shown = [excerpt for excerpt in shown if excerpt.path.endswith(".py")]
    methods = [(e.path, f"def {method.name}(") for e in shown if (method := new_method(run.aim, e.text))]
    if methods or not (name := run.findings.new_function):
        return methods
    sources = [excerpt for excerpt in shown if role_of(excerpt.path) == "source"]
    odds = {e.path: sum(share for (path, _), share in run.findings.odds.items() if path == e.path) for e in sources}
    sources = [e for e in sources if odds[e.path] >= _RIVAL * max(odds.values())]  # or the model takes any
    return [(e.path, f"def {name}({'self' * _is_a_method(name, e, run.aim)}") for e in sources]


def as_a_property(aim: str, text: Text, new: list[str]) -> list[str]:
    """Asked for a property, a model often writes a plain method."""
    method = re.match(r"(\s*)def (\w+)\(self\)", new[0]) if new and text.path.endswith(".py") else None
    is_asked = method and re.search(rf"\b{method[2]}`? property\b|\bproperty `?{method[2]}\b", aim[:_TASK_CHARS])
    is_new = method and not any(d.name == method[2] for d in text.outline.definitions)
    return [f"{method[1]}@property", *new] if method and is_asked and is_new else new


def _is_a_method(name: str, excerpt: Excerpt, aim: str) -> bool:
    """As the task says, or else as the function is that matches the task best."""
    functions = filter(None, map(excerpt.text.function_at, [*excerpt.focus, *excerpt.indexes]))
    takes_self = ["self" in NAME.findall(" ".join(excerpt.text.lines[f.signature :][:2])) for f in functions]
    if f".{name}(" in aim or "method" in words_in(aim):
        return any(takes_self)
    return any(takes_self[:1]) and "function" not in words_in(aim)
