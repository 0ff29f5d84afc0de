"""Which files and lines a change is meant for, as far as the task's wording and the first look tell."""

import ast
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..errors import ToolError
from ..protocols.base import ToolCall
from ..tools.workspace import Workspace
from .first_look import Findings, Passage
from .intent import Intent
from .wording import paths_in

Steps = Sequence[tuple[ToolCall, str]]

_BEYOND_NAMED = re.compile(
    r"\b(?:everywhere|wherever|used|uses|usages?|callers?|call sites?|references?|imports?|across|throughout|all)\b",
    re.I,
)
_TYPED = (".py", ".ts", ".tsx", ".rs", ".kt", ".swift")  # languages with `name: type = value`
_MAX_CONTEXT_LINES = 12
_CLEAR_LEAD = 1.1


class Targets:
    def __init__(self, workspace: Workspace, task: str, intent: Intent, findings: Findings) -> None:
        self._findings, self._several = findings, intent.several
        self._at_top = intent.at_top
        self.mentioned = paths_in(task[:4000])
        self.existing = [path for path in findings.named if path not in findings.sources]
        # Elsewhere a free path may be a value, as in "set the log to out.log". Of several, the first is the file.
        may_create = intent.flavour == "create" or intent.several
        free = [path for path in self.mentioned if may_create and is_free(workspace, path)]
        self.new = free if intent.several or re.search(r"\bfiles\b", task) else free[:1]
        if folder := _folder_named(task, workspace):
            self.new = [path if "/" in path else f"{folder}/{path}" for path in self.new]
        if intent.flavour == "create" and self.new and not intent.several:
            self.existing = []
        elif not self.existing:
            self.existing = [passage.path for passage in findings.passages if passage.path not in findings.sources]
        if findings.rename:
            named = [path for path in findings.named if path in findings.rename.holders]
            beyond = not named or _BEYOND_NAMED.search(task)
            self.existing = list(dict.fromkeys([*named, *(findings.rename.holders if beyond else ())]))

    def rest_of_rename(self, steps: Steps) -> dict[str, Any] | None:
        """The model's rename, for the next file that has the old name."""
        old = self._findings.rename.old if self._findings.rename else None
        edits = [(call, result) for call, result in steps if call.name == "edit_file" and call.args.get("old") == old]
        if not old or not edits or edits[0][1].startswith("ERROR"):
            return None
        left = [path for path in self.existing if path not in (call.args.get("path") for call, _ in edits)]
        return {**edits[0][0].args, "path": left[0], "all": True} if left else None

    def left_to_change(self, steps: Steps) -> list[str]:
        """After a first change: the named files that it did not touch, or all targets where there is more to do."""
        if self._several and not steps[-1][1].startswith("ERROR"):
            return [*self.existing, *self.new]
        named = [path for path in self.existing if path in self._findings.named and not self._findings.rename]
        return [path for path in (*named, *self.new) if path not in (call.args.get("path") for call, _ in steps)]

    def after_reading(self, steps: Steps, changed: bool) -> list[str]:
        """The files that may be edited once the model has looked around: also those that it has seen itself."""
        read = [
            str(call.args.get("path"))
            for call, result in steps
            if call.name == "read_file" and "ERROR" not in result[:5]
        ]
        hits = [
            path for call, result in steps if call.name == "grep" for path in re.findall(r"(?m)^(.+?):\d+: ", result)
        ]
        paths = dict.fromkeys([*self.existing, *self.new, *read, *hits])
        return [path for path in paths if changed or path not in self._findings.sources]

    def mended(self, call: ToolCall) -> ToolCall:
        """A write without the slips whose remedy is beyond doubt."""
        content = call.args.get("content")
        if call.name == "write_file" and call.args.get("path") in self.new and isinstance(content, str):
            content = re.sub(r"\A (?=\S)", "", content)  # most tokens start with a space
            content = _as_json(content) if call.args["path"].endswith(".json") else content
            return replace(call, args={**call.args, "content": content})
        old, new = call.args.get("old"), call.args.get("new")
        passage = next((p for p in self._findings.passages if p.path == call.args.get("path")), None)
        if call.name != "edit_file" or not (passage and isinstance(old, str) and isinstance(new, str)) or not old:
            return call
        if (
            passage.document.is_kind((".json",))
            and old.endswith(",")
            and re.search(r'[\w"\]}]$', new)
            and new != old[:-1]
        ):
            new += ","
        if passage.document.is_kind(_TYPED):
            new = _with_its_type(old, new)
        if self._at_top and old == passage.document.lines[0] and old not in new:
            new = f"{new.rstrip()}\n{old}"  # an addition must not cost the line that it goes above
        before, after = ("", "") if call.args.get("all") else _unique_context(passage, old)
        return replace(call, args={**call.args, "old": before + old + after, "new": before + new + after})


def _unique_context(passage: Passage, old: str) -> tuple[str, str]:
    """For text that matches several places, what pins it to the one line that the task clearly points at."""
    text, lines = passage.document.text, passage.document.lines
    scored = sorted((passage.scores.get(index, 0), index) for index in passage.indexes if old in lines[index])
    if text.count(old) < 2 or not scored or (len(scored) > 1 and scored[-1][0] <= _CLEAR_LEAD * scored[-2][0]):
        return "", ""
    index = scored[-1][1]
    start, _, after = lines[index].partition(old)
    for first in range(index, max(index - _MAX_CONTEXT_LINES, -1), -1) if old not in after else ():
        before = "\n".join([*lines[first:index], start])
        if text.count(before + old + after) == 1:
            return before, after
    return "", ""


def _with_its_type(old: str, new: str) -> str:
    """Models set `limit: int = 30` to `limit: 10`, which parses and assigns nothing, or to `limit = 10`."""
    typed = re.fullmatch(r"([\w. \t]+): ([^=\n]+) = (.+)", old)
    if not typed or not new.startswith(typed[1]):
        return new
    value = re.fullmatch(r"""(?:: | = )((?:[-\d"']|(?:[Tt]rue|[Ff]alse)\b)[^=\n]*)""", new[len(typed[1]) :])
    return f"{typed[1]}: {typed[2]} = {value[1]}" if value and value[1] != typed[3] else new


def _folder_named(task: str, workspace: Workspace) -> str | None:
    """The folder of "a file notes.txt in docs"."""
    for match in re.finditer(r"\b(?:in|into|under|inside) (?:the )?([\w/-]+)(?![\w/-]|\.\w)", task[:4000]):
        with suppress(ToolError):
            folder = workspace.resolve(match[1])
            if folder != workspace.root and (folder.is_dir() or match[1].endswith("/")):
                return workspace.relative(folder)
    return None


def _as_json(content: str) -> str:
    """Models write a JSON file with Python's quotes."""
    if re.match(r"\s*[{\[]\s*'", content):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.dumps(ast.literal_eval(content.strip()), ensure_ascii=False) + "\n"
    return content


def is_free(workspace: Workspace, path: str) -> bool:
    with suppress(ToolError):
        return not os.path.lexists(workspace.writable(path))
    return False
