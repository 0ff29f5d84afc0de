"""Steps as the editor's tool calls."""

import json
import os
import re
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from acp import schema

from ..common.keys import redact_data
from ..events import Check, Look, Observation, Step
from ..tools import Approval
from ..tools.spec import Effect, ToolSpec
from .diffs import shown_diff, text_content

_TITLE_CHARS = 100
_KINDS = {
    Effect.READS: "read",
    Effect.CHANGES_FILES: "edit",
    Effect.NETWORK: "fetch",
    Effect.RUNS_CODE: "execute",
}


class Calls:
    """`root` is the folder as the editor names it, which may be through a link."""

    def __init__(self, root: Path, specs: Iterable[ToolSpec]) -> None:
        self._root = root
        self._kinds = {spec.name: _KINDS.get(spec.effects, "other") for spec in specs}
        self._open: dict[str, Any] = {}  # the call that waits for its observation

    def start(self, step: Step) -> schema.ToolCallStart:
        self._open = self._described(step.action, step.input)
        return schema.ToolCallStart(session_update="tool_call", status="in_progress", **self._open)

    def proposal(self, approval: Approval) -> schema.ToolCallUpdate:
        call = self._open or self._described(approval.tool, redact_data(approval.args))
        if approval.diff is None:
            arguments = json.dumps(redact_data(approval.args), ensure_ascii=False, indent=2)
            return schema.ToolCallUpdate(**call, content=[text_content(fenced(arguments))])
        return schema.ToolCallUpdate(**call | self._with_diff(approval.diff))

    def end(self, seen: Observation) -> schema.ToolCallProgress:
        shown = self._with_diff("\n".join(change.diff for change in seen.changes)) if seen.changes else {"content": []}
        shown["content"].append(text_content(fenced(seen.text)))
        return self._closed("failed" if seen.error else "completed", **shown)

    def abandoned(self) -> list[schema.ToolCallProgress]:
        """Closes a call that the run was stopped before."""
        return [self._closed("failed")] if self._open else []

    def whole(self, event: Look | Check) -> schema.ToolCallStart:
        """A step that the runtime took by itself, which is over when we hear of it."""
        if isinstance(event, Check):
            call = self._described("check", {"command": event.command})
            call.update(title=f"Check: {event.command} ({event.verdict.replace('_', ' ')})", kind="execute")
        else:
            call = self._described(event.action, event.input)
        failed = isinstance(event, Check) and event.verdict == "failed"
        return schema.ToolCallStart(
            session_update="tool_call",
            status="failed" if failed else "completed",
            content=[text_content(fenced(event.text))] if event.text else [],
            **call,
        )

    def _closed(self, status: Any, **shown: Any) -> schema.ToolCallProgress:
        call, self._open = self._open, {}
        return schema.ToolCallProgress(
            session_update="tool_call_update", tool_call_id=call["tool_call_id"], status=status, **shown
        )

    def _with_diff(self, diff: str) -> dict[str, Any]:
        return dict(zip(("content", "locations"), shown_diff(diff, self._root), strict=True))

    def _described(self, action: str, arguments: dict[str, Any]) -> dict[str, Any]:
        subject = next((value for value in arguments.values() if isinstance(value, str)), "")
        return {
            "tool_call_id": uuid.uuid4().hex,
            "title": " ".join(f"{action} {subject}".split())[:_TITLE_CHARS],
            "kind": self._kinds.get(action, "other"),
            "raw_input": arguments,
            "locations": self._locations(arguments.get("path"), arguments.get("start")),
        }

    def _locations(self, path: Any, line: Any) -> list[schema.ToolCallLocation]:
        """An editor may open what is named here, so only the project's own files are."""
        if not (isinstance(path, str) and os.path.isfile(file := self._root / path)):
            return []
        inside = file.resolve().is_relative_to(self._root.resolve())
        number = line if isinstance(line, int) and 0 < line < 2**32 else None
        return [schema.ToolCallLocation(path=str(file), line=number)] * inside


def fenced(text: str) -> str:
    """An editor draws Markdown, in which this stays the text that it is."""
    return f"{_ticks(text, 3)}\n{text}\n{_ticks(text, 3)}"


def code(text: str) -> str:
    """The same, inside a line."""
    space = " " * ("`" in text)
    return space.join((_ticks(text, 1), text.replace("\n", " "), _ticks(text, 1)))


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
