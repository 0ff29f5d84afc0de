"""Which files and lines a change is meant for, as far as the task's wording and the first look tell."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..errors import ToolError
from ..protocol import ToolCall
from ..tools.workspace import Workspace
from .first_look import Findings
from .intent import Intent

Steps = Sequence[tuple[ToolCall, str]]

_PATH = re.compile(
    r"(?<![\w@/.:-])(?:[\w.-]+/)*(?:[\w-][\w.-]*\.[A-Za-z]\w{0,7}|\.[A-Za-z][\w.-]*\w|[A-Z][a-z]+file)(?![\w/@(-])"
)
_CALLED = re.compile(r"""\bfile (?:called |named )?["'`]([^"'`\n]{1,200})["'`]|\bfile (?:called|named) ([\w./-]*\w)""")
_BEYOND_NAMED = re.compile(
    r"\b(?:everywhere|wherever|used|uses|usages?|callers?|call sites?|references?|imports?|across|throughout|all)\b",
    re.I,
)
_MAX_CONTEXT_LINES = 12
_CLEAR_LEAD = 1.1


class Targets:
    def __init__(self, workspace: Workspace, task: str, intent: Intent, findings: Findings) -> None:
        self._findings = findings
        called = [quoted or bare for quoted, bare in _CALLED.findall(task)]
        self.mentioned = list(dict.fromkeys([*called, *_PATH.findall(task)]))
        self.existing = [path for path in findings.named if path not in findings.sources]
        may_create = intent.flavour == "create" or not self.existing
        self.new = [path for path in called or self.mentioned if may_create and _is_free(workspace, path)]
        if intent.flavour == "create" and self.new:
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

    def pinned_down(self, call: ToolCall) -> ToolCall:
        """An edit that matches several places, widened to the one line that the task clearly points at."""
        old, new = call.args.get("old"), call.args.get("new")
        passage = next((p for p in self._findings.passages if p.path == call.args.get("path")), None)
        if (
            call.name != "edit_file"
            or call.args.get("all")
            or not (passage and isinstance(old, str) and isinstance(new, str))
        ):
            return call
        text, lines = passage.document.text, passage.document.lines
        scored = sorted((passage.scores.get(i, 0), i) for i in passage.indexes if old and old in lines[i])
        if text.count(old) < 2 or not scored or (len(scored) > 1 and scored[-1][0] <= _CLEAR_LEAD * scored[-2][0]):
            return call
        index = scored[-1][1]
        if lines[index].count(old) > 1:
            return call
        start, _, end = lines[index].partition(old)
        for first in range(index, max(index - _MAX_CONTEXT_LINES, -1), -1):
            before = "\n".join([*lines[first:index], start])
            if text.count(before + old + end) == 1:
                return replace(call, args={**call.args, "old": before + old + end, "new": before + new + end})
        return call


def _is_free(workspace: Workspace, path: str) -> bool:
    with suppress(ToolError):
        return not os.path.lexists(workspace.writable(path))
    return False
