"""Running a model's call under the guards, and keeping count of what really changed."""

import re

from ..errors import ToolError
from ..events import Change
from ..protocols.base import ToolCall
from ..tools import Tools
from ..tools.writing import Write, WriteWatcher, watching
from .edit_guards import EditGuards
from .intent import Intent, claims_a_change
from .repeats import Repeats
from .switches import FILE_WRITERS, Guidance


class Hands(WriteWatcher):
    def __init__(self, tools: Tools, task: str, intent: Intent, switches: Guidance) -> None:
        self._tools, self._intent, self._on = tools, intent, switches
        self.guards = EditGuards(tools._workspace, task)
        self.repeats = Repeats()
        self.steps: list[tuple[ToolCall, str]] = []
        self._changes: list[Change] = []
        self._call = ToolCall("", {})

    @property
    def changed(self) -> list[str]:
        return list(dict.fromkeys(change.path for change in self._changes))

    @property
    def can_write(self) -> bool:
        return any(spec.name in FILE_WRITERS for spec in self._tools.specs)

    def change_is_missing(self, answer: str) -> bool:
        """Where the task is unclear, a change is owed once the model has tried or claimed one.

        False also where one of the user's own tools may have made the change, which we cannot see.
        """
        others = {spec.name for spec in self._tools.specs if not spec.read_only and spec.name not in FILE_WRITERS}
        worked = [call.name for call, result in self.steps if not result.startswith("ERROR")]
        tried = any(call.name in FILE_WRITERS for call, _ in self.steps)
        wanted = self._intent.kind == "change" or (
            self._intent.kind == "unclear" and (tried or claims_a_change(answer))
        )
        return wanted and not self._changes and not {*others, "write_file"}.intersection(worked)

    def act(self, call: ToolCall) -> tuple[str, list[Change]]:
        self._call, known = call, len(self._changes)
        if call.fault:
            result = f"ERROR: {call.fault}"
        else:
            with watching(self):
                result = self._tools.dispatch(call.name, call.args)
        changes = self._changes[known:]
        numbers = re.findall(r"^(\d+): ", result, re.MULTILINE) if call.name == "read_file" else ()
        if numbers and self._on.edit_guards and "[line cut, " not in result:
            self.guards.saw(str(call.args.get("path")), int(numbers[0]), int(numbers[-1]))
        self._note(call, result, changes)
        return result, changes

    def recall(self, call: ToolCall, result: str, changes: list[Change]) -> None:
        """Takes in a step from before the run was interrupted."""
        self._changes += changes
        self._note(call, result, changes)
        self.repeats.count = 0

    def check(self, write: Write) -> None:
        if self._call.name in FILE_WRITERS:
            if self._on.focus and self._intent.kind == "question":
                raise ToolError("the task is a question, so no file may be changed. Answer it.")
            if self._on.repeats and self.repeats.already_written(self._call):
                raise ToolError("that change was already made, and was not made again.")
            if self._on.edit_guards:
                self.guards.check(self._call, write)

    def after(self, write: Write) -> None:
        self._changes.append(write.change)
        self.guards.wrote(write)

    def _note(self, call: ToolCall, result: str, changes: list[Change]) -> None:
        self.steps.append((call, result))
        self.repeats.note(call, result, changed=bool(changes))
