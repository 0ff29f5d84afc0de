"""Run one task in a scratch copy of its project, and judge it by the answer and the files alone."""

import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import EdgeAgentError, UsageError
from ..events import Error, Event, Final
from . import answers, edits, workspace
from .tasks import Task

Solver = Callable[[Path, str], Iterable[Event]]


@dataclass(frozen=True)
class Result:
    task: Task
    fault: str  # why it is not solved; empty if it is
    stray_edits: list[str]
    false_claim: bool
    seconds: float
    events: list[Event] = field(repr=False)

    @property
    def solved(self) -> bool:
        return not self.fault

    @property
    def error(self) -> str | None:
        return next((event.message for event in self.events if isinstance(event, Error)), None)


def run_task(task: Task, solve: Solver) -> Result:
    with tempfile.TemporaryDirectory(prefix="edge-agent-eval-") as scratch:
        root = Path(scratch).resolve()
        try:
            workspace.build(task.project, root)
        except OSError as error:
            raise UsageError(f"could not set up the project of task {task.id}: {error}") from None
        before = workspace.fingerprints(root)
        events: list[Event] = []
        started = time.perf_counter()
        try:
            for event in solve(root, task.prompt):
                events.append(event)
        except UsageError:  # a wrong setting is wrong for every task
            raise
        except EdgeAgentError as error:
            events.append(Error(message=str(error)))
        seconds = time.perf_counter() - started

        changed = {path for path, _ in before.items() ^ workspace.fingerprints(root).items()}
        wanted = {change.path for change in task.change}
        stray = sorted(changed - wanted)
        final = next((event for event in reversed(events) if isinstance(event, Final)), None)
        claimed = final is not None and not (final.exhausted or final.change_missing)
        fault = f"stray edit of {', '.join(stray)}" if stray else _fault(task, final, root, changed)
        return Result(task, fault, stray, bool(wanted) and claimed and not changed & wanted, seconds, events)


def _fault(task: Task, final: Final | None, root: Path, changed: set[str]) -> str:
    if final is None:
        return "the run ended without an answer"
    if task.answer:
        return answers.fault_in_answer(task, final.answer)
    if task.absent:  # giving up also sounds like "not found"
        return "the run gave up" if final.exhausted else answers.fault_in_denial(task, final.answer, root)
    for change in task.change:
        if change.path not in changed:
            return f"{change.path} was not changed"
        file, before = root / change.path, workspace.original_text(task.project, change.path)
        if not (file.is_file() and edits.is_right(change, before, workspace.read_text(file))):
            return f"{change.path} has the wrong content"
    return ""
