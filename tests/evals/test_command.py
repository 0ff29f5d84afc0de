"""The command, with the real agent and a scripted brain."""

import json
import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from edge_agent.app import assembly
from edge_agent.backends.function import TextFunction
from edge_agent.cli.eval import evaluate
from edge_agent.errors import BackendError, UsageError
from edge_agent.events import Final

EDIT = 'Action: edit_file\nAction Input: {"path": "a.ini", "old": "80", "new": "90"}'
TASKS = """version = 1
files = {"a.ini" = "port = 80\\n"}
task = [
    {id = "ask", kind = "fact", prompt = "Which port is in a.ini?", answer = 80},
    {id = "set", prompt = "Change the port in a.ini to 90", change = {path = "a.ini", old = "80", new = "90"}},
]
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.defpath)
    (tmp_path / "tasks.toml").write_text(TASKS)

    def run(flags, *script):
        replies = iter(script)

        def complete(messages):
            reply = next(replies)
            if isinstance(reply, BaseException):
                raise reply
            return reply

        monkeypatch.setattr(assembly, "build_backend", lambda settings, notify: TextFunction(complete))
        return CliRunner().invoke(evaluate, [*flags.split(), "--guidance", "off"], catch_exceptions=False)

    return run


def test_json_and_traces(run, tmp_path):
    done = run("--tasks tasks.toml --json --traces out", "Hm.", "Final Answer: 80", EDIT, "Final Answer: Done.")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["solved"], report["tasks"], report["malformed_steps"]) == (0, 2, 2, 1)
    assert "[2/2] solved set" in done.stderr
    events = json.loads((tmp_path / "out" / "set.json").read_text())["events"]
    assert [event["type"] for event in events] == ["start", "step", "observation", "final"]


def test_table_of_one_kind(run):
    done = run("--tasks tasks.toml --kind fact", "Final Answer: 81")
    assert done.stdout.splitlines()[1].split() == ["Solved", "0/1", "0%"]
    assert "the answer lacks 80" in done.stderr


def test_an_interrupt_reports_what_is_done(run):
    done = run("--tasks tasks.toml --json", "Final Answer: 80", KeyboardInterrupt())
    report = json.loads(done.stdout)
    assert (done.exit_code, report["solved"], report["tasks"], report["planned"]) == (130, 1, 1, 2)


def test_a_dead_server_stops_it(run):
    done = run("--split dev --json", *[BackendError("The server is gone.")] * 3)
    assert (done.exit_code, json.loads(done.stdout)["errors"]) == (1, 3)
    assert "The server is gone." in done.stderr


@pytest.mark.parametrize(("flag", "for_the_bug"), [("", None), ("--checks", "python -m unittest")])
def test_which_checks_the_agent_gets(run, tmp_path, monkeypatch, flag, for_the_bug):
    handed = []

    class Agent:
        def stream(self, prompt, check, check_seconds):
            assert os.environ["PATH"].startswith(os.path.dirname(sys.executable))
            handed.append(check)
            yield Final(n=1, answer="Done.", elapsed_ms=0, exhausted=False)

    monkeypatch.setattr(assembly, "build_agent", lambda *_, **__: Agent())
    (tmp_path / "2.toml").write_bytes((Path(__file__).parent / "samples" / "version-2.toml").read_bytes())
    done = run(f"--tasks 2.toml {flag}")
    assert handed == [None, for_the_bug, "python -m unittest", None]
    assert done.stdout.splitlines()[2].split()[-2:] == ["4/4", "100%"]  # wrong, yet ended as a success


def test_the_real_suite_and_a_suite_file(run, tmp_path):
    done = run("--suite real --split dev --kind table --json", "Final Answer: ?", KeyboardInterrupt())
    assert [(row["kind"], row["held_out"]) for row in json.loads(done.stdout)["results"]] == [("table", False)]
    (tmp_path / "bugs.jsonl").write_text('{"id": "a", "files": {"a.py": ""}}')
    assert json.loads(run("--suite bugs.jsonl --json", KeyboardInterrupt()).stdout)["planned"] == 1


@pytest.mark.parametrize(
    "flags",
    [
        *("--kind nope", "--only nope", "--kind fact --only set", "--tasks tasks.toml"),
        *("--suite nope", "--suite nope.jsonl", "--suite nope.jsonl --split dev"),
    ],
)
def test_a_wrong_choice_is_refused(run, flags):
    with pytest.raises(UsageError):
        run(f"--tasks tasks.toml {flags}")
