"""A docstring for a function that the task names. Left free, a model copies the function out below a comment."""

import re

from ..finding.excerpts import Excerpt
from ..finding.words import NAME
from .forms import BETWEEN, EDIT, INSERT, OPEN
from .repairs import first_of_body
from .state import RunState

_DOCSTRING = re.compile(r"(?i)doc ?string|doc comment|jsdoc")
_WITH_JSDOC = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".java")


def start_of_docstring(run: RunState, shown: list[Excerpt]) -> tuple[str, str] | None:
    """The form, and the block up to the docstring's opening mark, if just one named function lacks one."""
    wants_more = run.guess.likeliest in ("remove", "extend", "create") or run.findings.new_function
    if run.replies or run.tries or wants_more or not _DOCSTRING.search(run.aim):
        return None
    named, starts = set(NAME.findall(run.aim)), []
    for excerpt in shown:
        text = excerpt.text
        for function in (d for d in text.outline.definitions if d.is_function and d.name in named):
            body = first_of_body(text, function)
            if text.path.endswith(".py") and body - 1 in excerpt.indexes and body in function.lines:
                start = f'{text.path}{OPEN}{text.lines[body - 1]}{BETWEEN[INSERT]}"""'
                starts.append(None if body in text.comment_lines else (INSERT, start))
            elif text.path.endswith(_WITH_JSDOC) and function.signature in excerpt.indexes:
                start = f"{text.path}{OPEN}{text.lines[function.signature]}{BETWEEN[EDIT]}/**"
                starts.append(None if function.lines.start - 1 in text.comment_lines else (EDIT, start))
    return starts[0] if len(starts) == 1 else None
