"""The command, with the real agent and a scripted brain."""

import json

import pytest
from click.testing import CliRunner

from edge_agent.app import assembly
from edge_agent.backends.function import TextFunction
from edge_agent.cli.eval import evaluate
from edge_agent.errors import BackendError, UsageError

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


@pytest.mark.parametrize("flags", ["--kind nope", "--only nope", "--kind fact --only set", "--tasks tasks.toml"])
def test_a_wrong_choice_is_refused(run, flags):
    with pytest.raises(UsageError):
        run(f"--tasks tasks.toml {flags}")
