"""Against acpx, a client that others wrote on the TypeScript SDK."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import mcp_server
from support.command_line import COMMAND, DONE, EDIT, PATIENCE, action, at, edge_agent
from support.standin import HANG, Raw

TASK = "Set the port to 81 in app.py."


@pytest.fixture
def acpx(root, model, monkeypatch):
    program = os.environ.get("ACPX") or shutil.which("acpx")
    if not program:
        pytest.skip("needs acpx (npm install --global acpx) on PATH or in $ACPX")
    monkeypatch.setenv("PATH", f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}")
    command = [program, "--agent", shlex.join([COMMAND, "acp", *at(model)]), "--format", "json", "--ttl", "30"]

    def run(*arguments):
        """The messages of both sides."""
        done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE)
        assert done.stdout, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def updates(messages, kind):
    sent = (message["params"]["update"] for message in messages if message.get("method") == "session/update")
    return [update for update in sent if update["sessionUpdate"] == kind]


def said(messages):
    return "".join(update["content"]["text"] for update in updates(messages, "agent_message_chunk"))


def test_an_edit_is_refused_then_allowed_and_undone(acpx, root, model):
    model.replies = [EDIT, DONE]
    refused = acpx("--deny-all", "exec", TASK)
    assert updates(refused, "tool_call_update")[0]["status"] == "failed" and "Changed" not in said(refused)
    assert (root / "app.py").read_bytes() == b"PORT = 80\r\n"

    model.replies = [EDIT, DONE]
    allowed = acpx("--approve-all", "exec", TASK)
    [asked] = [m["params"]["toolCall"] for m in allowed if m.get("method") == "session/request_permission"]
    diff = {"type": "diff", "path": str(root / "app.py"), "oldText": "PORT = 80\n", "newText": "PORT = 81\n"}
    assert (asked["kind"], asked["content"], asked["locations"]) == (
        "edit",
        [diff],
        [{"path": diff["path"], "line": 1}],
    )
    [ended] = updates(allowed, "tool_call_update")
    assert (ended["toolCallId"], ended["status"], ended["content"][0]) == (asked["toolCallId"], "completed", diff)
    assert said(allowed).startswith("done") and "Changed `app.py`" in said(allowed)
    assert allowed[-1]["result"]["stopReason"] == "end_turn"
    assert (root / "app.py").read_bytes() == b"PORT = 81\r\n"
    assert edge_agent("undo").returncode == 0
    assert (root / "app.py").read_bytes() == b"PORT = 80\r\n"


def test_a_session_follows_up_and_is_cancelled(acpx, model):
    model.replies = ["Final Answer: Paris.", "Final Answer: Rome.", Raw([HANG]), "Final Answer: Oslo."]
    acpx("sessions", "new")
    try:
        assert said(acpx("prompt", "Name a city.")) == "Paris."
        assert said(acpx("prompt", "And another?")) == "Rome."
        assert "Paris." in str(model.completions[1])
        acpx("prompt", "--no-wait", "And a third?")
        assert model.hanging.wait(PATIENCE)
        acpx("cancel")
        assert model.hung_up.wait(PATIENCE)
        assert said(acpx("prompt", "Which city is cold?")) == "Oslo."
    finally:
        acpx("sessions", "close")


def test_the_clients_mcp_servers_are_used_and_a_broken_one_is_left_out(acpx, model, tmp_path):
    pytest.importorskip("mcp")
    variables = [{"name": "FROM_THE_EDITOR", "value": "yes"}]
    servers = [
        {"name": "example", "command": sys.executable, "args": [mcp_server.__file__], "env": variables},
        {"name": "broken", "command": str(tmp_path / "missing"), "args": [], "env": []},
    ]
    (tmp_path / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    model.replies = [action("surroundings"), action("notes_save", text="a note"), DONE]
    messages = acpx("--approve-all", "--mcp-config", tmp_path / "servers.json", "exec", "Save a note.")
    seen, saved = (str(update["content"]) for update in updates(messages, "tool_call_update"))
    assert "FROM_THE_EDITOR" in seen and "saved a note" in saved
    assert "MCP server broken is left out" in said(messages)
    [asked] = [m["params"]["toolCall"] for m in messages if m.get("method") == "session/request_permission"]
    assert "a note" in asked["content"][0]["content"]["text"]
