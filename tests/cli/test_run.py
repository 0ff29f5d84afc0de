import json
import re
import subprocess
import sys

import pytest
from support.command_line import DONE, EDIT, Terminal, action, at, edge_agent, write_config
from support.standin import HANG, Raw, StandIn, chunk, error, sse

READ = action("read_file", path="app.py")
CHANGE = "Change the port to 81 in app.py"


def test_the_answer_is_alone_on_standard_output_and_the_trace_is_short(workspace):
    (workspace / "app.py").write_text("line \x1b[2J\n" * 50)
    with StandIn(READ, "Final Answer: It is \x1b]0;x\x07 80.") as server:
        result = edge_agent("run", "Which port?", *at(server))
    assert (result.returncode, result.stdout) == (0, "It is \\x1b]0;x\\x07 80.\n")
    assert result.stderr.startswith('[step 1]\nThought: next\nAction: read_file {"path": "app.py"}\nObservation: ')
    assert "more lines" in result.stderr and "line \\x1b[2J" in result.stderr and "\x1b" not in result.stderr


def test_an_ascii_locale_and_unreadable_notes_cost_no_answer(workspace, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    (workspace / "AGENTS.md").write_text("Use tabs.", encoding="utf-16")
    with StandIn("Final Answer: café") as server:
        result = edge_agent("run", "Where?", *at(server))
    assert result.stdout == "caf\\xe9\n" and "notes are left out" in result.stderr and "UTF-16" in result.stderr


def test_json_lines():
    with StandIn(READ, DONE) as server:
        result = edge_agent("run", "Which port?", "--json", *at(server))
    assert [json.loads(line)["type"] for line in result.stdout.splitlines()] == [
        "start",
        "step",
        "observation",
        "final",
    ]
    assert result.stderr == ""


def test_failures_before_and_during_a_run_are_error_events():
    with StandIn(error(400, "no such model")) as server:
        during = edge_agent("run", "Why?", "--json", *at(server))
        plain = edge_agent("run", "Why?", *at(server))
    before = edge_agent("run", "Why?", "--json", *at(server))
    for result in (during, before):
        assert (result.returncode, json.loads(result.stdout.splitlines()[-1])["type"]) == (1, "error")
    assert (plain.returncode, plain.stdout) == (1, "") and "no such model" in plain.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "task is empty"),
        (["Why?", "--yes", "--read-only"], "contradict"),
        (["Why?", "--policy", "bullets,kind"], "auditor"),
        (["Why?", "--output-schema", "app.py"], "not JSON"),
        (["Why?", "--output-schema", "bad.json"], "not a valid JSON Schema"),
        (["Why?", "--system-file", "wide.txt"], "UTF-8"),
        (["Why?", "--tools", "app.py"], "@tool"),
        (["Why?", "--mcp-allow", "add"], "--mcp"),
        (["Why?", "--backend", "olama"], "Did you mean 'ollama'"),
        (["Why?", "--dir", "nowhere"], "does not exist"),
    ],
)
def test_wrong_usage_is_found_before_the_model_is_reached(workspace, arguments, cause):
    (workspace / "bad.json").write_text('{"type": "text"}')
    (workspace / "wide.txt").write_text("Be brief.", encoding="utf-16")
    with StandIn(DONE) as server:
        result = edge_agent("run", *arguments, "--json", *at(server))
    assert (result.returncode, result.stdout, server.requests) == (2, "", []) and cause in result.stderr


def test_a_flag_beats_a_variable_which_beats_the_file(monkeypatch):
    def start(*flags):
        return json.loads(edge_agent("run", "Why?", "--json", *flags).stdout.splitlines()[0])

    with StandIn(DONE, model="first") as first, StandIn(DONE, model="second") as second:
        write_config(f"base_url = '{first.url}'\nmax_steps = 2\nguidance = 'light'")
        assert start()["max_steps"] == 2
        monkeypatch.setenv("EDGE_AGENT_MAX_STEPS", "3")
        assert (start()["max_steps"], start("--max-steps", 4)["max_steps"]) == (3, 4)
        monkeypatch.setenv("EDGE_AGENT_MODEL", "named")
        assert start("--base-url", second.url)["model"] == "named"
        monkeypatch.setenv("EDGE_AGENT_BASE_URL", first.url)
        assert start("--base-url", second.url)["model"] == "second"


def test_without_a_terminal_nothing_is_written_unless_allowed(workspace):
    with StandIn(EDIT, action("write_file", path="new.txt", content="x"), DONE, EDIT, DONE) as server:
        refused = edge_agent("run", CHANGE, *at(server), stdin="y\ny\n")
        assert (refused.returncode, refused.stderr.count("--yes")) == (3, 1)
        assert {path.name: path.read_bytes() for path in workspace.iterdir()} == {"app.py": b"PORT = 80\r\n"}
        assert edge_agent("run", CHANGE, "--yes", *at(server)).returncode == 0
    assert (workspace / "app.py").read_bytes() == b"PORT = 81\r\n"


@pytest.mark.parametrize("flags", [["--read-only"], ["--yes", "--policy", "Auditor"]])
def test_read_only_runs_cannot_write(workspace, flags):
    with StandIn(EDIT, DONE) as server:
        result = edge_agent("run", CHANGE, *flags, *at(server))
    assert "read-only" in result.stderr and (workspace / "app.py").read_bytes() == b"PORT = 80\r\n"


def test_a_typed_answer_is_retried_and_printed_as_json(workspace):
    schema = {"type": "object", "properties": {"port": {"type": "integer"}}, "required": ["port"]}
    (workspace / "schema.json").write_bytes(("\ufeff" + json.dumps(schema) + "\r\n").encode())
    with StandIn("Final Answer: eighty", 'Final Answer: {"port": 80, "note": "\\u009b"}') as server:
        result = edge_agent("run", "Which port?", "--output-schema", "schema.json", *at(server))
    assert json.loads(result.stdout) == {"port": 80, "note": "\x9b"}


def test_consent_no_with_a_reason_then_always(workspace):
    hidden = action("write_file", path="new.txt", content="".join(f"row {n}\x1b[1A\n" for n in range(200)))
    with StandIn(EDIT, hidden, EDIT, DONE) as server, Terminal("run", CHANGE, *at(server)) as terminal:
        terminal.answer("[a]lways:", "")
        terminal.answer("[a]lways:", "n")
        terminal.answer("why", "not yet")
        terminal.answer("[a]lways:", "a")
        assert terminal.status() == 0
    assert "declined: not yet" in server.completions[1]["messages"][-1]["content"]
    assert "\x1b[32m+PORT = 81" in terminal.raw and "\x1b[31m-PORT = 80" in terminal.raw
    assert all(f"+row {n}\\x1b[1A\n" in terminal.text for n in range(200))
    assert (workspace / "app.py").read_bytes() == b"PORT = 81\r\n"


def test_keys_typed_before_the_diff_approve_nothing(workspace, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    with StandIn(EDIT, DONE) as server, Terminal("run", CHANGE, *at(server)) as terminal:
        terminal.type("y\r")
        terminal.expect("[a]lways:")
        terminal.type("\x04")
        assert terminal.status() == 3
    assert (workspace / "app.py").read_bytes() == b"PORT = 80\r\n"
    assert not re.search(r"\x1b\[[0-9;]*[349]\dm", terminal.raw)


@pytest.mark.parametrize(
    ("reply", "shown"), [(Raw([HANG]), "Reading…"), (sse(chunk(content="Thought: hmm"), HANG), "hmm")]
)
def test_a_terminal_shows_the_model_at_work_and_ctrl_c_stops_it(reply, shown):
    with StandIn(reply) as server, Terminal("run", "Why?", *at(server)) as terminal:
        terminal.expect(shown)
        terminal.type("\x03")
        assert terminal.status() == 130 and server.hung_up.wait(10)
    assert terminal.raw.rindex("\x1b[?25h") > terminal.raw.rindex("\x1b[?25l")  # the cursor is back


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from edge_agent.cli.main import cli; cli(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "doctor" in loaded
    assert not {"openai", "pydantic", "rich", "prompt_toolkit", "numpy", "fastapi", "mcp", "httpx2"} & set(loaded)
