"""`edge-agent eval`: how well a model does on checked tasks."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from ..app.settings import Settings
from ..errors import UsageError
from .main import FAILED, INTERRUPTED
from .options import agent_options
from .terminal import notify, printable

if TYPE_CHECKING:
    from ..evals import Result, Task
    from ..events import Event

Split = Literal["dev", "held-out", "all"]

_CHECK_SECONDS = 8  # the suites' checks are quick, unless a program loops
_ERRORS_IN_A_ROW = 3  # by then it is the server that is broken


@click.command("eval")
@click.option("--suite", metavar="basic|real|FILE.jsonl", help="Default: basic, or none with --tasks.")
@click.option("--split", type=click.Choice(["dev", "held-out", "all"]), help="The suite's part. Default: all.")
@click.option(
    "--tasks", "task_files", multiple=True, type=click.Path(exists=True, dir_okay=False), help="Your own tasks."
)
@click.option("--kind", "kinds", multiple=True, metavar="KIND", help="Only tasks of this kind.")
@click.option("--only", "ids", multiple=True, metavar="ID", help="Only this task.")
@click.option("--checks", is_flag=True, help="Hand each task's test command to the agent.")
@click.option("--traces", type=click.Path(file_okay=False, path_type=Path), help="Save traces, except held-out ones.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@agent_options
def evaluate(
    settings: Settings,
    suite: str | None,
    split: Split | None,
    task_files: tuple[str, ...],
    kinds: tuple[str, ...],
    ids: tuple[str, ...],
    checks: bool,
    traces: Path | None,
    as_json: bool,
) -> None:
    """Measure a model on file tasks that a program checks."""
    from ..app.assembly import build_agent, build_backend
    from ..evals import calls, commands, report
    from ..evals.tasks import FAILING_TEST

    def solve(task: "Task", root: Path, prompt: str) -> "Iterable[Event]":
        agent = build_agent(settings, backend, root)
        if task.tools:
            agent.tools = calls.stand_ins(task, root)
        handed = task.check and (checks or task.kind == FAILING_TEST)
        return agent.stream(prompt, check=task.check if handed else None, check_seconds=_CHECK_SECONDS)

    tasks = _choose(_load(suite, split, task_files), kinds, ids)
    _get_ready(tasks)
    os.environ["PATH"] = commands.search_path()  # the agent's checks find the same `python` as ours
    if traces:
        traces.mkdir(parents=True, exist_ok=True)
    with closing(build_backend(settings, notify=notify)) as backend:
        results, status = _run(tasks, solve, traces)
        if as_json:
            click.echo(report.as_json(results, model=backend.model, planned=len(tasks)))
        else:
            click.echo(printable(f"{backend.model}\n{report.as_table(report.summarise(results))}"))
    click.get_current_context().exit(status)


def _load(suite: str | None, split: Split | None, files: tuple[str, ...]) -> "list[Task]":
    from ..evals import load_suite, load_tasks
    from ..evals.loading import SUITES
    from ..evals.suites import load_lines

    tasks = [task for file in files for task in load_tasks(file)]
    if suite is None or suite in SUITES:
        return tasks + load_suite(split or "all", suite or "basic") if suite or split or not files else tasks
    if not suite.lower().endswith(".jsonl"):
        raise UsageError(f"Unknown suite {suite!r}. Choose {', '.join(SUITES)} or a .jsonl file; TOML goes to --tasks.")
    if split:
        raise UsageError("A suite file has no parts. Leave out --split.")
    return tasks + load_lines(Path(suite))


def _get_ready(tasks: "list[Task]") -> None:
    from ..evals.releases import is_cached, unpacked
    from ..evals.running import rehearse

    for task in tasks:
        if (release := task.project.release) and not is_cached(release):
            notify(f"Fetching {release.name}")
            unpacked(release)
        rehearse(task)


def _choose(tasks: "list[Task]", kinds: tuple[str, ...], ids: tuple[str, ...]) -> "list[Task]":
    known_ids, known_kinds = Counter(task.id for task in tasks), {task.kind for task in tasks}
    if repeated := [name for name, count in known_ids.items() if count > 1]:
        raise UsageError(f"Two tasks have the id {repeated[0]}. Rename one.")
    if unknown := set(kinds) - known_kinds:
        raise UsageError(f"No task is of the kind {min(unknown)}. Choose from: {', '.join(sorted(known_kinds))}.")
    if unknown := set(ids) - set(known_ids):
        raise UsageError(f"No task has the id {min(unknown)}. Choose from: {', '.join(known_ids)}.")
    chosen = [task for task in tasks if (not kinds or task.kind in kinds) and (not ids or task.id in ids)]
    if not chosen:
        raise UsageError("No task matches both --kind and --only. Leave one of them out.")
    return chosen


def _run(
    tasks: "list[Task]", solve: "Callable[[Task, Path, str], Iterable[Event]]", traces: Path | None
) -> "tuple[list[Result], int]":
    from ..evals import report, run_task

    results: list[Result] = []
    errors_in_a_row = 0
    try:
        for number, task in enumerate(tasks, 1):
            results.append(result := run_task(task, partial(solve, task)))
            notify(f"[{number}/{len(tasks)}] {report.as_line(result)}")
            if traces:
                report.save_trace(result, traces)
            errors_in_a_row = errors_in_a_row + 1 if result.error else 0
            if result.error:
                notify(f"Error: {result.error}")
            if errors_in_a_row == _ERRORS_IN_A_ROW:
                notify(f"Stopped after {_ERRORS_IN_A_ROW} errors in a row.")
                break
    except KeyboardInterrupt:
        notify(f"Interrupted after {len(results)} of {len(tasks)} tasks.")
        return results, INTERRUPTED
    return results, FAILED if any(result.error for result in results) else 0
