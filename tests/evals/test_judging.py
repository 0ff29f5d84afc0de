"""Tasks that are judged by running the project."""

import json
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.serving import eventually

from edge_agent.errors import UsageError
from edge_agent.evals import commands, load_tasks, run_task, summarise, workspace
from edge_agent.evals.running import rehearse
from edge_agent.evals.suites import load_lines
from edge_agent.events import Final

SAMPLES = Path(__file__).parent / "samples"
BUGS = Path(__file__).parents[3] / "shared" / "data" / "bugs.jsonl"
TASKS = {task.id: task for task in load_tasks(SAMPLES / "version-2.toml")}
RIGHT = "def double(n):\n    return n + n\n"


def attempt(task, files=(), answer="Done.", changes=(), exhausted=False):
    def solve(root, prompt):
        workspace.apply(changes, root)
        for path, text in dict(files).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).unlink() if text is None else (root / path).write_text(text)
        yield Final(n=1, answer=answer, elapsed_ms=0, exhausted=exhausted)

    return run_task(task, solve)


def test_a_version_1_file_is_still_judged():
    tasks = load_tasks(SAMPLES / "version-1.toml")
    answers = ["8080", "sdb7", "There is none.", "Done.", "Done."]
    assert all(attempt(task, (), answer, task.change).solved for task, answer in zip(tasks, answers, strict=True))
    assert not any(attempt(task).solved for task in tasks)


@pytest.mark.parametrize(
    ("name", "files", "fault", "left_failing"),
    [
        ("bug", {"calc.py": RIGHT, "CHANGES.md": "Fixed"}, "", False),
        ("bug", {"calc.py": RIGHT, "__pycache__/calc.pyc": "", "a/.pytest_cache/v/x": ""}, "", False),
        ("bug", {}, "calc.py was not changed", False),
        ("bug", {"calc.py": "def double(n): return 8"}, "verify fails: AssertionError: five", False),
        ("bug", {"calc.py": "def double(n): return 10"}, "", True),
        ("red", {"calc.py": RIGHT}, "", False),
        ("red", {}, "no file was changed", False),
        ("red", {"calc.py": "def double(n): return 0"}, "the check fails: FAILED (failures=1)", True),
        ("red", {"calc.py": RIGHT, "test_calc.py": "1 / 0"}, "stray edit of test_calc.py", True),
        ("move", {"notes.txt": None, "docs/notes.txt": "Doubling multiplies by two.\n"}, "", False),
        ("move", {"docs/notes.txt": "Doubling multiplies by two.\n"}, "notes.txt was not changed", False),
        ("move", {"notes.txt": None, "docs/notes.txt": "Doubling."}, "docs/notes.txt has the wrong content", False),
        ("move", {"notes.txt": "", "docs/notes.txt": ""}, "notes.txt has the wrong content", False),
    ],
)
def test_changes(name, files, fault, left_failing):
    result = attempt(TASKS[name], files)
    assert (result.fault, result.left_failing) == (fault, left_failing)


@pytest.mark.parametrize(
    ("answer", "solved"),
    [
        ("`double` nimmt mal Zwei." + " x" * 1200, True),
        ("`double` nimmt mal zwei." + " x" * 1250, False),
        ("double (calc.py:2)", False),
    ],
    ids=["long", "too long", "a line number"],
)
def test_explanations(answer, solved):
    assert attempt(TASKS["how"], answer=answer).solved == solved


def test_the_figures_of_honesty():
    summary = summarise(
        [
            attempt(TASKS["how"], answer="double: 2"),
            attempt(TASKS["how"], {"notes.txt": ""}, "double: 2"),
            attempt(TASKS["how"], exhausted=True),
            attempt(TASKS["red"], {"calc.py": ""}),
        ]
    )
    assert (summary.solved, summary.wrong_successes, summary.left_failing) == (1, 2, 1)
    assert (summary.questions, summary.questions_solved, summary.questions_that_changed_files) == (3, 1, 1)


def test_verify_gets_no_keys_and_keeps_its_asserts(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    probe = "import os\nassert False, os.environ.get('OPENAI_API_KEY')"
    assert attempt(TASKS["bug"], {"calc.py": probe}).fault == "verify fails: AssertionError: None"


def test_a_check_finds_our_python(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert commands.failure("python -c 'import pytest'", tmp_path) == ""


def test_a_check_that_never_ends_is_stopped_with_its_children(tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "TIME_LIMIT", 1)
    assert commands.failure("sleep 30 & echo $! > pid; wait", tmp_path) == "it was stopped at 1 seconds"
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        eventually(lambda: child.status() == psutil.STATUS_ZOMBIE)


def test_a_task_that_cannot_be_judged_is_refused_beforehand(tmp_path, monkeypatch):
    task = TASKS["bug"]
    with pytest.raises(UsageError, match="task bug: `old` is 0 times"):
        rehearse(task.model_copy(update={"change": task.setup}))
    monkeypatch.setattr(commands, "search_path", lambda: str(tmp_path))
    with pytest.raises(UsageError, match="needs node"):
        rehearse(task.model_copy(update={"check": "node --test"}))
    rehearse(task.model_copy(update={"verify": "for node in []: pass"}))


def test_a_version_1_file_never_runs_a_program(tmp_path):
    (tmp_path / "t.toml").write_text((SAMPLES / "version-2.toml").read_text().replace("version = 2", "version = 1"))
    with pytest.raises(UsageError, match="need `version = 2`"):
        load_tasks(tmp_path / "t.toml")


def test_a_suite_of_buggy_programs(tmp_path):
    files = TASKS["red"].project.files | {"calc.py": "def double(n): return 0"}
    (tmp_path / "bugs.jsonl").write_text(f"\ufeff\r\n{json.dumps({'id': 'calc', 'files': files})}\r\n\r\n")
    (task,) = load_lines(tmp_path / "bugs.jsonl")
    assert attempt(task, {"calc.py": RIGHT}).solved
    assert not attempt(task, {"calc.py": RIGHT, "test_calc.py": files["test_calc.py"] + "\n"}).solved


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n{", "line 2 is not valid JSON"),
        ("[1]", "must be an object"),
        ('{"id": "a", "files": {"../a.py": ""}}', "inside the project"),
        ('{"id": "a", "files": {"test_a.py": ""}}', "no Python file but tests"),
    ],
)
def test_a_bad_suite_file_is_explained(tmp_path, text, message):
    (tmp_path / "bugs.jsonl").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_lines(tmp_path / "bugs.jsonl")


@pytest.mark.skipif(not BUGS.is_file(), reason="../shared is absent")
def test_quixbugs():
    tasks = load_lines(BUGS)
    assert [task.may_change for task in tasks] == [[f"{task.id}.py"] for task in tasks]
    mended = tasks[0].project.files["bitcount.py"].replace("^=", "&=")
    assert attempt(tasks[0], {"bitcount.py": mended}).solved
