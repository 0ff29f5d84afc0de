"""The one question that a model is asked about a call, and the check of its answer."""

import ast
import json
import re
import textwrap
import warnings
from dataclasses import dataclass
from pathlib import Path

from ..common.keys import redact
from .files import read_text
from .findings import Opinion, Site

MAX_CODE_CHARS = 600
_MAX_LINE_CHARS = 140
_MAX_CALL_LINES = 5
_ORIGINS: dict[str, Opinion] = {"outside": "exploitable", "fixed": "not_exploitable", "unknown": "inconclusive"}


@dataclass(frozen=True)
class Question:
    site: Site
    code: str
    inputs: tuple[str, ...]  # the names in the call's arguments
    constants: frozenset[str]  # those of them that the file sets once, to a literal

    @property
    def prompt(self) -> str:
        return (
            f"```python\n{self.code}\n```\n"
            f"Where does the data given to `{self.site.what.rpartition('.')[2]}` in the last statement come from? "
            '"outside": a request, an upload, a download or a user. "fixed": the program or its own settings. '
            '"unknown": the code does not show. Reply in JSON, with "name" (the variable) and "origin".'
        )

    @property
    def schema(self) -> dict[str, object]:
        properties = {"name": {"enum": list(self.inputs)}, "origin": {"enum": list(_ORIGINS)}}
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    def opinion(self, reply: str) -> tuple[Opinion, str]:
        """An answer counts only if it names an argument of the call, and for outside data one that can vary."""
        try:
            answer = json.loads(re.findall(r"\{[^{}]*\}", reply)[-1])
            name, opinion = answer["name"], _ORIGINS[answer["origin"]]
        except (ValueError, LookupError, TypeError):
            return "inconclusive", "it gave no answer in the required form"
        if name not in self.inputs:
            return "inconclusive", "it named no argument of the call"
        if opinion == "exploitable" and name in self.constants:
            return "inconclusive", f"it took the constant `{name}` for outside data"
        said = {"exploitable": "comes from outside", "not_exploitable": "is the program's own"}
        return opinion, f"`{name}` {said.get(opinion, 'is of unknown origin')}"


def question_about(site: Site, root: Path) -> Question | None:
    """None unless the site is a call, in a Python file, with a variable among its arguments."""
    try:
        text = read_text(root / site.place.file)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = list(ast.walk(ast.parse(text)))
    except (ValueError, SyntaxError, RecursionError):
        return None
    calls = [node for node in nodes if isinstance(node, ast.Call) and node.lineno == site.place.line]
    last = site.what.partition("(")[0].rpartition(".")[2]
    named = [
        call for call in calls if getattr(call.func, "attr", None) == last or getattr(call.func, "id", None) == last
    ]
    arguments = [argument for call in named or calls for argument in (*call.args, *call.keywords)]
    inputs = tuple(dict.fromkeys(name for argument in arguments for name in _names(argument)))
    if not inputs:
        return None
    end = min(max(call.end_lineno or 0 for call in calls), site.place.line + _MAX_CALL_LINES - 1)
    lines = text.split("\n")
    shown = [lines[number - 1][:_MAX_LINE_CHARS] for number in range(site.place.line, end + 1)]
    for number in _lines_behind(nodes, site.place.line, set(inputs)):
        if sum(map(len, shown)) < MAX_CODE_CHARS:
            shown.insert(0, lines[number - 1][:_MAX_LINE_CHARS])
    constants = frozenset(name for name in inputs if _is_constant(name, nodes))
    return Question(site, redact(textwrap.dedent("\n".join(shown))), inputs, constants)


def _names(node: ast.AST) -> list[str]:
    return [one.id for one in ast.walk(node) if isinstance(one, ast.Name)]


def _lines_behind(nodes: list[ast.AST], line: int, names: set[str]) -> list[int]:
    """From the call upwards: what sets its arguments in its function or the module, and the function's head."""
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    around = [node for node in functions if node.lineno <= line <= (node.end_lineno or 0)][-1:]
    found = {one.lineno for node in around for one in (node, *node.decorator_list)}
    setters = [
        node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.For | ast.With)
    ]
    for node in sorted(setters, key=lambda node: -node.lineno):
        if node.lineno < line and (not node.col_offset or not around or node.lineno > around[0].lineno):
            head = [one for one in ast.walk(node) if isinstance(one, ast.Name) and one.lineno == node.lineno]
            if any(one.id in names and isinstance(one.ctx, ast.Store) for one in head):
                found.add(node.lineno)
                names |= {one.id for one in head}
    return sorted(found - {line}, reverse=True)


def _is_constant(name: str, nodes: list[ast.AST]) -> bool:
    stores = [
        node for node in nodes if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)
    ]
    literal = any(
        isinstance(node, ast.Assign) and node.targets == stores and isinstance(node.value, ast.Constant)
        for node in nodes
    )
    return literal and not any(isinstance(node, ast.arg) and node.arg == name for node in nodes)
