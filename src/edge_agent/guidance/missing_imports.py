"""A small model uses a name and forgets to import it. In Python the runtime can tell where most names come from."""

import re
import sys
from collections import Counter
from dataclasses import replace
from itertools import islice

from ..finding.imports import imports_in
from ..finding.passages import Text
from ..finding.roles import role_of
from ..finding.syntax import undefined_names
from ..protocols.base import ToolCall
from .hook import Hook
from .line_edits import Edit
from .redraft import is_usable

_MOST_FILES = 300


class MissingImports(Hook):
    def spell_out(self, call: ToolCall) -> list[ToolCall] | None:
        """The write, and the imports that it needs."""
        run, args = self.run, call.args
        path, spec = str(args.get("path")), run.spec(call)
        if call.fault or not (spec and spec.built_in and path.endswith(".py") and run.brain.local and is_usable(run)):
            return None
        before = "\n".join(text.lines) if (text := run.files.text(path)) else ""
        if call.name == "edit_file" and before.count(str(args.get("old"))) == 1:
            after = before.replace(str(args["old"]), str(args.get("new")))
        elif call.name == "write_file" and isinstance(args.get("content"), str) and (args.get("append") or not text):
            after = f"{before}\n{args['content']}" if text else args["content"]
        else:
            return None
        lacking = sorted(undefined_names(path, after) - undefined_names(path, before))
        if not (lines := [line for name in lacking if (line := self._import_of(name, path, after))]):
            return None
        whole = Text(path, after.split("\n"))
        edit = _among_the_imports(whole, lines)
        if not text:
            return [replace(call, args=args | {"content": "\n".join(edit.applied_to(whole.lines))})]
        return [call, ToolCall("edit_file", {"path": path, **edit.as_arguments(whole.lines)})]

    def _import_of(self, name: str, path: str, code: str) -> str | None:
        """A module of the standard library, or what the project's other files import or define under that name."""
        if name in sys.stdlib_module_names and re.search(rf"(?<![\w.]){name}\.\w", code):
            return f"import {name}"
        run, usual, homes = self.run, Counter[str](), []
        others = (other for other in run.findings.paths if other.endswith(".py") and other != path)
        holders = (other for other in islice(others, _MOST_FILES) if name.encode() in run.files.start(other))
        for text in filter(None, map(run.files.text, holders)):
            usual.update(it.line for it in imports_in("\n".join(text.lines)) if it.name == name and not it.is_relative)
            is_defined = any(d.name == name and not d.parent for d in text.outline.definitions)
            homes += [text.path] * (is_defined and role_of(text.path) == "source")
        if homes and role_of(path) != "tests":
            return None  # the two files may import each other
        if len(usual) == 1 or len(homes) != 1:
            return next(iter(usual)) if len(usual) == 1 else None
        parts = homes[0].removeprefix("src/").removesuffix(".py").removesuffix("/__init__").split("/")
        return f"from {'.'.join(parts)} import {name}" if all(map(str.isidentifier, parts)) else None


def _among_the_imports(text: Text, lines: list[str]) -> Edit:
    """After those that open the file, or else above its first code and the comment on that."""
    if opening := imports_in("\n".join(text.lines)):
        return Edit(range(opening[-1].stop, opening[-1].stop), lines)
    at = next((comment.stop for comment in text.outline.comments if not comment.start), 0)
    return Edit(range(at, at), [*[""] * bool(at), *lines, *[""] * bool(text.lines[at].strip())])
