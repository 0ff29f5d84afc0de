"""Run one task in a scratch copy of its project, and judge it by the answer and the files alone."""

import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ..errors import EdgeAgentError, UsageError
from ..events import Error, Event, Final, Step
from . import answers, calls, commands, edits, workspace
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
    left_failing: bool = False  # files were changed, and the task's check fails

    @property
    def solved(self) -> bool:
        return not self.fault

    @property
    def wrong_success(self) -> bool:
        return not self.solved and any(isinstance(event, Final) and event.done for event in self.events)

    @property
    def error(self) -> str | None:
        return next((event.message for event in self.events if isinstance(event, Error)), None)


def rehearse(task: Task) -> None:
    """Fetch what the task needs, and refuse it if it could not be judged, before any model time is spent."""
    if lacking := commands.lacking(task):
        raise UsageError(f"Task {task.id} needs {' and '.join(lacking)}. Install that, or choose other tasks.")
    if task.project.release or task.setup or any(change.delete or change.same_as for change in task.change):
        with tempfile.TemporaryDirectory(prefix="edge-agent-eval-") as scratch:
            workspace.lay_out(task, Path(scratch))
            try:
                workspace.apply(task.change, Path(scratch))
            except (OSError, UsageError) as error:
                raise UsageError(f"task {task.id}: {error}") from None


def run_task(task: Task, solve: Solver) -> Result:
    with tempfile.TemporaryDirectory(prefix="edge-agent-eval-") as scratch:
        root = Path(scratch).resolve()
        workspace.lay_out(task, root)
        workspace.drop_caches(root)
        before = workspace.fingerprints(root)
        sources = [change.same_as or change.path for change in task.change]
        originals = {path: workspace.text_if_any(root / path) for path in sources}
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

        workspace.drop_caches(root)
        changed = {path for path, _ in before.items() ^ workspace.fingerprints(root).items()}
        stray = sorted(path for path in changed if not _may_change(task, path))
        final = next((event for event in reversed(events) if isinstance(event, Final)), None)
        if stray:
            fault = f"stray edit of {', '.join(stray)}"
        elif final is None:
            fault = "the run ended without an answer"
        elif task.tools:
            offered = {tool.name for tool in task.tools}
            made = [(e.action, e.input) for e in events if isinstance(e, Step) and e.action in offered]
            fault = calls.fault_in_calls(task.calls, made)
        elif task.is_question:
            fault = _fault_in_answer(task, final, root)
        else:
            fault = _fault_in_files(task, root, changed, originals)
        check_failure = commands.failure(task.check, root) if task.check and changed else ""
        if check_failure and not (fault or task.verify):
            fault = f"the check fails: {check_failure}"
        false_claim = (
            not (task.is_question or task.tools) and final is not None and final.done and changed == set(stray)
        )
        return Result(task, fault, stray, false_claim, seconds, events, left_failing=bool(check_failure))


def _may_change(task: Task, path: str) -> bool:
    named = [*(change.path for change in task.change), *task.may_change]
    return path in named or any(fnmatchcase(path, glob) for glob in task.may_change)


def _fault_in_answer(task: Task, final: Final, root: Path) -> str:
    if task.answer:
        return answers.fault_in_answer(task, final.answer)
    if task.mentions:
        return answers.fault_in_explanation(task, final.answer)
    # Giving up sounds like "not found" too, and so does the warning before an answer that nothing supports.
    said = final.answer.rpartition("The model said: ")[2] if final.unsupported else final.answer
    return "the run gave up" if final.exhausted else answers.fault_in_denial(task, said, root)


def _fault_in_files(task: Task, root: Path, changed: set[str], originals: dict[str, str | None]) -> str:
    if not changed:
        return f"{task.change[0].path} was not changed" if task.change else "no file was changed"
    if task.verify:
        failure = commands.script_failure(task.verify, root)
        return failure and f"verify fails: {failure}"
    for change in task.change:
        if change.path not in changed:
            return f"{change.path} was not changed"
        before, after = originals[change.same_as or change.path], workspace.text_if_any(root / change.path)
        if not edits.is_right(change, before, after):
            return f"{change.path} has the wrong content"
    return ""
