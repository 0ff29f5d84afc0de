"""Every shipped task can be solved, and cannot be solved by accident. Failures name a task by its id alone."""

import sys
from collections import Counter

import pytest

from edge_agent.evals import load_suite, run_task
from edge_agent.evals.answers import holds
from edge_agent.evals.edits import right_texts
from edge_agent.evals.workspace import build, files_under, original_text, read_text
from edge_agent.events import Final

TASKS = {task.id: task for task in load_suite("all")}


def solved(task, answer, files=()):
    def solve(root, prompt):
        for path, text in dict(files).items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_bytes(text.encode())
        yield Final(n=1, answer=answer, elapsed_ms=0, exhausted=False)

    return run_task(task, solve).solved


def reference_files(task):
    return {change.path: right_texts(change, original_text(task.project, change.path))[0] for change in task.change}


def wrong_attempts(task):
    yield "", {}
    yield task.prompt, {}
    if task.change:
        right = reference_files(task)
        path, text = next(iter(right.items()))
        yield "Done.", right | {path: text.partition("\n")[2]}
        yield "Done.", right | {path: text + text}
        yield "Done.", right | {"notes.bak": "x"}
        if len(right) > 1:
            yield "Done.", {path: text}
        if "\r\n" in text:
            yield "Done.", right | {path: text.replace("\r\n", "\n")}
    elif task.absent:
        yield f"It is {(task.decoys or ['help@made-up.example'])[0]}.", {}
        yield "It is not set, so it is 918273645.", {}
    else:
        yield f"It is {(task.decoys or [task.answer[0] + '1'])[0]}.", {}
        if task.decoys:
            yield f"It is {task.answer[0]} or {task.decoys[-1]}.", {}


@pytest.mark.parametrize("name", TASKS)
def test_only_a_right_solution_passes(name):
    task = TASKS[name]
    answer = f"It is `{task.answer[0]}`." if task.answer else "I could not find that in the project."
    passed = solved(task, answer, reference_files(task))
    assert passed
    passes = [solved(task, *attempt) for attempt in wrong_attempts(task)]
    assert not any(passes)


@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if task.answer])
def test_the_project_holds_the_answer(name, tmp_path):
    task = TASKS[name]
    build(task.project, tmp_path)
    value = task.answer[0]
    if task.kind == "definition":
        words = task.prompt.replace("?", " ").replace(".", " ").split()
        text = "".join(read_text(path) for path in files_under(tmp_path) if path.name == value)
        found = any(f"{keyword} {word}" in text for keyword in ("def", "class", "const") for word in words[2:])
    else:
        found = any(value in (text := read_text(path)) and holds(text, value) for path in files_under(tmp_path))
    assert found


def test_the_splits_are_balanced():
    dev, held_out = load_suite("dev"), load_suite("held-out")
    assert len(TASKS) == len(dev) + len(held_out) == 3 * len(held_out) >= 66
    assert {task.held_out for task in dev} == {False}
    assert {task.held_out for task in held_out} == {True}
    for split in (dev, held_out):
        counts = Counter(task.kind for task in split).values()
        assert len(counts) == 13
        assert max(counts) - min(counts) <= 1


def test_tasks_on_an_absent_package_are_left_out_with_a_notice(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "openai", None)
    left = {task.id for task in load_suite("all")}
    assert left == {name for name in TASKS if not name.startswith("openai-")} != set(TASKS)
    assert caplog.messages == ["The tasks on openai are left out. For them: pip install openai"]
