"""A session's mode, and asking the user before a change."""

import threading

from acp import schema

from ..tools import Approval
from .editor import Editor

_MODES = [
    schema.SessionMode(id="ask", name="Ask first", description="Show each change, to allow or refuse."),
    schema.SessionMode(id="yes", name="Don't ask", description="Make changes at once."),
    schema.SessionMode(id="read-only", name="Read-only", description="Change nothing."),
]
_FILES = "changes to files"


class Consent:
    """The mode is read at each change, so that choosing another holds for the run under way too."""

    def __init__(self, editor: Editor, *, yes: bool, read_only: bool) -> None:
        self._editor = editor
        self._always: set[str] = set()
        first = "read-only" if read_only else "yes" if yes else "ask"
        self.modes = schema.SessionModeState(current_mode_id=first, available_modes=_MODES[2 * read_only :])

    @property
    def is_read_only(self) -> bool:
        return self.modes.current_mode_id == "read-only"

    def choose(self, mode_id: str) -> None:
        self.modes.current_mode_id = mode_id
        self._always.clear()

    def decide(self, approval: Approval, call: schema.ToolCallUpdate, stopped: threading.Event) -> bool | str:
        scope = _FILES if approval.diff is not None else approval.tool
        allowed = self.modes.current_mode_id == "yes" or scope in self._always
        if not (allowed or self.is_read_only or stopped.is_set()):
            options = [
                schema.PermissionOption(option_id="once", kind="allow_once", name="Allow"),
                schema.PermissionOption(option_id="always", kind="allow_always", name=f"Always allow {scope}"),
                schema.PermissionOption(option_id="no", kind="reject_once", name="Refuse"),
            ]
            chosen = self._editor.ask(call, options, stopped)
            allowed = chosen in ("once", "always")
            if chosen == "always":
                self._always.add(scope)
        return "this session is now read-only." if self.is_read_only else allowed and not stopped.is_set()
