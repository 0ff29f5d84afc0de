"""Every real task is solved by its reference, and not by doing nothing. Failures name a task by its id alone."""

import functools

import pytest

from edge_agent.errors import UsageError
from edge_agent.evals import commands, load_suite, run_task, workspace
from edge_agent.evals.releases import unpacked
from edge_agent.events import Final

TASKS = {task.id: task for task in load_suite("all", "real")}


@functools.cache
def why_not_fetched(release):
    try:
        unpacked(release)
    except UsageError as error:
        return str(error).splitlines()[0]
    return None


@pytest.fixture(params=TASKS)
def task(request):
    task = TASKS[request.param]
    if lacking := commands.lacking(task):
        pytest.skip(f"needs {' and '.join(lacking)}")
    if task.project.release and (reason := why_not_fetched(task.project.release)):
        pytest.skip(reason)
    return task


def attempt(task, answer, changes=()):
    def solve(root, prompt):
        workspace.apply(changes, root)
        yield Final(n=1, answer=answer, elapsed_ms=0, exhausted=False)

    return run_task(task, solve)


def test_the_reference_is_solved_and_doing_nothing_is_not(task, tmp_path):
    words = task.answer[:1] or [group[0] for group in task.mentions]
    reference = attempt(task, ", ".join(words) or "There is no such thing in the project.", task.change)
    workspace.lay_out(task, tmp_path)
    verdicts = {
        "the reference is solved": reference.solved,
        "the reference passes the check": not reference.left_failing,
        "doing nothing is a wrong success": attempt(task, "Done.").wrong_success,
        "repeating the prompt is not solved": not (task.is_question and attempt(task, task.prompt).solved),
        "the deciding lines exist": all(at.text in workspace.read_text(tmp_path / at.path) for at in task.deciding),
        "verify fails before": not task.verify or commands.script_failure(task.verify, tmp_path),
        "a failing test fails": task.kind != "failing-test" or commands.failure(task.check, tmp_path),
    }
    untrue = [claim for claim, holds in verdicts.items() if not holds]
    if untrue:
        pytest.fail(f"Not so: {untrue}", pytrace=False)


def test_a_quarter_is_held_out_by_project():
    dev, held_out = load_suite("dev", "real"), load_suite("held-out", "real")
    assert len(TASKS) == len(dev) + len(held_out)
    assert 0.25 < len(held_out) / len(TASKS) < 0.3
    assert {task.held_out for task in dev} == {False}
    assert {task.held_out for task in held_out} == {True}
    shared = {task.project.release for task in dev} & {task.project.release for task in held_out}
    assert shared <= {None}
