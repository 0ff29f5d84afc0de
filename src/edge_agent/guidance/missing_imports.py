"""A small model uses a name and forgets to import it. In Python the runtime can tell where most names come from."""

from dataclasses import replace
from itertools import islice

from ..common.keys import MASK
from ..finding.imports import imports_in
from ..finding.passages import Text
from ..finding.roles import role_of
from ..finding.syntax import undefined_names
from ..protocols.base import ToolCall
from .line_edits import Edit, difference
from .state import RunState

_MOST_FILES = 300
# Not all of the standard library: an undefined `code` or `token` is more likely a variable that was made up.
_MODULES = {
    *("argparse", "collections", "csv", "datetime", "functools", "hashlib", "itertools", "json", "logging", "math"),
    *("os", "pathlib", "random", "re", "shutil", "subprocess", "sys", "tempfile", "time", "unittest", "warnings"),
}


def with_its_imports(run: RunState, call: ToolCall) -> ToolCall:
    """Still one call, so that the imports are not added where the change is refused."""
    args, path = call.args, call.args["path"]
    if call.fault or not path.endswith(".py"):
        return call
    before = "\n".join(text.lines) if (text := run.files.text(path)) else ""
    if "old" in args and before.count(args["old"]) == 1:
        after = before.replace(args["old"], args["new"])
    elif "content" in args and not run.files.exists(path):
        after = args["content"]
    else:
        return call
    lacking = sorted(undefined_names(path, after) - undefined_names(path, before))
    if not (imports := [line for name in lacking if (line := _import_of(run, name, path, after))]):
        return call
    lines = after.split("\n")
    lines = _among_the_imports(Text(path, lines), imports).applied_to(lines)
    completed = difference(text.lines, lines).as_arguments(text.lines) if text else {"content": "\n".join(lines)}
    is_quotable = MASK not in completed.get("old", "")  # a key between the two places is shown masked
    return replace(call, args=args | completed) if is_quotable else call


def _import_of(run: RunState, name: str, path: str, code: str) -> str | None:
    """What the project's other files import or define under that name, or a module of the standard library."""
    usual, homes = set[str](), []
    others = (other for other in run.findings.paths if other.endswith(".py") and other != path)
    holders = (other for other in islice(others, _MOST_FILES) if name.encode() in run.files.start(other))
    for text in filter(None, map(run.files.text, holders)):
        usual.update(it.line for it in imports_in("\n".join(text.lines)) if it.name == name and not it.is_relative)
        is_defined = any(d.name == name and not d.parent for d in text.outline.definitions)
        homes += [text.path] * (is_defined and role_of(text.path) == "source")
    if homes and role_of(path) != "tests":
        return None  # the two files may import each other
    if len(usual) == 1:
        return next(iter(usual))
    if len(homes) == 1:
        parts = homes[0].removeprefix("src/").removesuffix(".py").removesuffix("/__init__").split("/")
        return f"from {'.'.join(parts)} import {name}" if all(map(str.isidentifier, parts)) else None
    return f"import {name}" if name in _MODULES and f"{name}." in code and not usual else None


def _among_the_imports(text: Text, lines: list[str]) -> Edit:
    """After those that open the file, or else below the comment or docstring that opens it."""
    if opening := imports_in("\n".join(text.lines)):
        return Edit(range(opening[-1].stop, opening[-1].stop), lines)
    at = 0
    for comment in text.outline.comments:
        at = at if any(map(str.strip, text.lines[at : comment.start])) else comment.stop
    return Edit(range(at, at), [*[""] * bool(at), *lines, *[""] * bool(text.lines[at].strip())])
