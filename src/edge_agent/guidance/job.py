"""A task, with all that the caller gives along with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import UsageError
from ..events import Event, Observation

MODES = ("auto", "ask", "change")
MAX_TASK_CHARS = 100_000
MAX_MATERIAL_CHARS = 8_000_000
CHECK_SECONDS = 60


@dataclass(frozen=True)
class Job:
    """The arguments of `ReActAgent.stream`."""

    task: str
    output: Any = None  # a type or JSON Schema for the answer
    context: str | None = None  # shown with the task, in place of the first look
    history: Sequence[tuple[str, str]] = ()  # earlier tasks and their answers
    done: Sequence[Observation] = ()  # the steps of this task to carry on from
    earlier: Sequence[Event] = ()  # the events of the turn before, whose passages a follow-up may mean
    material: str = ""  # such as a pipe's text: shown whole if it fits, else searched like a file
    mode: str = "auto"  # "ask" or "change" overrules the guess
    files: Sequence[str] = ()  # to look at
    check: str | None = None  # a shell command that a change must pass
    check_seconds: float = CHECK_SECONDS
    keep: bool = False  # leave the last try in place, though it fails the check

    def __post_init__(self) -> None:
        if not self.task.strip():
            raise UsageError("The task is empty. Say what you want to know or have changed.")
        if len(self.task) > MAX_TASK_CHARS:
            raise UsageError(f"The task is over {MAX_TASK_CHARS:,} characters. Put the material in a file and name it.")
        if len(self.material) > MAX_MATERIAL_CHARS:
            raise UsageError(f"The input is over {MAX_MATERIAL_CHARS:,} characters. Save it in a file and name that.")
        if self.mode not in MODES:
            raise UsageError(f"Unknown mode {self.mode!r}. Choose from: {', '.join(MODES)}.")
        if isinstance(self.files, str):
            raise UsageError(f"files takes a list of paths, such as [{self.files!r}].")
        if self.check is not None and (not self.check.strip() or "\0" in self.check):
            raise UsageError('The check is not a command. Give one such as "pytest -q", or leave it out.')
