"""What a user gives with a task: piped text, a check, protected files, a mode, files to look at, earlier turns."""

import json
import os
import shlex
import subprocess
import sys

import pytest
from support import command_line
from support.command_line import COMMAND, DONE, EDIT, PATIENCE, Terminal, action, at, edge_agent, write_config
from support.standin import StandIn

from edge_agent.cli import piped
from edge_agent.cli.obvious_check import obvious_check
from edge_agent.guidance.job import MAX_MATERIAL_CHARS

CHANGE = "Change the port to 81 in app.py"
BEFORE, AFTER = b"PORT = 80\r\n", b"PORT = 81\r\n"
PASSES_AFTER = "grep -q 81 app.py"
FAILS_AFTER = "grep -q 80 app.py || { echo the port has moved; exit 1; }"
OFFER = "Check the change with `make test`?"


def guided(server):
    """As `at`, with the guidance that a local model gets."""
    return "--base-url", server.url, "--guidance", "full"


def task_sent(server, number=0):
    return server.completions[number]["messages"][-1]["content"]


def events(result, kind):
    return [event for event in map(json.loads, result.stdout.splitlines()) if event["type"] == kind]


@pytest.fixture
def app(workspace):
    return workspace / "app.py"


@pytest.fixture
def ran(workspace, tmp_path, monkeypatch):
    """The project has a `make test`, and this file exists once that has been run."""
    (workspace / "Makefile").write_text("test:\n")
    make = tmp_path / "bin" / "make"
    make.parent.mkdir()
    make.write_text('#!/bin/sh\ntouch "$0.$1"\n')
    make.chmod(0o755)
    monkeypatch.setenv("PATH", str(make.parent), prepend=os.pathsep)
    return make.with_name("make.test")


@pytest.mark.parametrize("flags", [at, guided])
def test_piped_text_reaches_the_prompt(flags):
    with StandIn("Final Answer: The disk is full.") as server:
        result = edge_agent("run", "What went wrong?", *flags(server), stdin="\ufeffcafé: the disk is full\r\n")
    assert (result.returncode, result.stdout) == (0, "The disk is full.\n")
    assert "café: the disk is full" in task_sent(server) and "\ufeff" not in task_sent(server)


def test_piped_text_that_outgrows_the_window_is_searched():
    lines = [f"request {n} was served" for n in range(5000)]
    lines[3000] = "the certificate expired on Tuesday"
    with StandIn("Final Answer: On Tuesday.") as server:
        task = "When did the certificate expire?"
        result = edge_agent("run", task, "--window", 4096, *guided(server), stdin="\n".join(lines))
    assert lines[3000] in task_sent(server) and lines[4000] not in task_sent(server)
    assert "Source: standard input:3001" in result.stderr and "saw only parts" in result.stderr


def test_a_silent_pipe_is_waited_for_and_the_user_is_told():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with StandIn(DONE) as server, subprocess.Popen([COMMAND, "run", "Why?", *at(server)], text=True, **pipes) as run:
        notice = run.stderr.readline()
        assert "Waiting for standard input" in notice and "</dev/null" in notice and not server.requests
        run.communicate("it came late", PATIENCE)
    assert run.returncode == 0 and "it came late" in task_sent(server)


def test_a_pipe_that_stays_silent_is_given_up(monkeypatch, capsys):
    monkeypatch.setattr(piped, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(piped, "_PATIENCE_SECONDS", 0)
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "w"):
        monkeypatch.setattr(sys, "stdin", stdin)
        assert piped.read_piped() == ""
    assert "the task runs without it" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cause"),
    [("PK\3\4\0\0", "binary or UTF-16"), ("x" * (MAX_MATERIAL_CHARS + 1), "over 8 MB")],
    ids=["binary", "oversized"],
)
def test_unusable_input_is_refused_before_the_model_is_reached(text, cause):
    with StandIn(DONE) as server:
        result = edge_agent("run", "What is this?", *at(server), stdin=text)
    assert (result.returncode, result.stdout, server.requests) == (2, "", []) and cause in result.stderr


def test_behind_a_pipe_consent_comes_from_the_terminal(app, monkeypatch):
    monkeypatch.setattr(command_line, "COMMAND", "/bin/sh")
    with StandIn(EDIT, EDIT, DONE) as server:
        line = "echo always | " + shlex.join([COMMAND, "run", CHANGE, *at(server)])
        with Terminal("-c", line) as terminal:
            terminal.expect("[a]lways:")
            assert app.read_bytes() == BEFORE
            terminal.type("a\r")
            assert terminal.status() == 0
    assert app.read_bytes() == AFTER and "always" in task_sent(server)


def test_a_change_that_passes_the_check_stays(app):
    with StandIn(EDIT, DONE) as server:
        result = edge_agent("run", CHANGE, "--yes", "--check", PASSES_AFTER, *at(server))
    assert (result.returncode, app.read_bytes()) == (0, AFTER)
    assert result.stderr.index(f"[check] {PASSES_AFTER}: fails") < result.stderr.index("[step 1]")
    assert "Changed: app.py\nChecked: yes, the check passes" in result.stderr


def test_a_change_without_a_check_is_called_unchecked():
    with StandIn(EDIT, DONE) as server:
        result = edge_agent("run", CHANGE, "--yes", *at(server))
    assert result.returncode == 0 and "Changed: app.py\nChecked: no" in result.stderr


def test_a_change_that_fails_the_check_is_taken_back(app):
    with StandIn(EDIT, DONE) as server:
        result = edge_agent("run", CHANGE, "--yes", "--check", FAILS_AFTER, "--json", *at(server))
    assert (result.returncode, app.read_bytes()) == (3, BEFORE) and "the port has moved" in task_sent(server, 1)
    assert [event["verdict"] for event in events(result, "check")] == ["passed", "failed"]
    [final] = events(result, "final")
    assert (final["check"], final["done"], final["changed"]) == ("failed", False, [])


def test_keep_leaves_a_failing_change_for_undo(app):
    with StandIn(EDIT, DONE) as server:
        result = edge_agent("run", CHANGE, "--yes", "--check", FAILS_AFTER, "--keep", *at(server))
    assert (result.returncode, app.read_bytes()) == (3, AFTER) and "edge-agent undo" in result.stderr
    assert (edge_agent("undo").stdout, app.read_bytes()) == ("Restored app.py\n", BEFORE)


def test_a_check_that_hangs_fails_at_its_time_limit(app):
    with StandIn(EDIT, DONE) as server:
        check = "--check", "grep -q 80 app.py || sleep 600", "--check-seconds", 1
        result = edge_agent("run", CHANGE, "--yes", *check, *at(server))
    assert (result.returncode, app.read_bytes()) == (3, BEFORE) and "1 second" in result.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--check", "no-such-test-runner"], "The check cannot be run"),
        (["--check", " "], "not a command"),
        (["--protect", "../elsewhere"], "Cannot protect"),
        (["--mode", "edit"], "'ask', 'change'"),
        (["--file", "ap.py"], "Did you mean 'app.py'"),
        (["--file", "."], "is a folder"),
        (["--file", ".env"], "--allow-secrets"),
    ],
)
def test_a_wrong_flag_costs_no_model_call(workspace, flags, cause):
    (workspace / ".env").write_text("PORT=80\n")
    with StandIn(EDIT, DONE) as server:
        result = edge_agent("run", CHANGE, "--yes", *flags, *at(server))
    assert (result.returncode, server.completions) == (2, []) and cause in result.stderr


def test_the_protect_flag_adds_to_the_config_file(workspace, app):
    write_config('protect = ["*.lock"]')
    writes = [action("write_file", path=path, content="x") for path in ("uv.lock", "notes.txt")]
    with StandIn(EDIT, *writes, DONE) as server:
        result = edge_agent("run", CHANGE, "--yes", "--protect", "app.py", *at(server))
    assert "protected by the user (app.py)" in task_sent(server, 1)
    assert "protected by the user (*.lock)" in task_sent(server, 2)
    assert sorted(os.listdir(workspace)) == ["app.py", "notes.txt"]
    assert (result.returncode, app.read_bytes()) == (3, BEFORE)


def test_mode_ask_offers_no_way_to_change_a_file(app):
    with StandIn(EDIT, DONE) as server:
        result = edge_agent("run", CHANGE, "--yes", "--mode", "ask", "--json", *at(server))
    assert "edit_file" not in events(result, "start")[0]["tools"] and events(result, "observation")[0]["error"]
    assert app.read_bytes() == BEFORE


def test_mode_change_makes_an_answer_without_a_change_not_done():
    with StandIn("Final Answer: 80") as server:
        guessed = edge_agent("run", "Which port does it use?", *at(server))
        told = edge_agent("run", "Which port does it use?", "--mode", "Change", *at(server))
    assert (guessed.returncode, told.returncode) == (0, 3) and "change was not made" in told.stderr


def test_a_named_file_is_shown_though_no_word_leads_to_it(workspace):
    (workspace / "zoo.txt").write_text("Three okapis arrived.\n")
    with StandIn("Final Answer: 80") as server:
        edge_agent("run", "Which port does app.py use?", *guided(server))
        edge_agent("run", "Which port does app.py use?", "--file", "zoo.txt", *guided(server))
    assert "okapis" not in task_sent(server, 0) and "Three okapis arrived." in task_sent(server, 1)


def test_an_answer_names_its_source_and_one_without_any_is_not_done():
    with StandIn("Final Answer: The port is 80.", "Final Answer: The port is 4711.") as server:
        read = edge_agent("run", "Which port does it use?", *guided(server))
        made_up = edge_agent("run", "Which port does it use?", *guided(server))
    assert (read.returncode, read.stdout) == (0, "The port is 80.\n") and "Source: app.py:1\n" in read.stderr
    assert made_up.returncode == 3 and made_up.stdout.startswith("Nothing that was read supports this answer.")


def test_the_chat_sets_shows_and_drops_a_check(app, ran):
    lines = ["/check", f"/check {FAILS_AFTER}", CHANGE, "/check off", CHANGE]
    with StandIn(EDIT, DONE, EDIT, DONE) as server:
        result = edge_agent("chat", "--agent", "--yes", "--max-steps", 1, *at(server), stdin="\n".join(lines))
    unchecked = "Changes are not checked. To check them: /check make test"
    told = [line for line in result.stdout.splitlines() if line.startswith("Changes are")]
    assert told == [unchecked, f"Changes are checked with: {FAILS_AFTER}", unchecked]
    assert result.stderr.index("Put back app.py.") < result.stderr.index("Changed: app.py\nChecked: no")
    assert app.read_bytes() == AFTER and not ran.exists()


def test_a_follow_up_is_shown_the_place_that_the_last_answer_came_from(workspace):
    (workspace / "mail.py").write_text("RETRIES = 3\n")
    (workspace / "web.py").write_text("WORKERS = 7\n")
    edit = action("edit_file", path="mail.py", old="3", new="5")
    with StandIn("Final Answer: 3 retries.", edit, DONE) as server:
        lines = "How many retries are there?\nMake it 5"
        result = edge_agent("chat", "--agent", "--yes", *guided(server), stdin=lines)
    earlier = "\n".join(message["content"] for message in server.completions[1]["messages"][:-1])
    assert "How many retries are there?" in earlier and "3 retries." in earlier
    assert "RETRIES = 3" in task_sent(server, 1) and "WORKERS" not in task_sent(server, 1)
    assert result.returncode == 0 and (workspace / "mail.py").read_text() == "RETRIES = 5\n"


@pytest.mark.parametrize(("answer", "checked"), [("y", True), ("", False)])
def test_a_terminal_offers_the_obvious_check_which_runs_only_if_accepted(ran, answer, checked):
    with StandIn(EDIT, DONE) as server, Terminal("run", CHANGE, *at(server)) as terminal:
        terminal.answer(OFFER, answer)
        terminal.answer("[a]lways:", "y")
        assert terminal.status() == 0
    assert ran.exists() == checked == ("Checked: yes" in terminal.text)


@pytest.mark.parametrize(
    ("arguments", "replies", "hint"),
    [([CHANGE, "--yes"], [EDIT, DONE], True), (["Which port does it use?"], [DONE], False)],
    ids=["yes", "question"],
)
def test_no_check_is_offered_with_yes_or_for_a_question(ran, arguments, replies, hint):
    with StandIn(*replies) as server, Terminal("run", *arguments, *at(server)) as terminal:
        assert terminal.status() == 0
    assert OFFER not in terminal.text and not ran.exists() and ('add --check "make test"' in terminal.text) == hint


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "all:\r\ntest: all\r\n", "go.mod": ""}, "make test"),
        ({"Makefile": "all:\n", "go.mod": ""}, "go test ./..."),
        ({"package.json": '{"scripts": {"test": "mocha"}}'}, "npm test"),
        ({"package.json": '{"scripts": {"test": "echo none && exit 1"}}'}, None),
        ({"Cargo.toml": ""}, "cargo test"),
        ({"test_app.py": ""}, "python -m pytest -q"),
        ({}, None),
    ],
)
def test_which_check_is_obvious(workspace, files, command):
    for name, text in files.items():
        (workspace / name).write_text(text)
    assert obvious_check(workspace) == command
