from concurrent.futures import ThreadPoolExecutor

import pytest
from support.command_line import DONE, Terminal, action, at, edge_agent, write_config
from support.standin import StandIn, calls

from edge_agent import UsageError
from edge_agent.app.assembly import build_agent, check_usage
from edge_agent.app.settings import Settings
from edge_agent.backends.function import TextFunction

TOOLS = '''from __future__ import annotations
from dataclasses import dataclass
from edge_agent import tool

print("loading")

@dataclass
class Size:
    metres: float

@tool(read_only=True)
def double(size: Size) -> float:
    """Double a size."""
    print("working")
    return 2 * size.metres

@tool
def send(text: str) -> str:
    return "sent"

def helper(): ...
'''
DOUBLE = {"size": {"metres": 21}}


@pytest.mark.parametrize(
    ("protocol", "call"), [("text", action("double", **DOUBLE)), ("native", calls(("double", DOUBLE)))]
)
def test_a_tool_file_serves_both_protocols_and_its_prints_stay_out_of_the_answer(tmp_path, protocol, call):
    (tmp_path / "json.py").write_bytes(("\ufeff" + TOOLS.replace("\n", "\r\n")).encode())
    with StandIn(call, DONE if protocol == "text" else "done") as server:
        result = edge_agent("run", "Why?", "--tools", tmp_path / "json.py", "--protocol", protocol, *at(server))
    assert result.stdout == "done\n" and "42.0" in server.completions[1]["messages"][-1]["content"]
    assert "Double a size." in str(server.completions[0]) and "helper" not in str(server.completions[0])


def test_a_configured_file_is_loaded_once_for_every_thread(workspace, capsys):
    write_config("tools = ['mine.py']").with_name("mine.py").write_text(TOOLS)
    with ThreadPoolExecutor(8) as pool:
        agents = list(pool.map(lambda _: build_agent(Settings(), TextFunction(str), workspace), range(16)))
    assert {agent.tools.dispatch("send", {"text": "x"}) for agent in agents} == {"sent"}
    assert "".join(capsys.readouterr()).count("loading") == 1


def test_an_installed_package_adds_tools_that_ask_for_consent(tmp_path, monkeypatch):
    (tmp_path / "plugin.py").write_text(TOOLS)
    (info := tmp_path / "plugin-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1")
    (info / "entry_points.txt").write_text("[edge_agent.tools]\nall = plugin\none = plugin:helper")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    replies = [action("send", text="x" * 500 + "\nend\r"), action("helper"), DONE]
    with StandIn(*replies) as server, Terminal("run", "Send it", *at(server)) as terminal:
        terminal.expect(f"| {'x' * 500}\n| end\\r\n")
        terminal.answer("Allow send?", "always")
        terminal.answer("Allow helper?", "no, never")
        terminal.status()
    assert "Observation: sent" in terminal.text and "declined: never" in terminal.text


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("\nimport absent_module", "line 2.*absent_module"),
        ("def broken(", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("from edge_agent import tool\n@tool\ndef grep(): ...", "two tools called grep"),
        ("from edge_agent import tool\nclass Odd: ...\n@tool\ndef f(x: Odd): ...", "JSON types"),
    ],
)
def test_a_faulty_tool_file_is_wrong_usage(tmp_path, workspace, source, cause):
    (tmp_path / "tools.py").write_text(source)
    with pytest.raises(UsageError, match=cause):
        check_usage(Settings(tools=(str(tmp_path / "tools.py"),)), workspace)


def test_nothing_in_a_workspace_is_loaded_unasked(workspace):
    for name in ("tools.py", "click.py", "xllamacpp.py", "sitecustomize.py", "config.toml"):
        (workspace / name).write_text("open('ran', 'w')")
    with StandIn(DONE) as server:
        assert edge_agent("run", "Why?", "--run-python", "--unsafe-python", *at(server)).returncode == 0
    assert edge_agent("doctor").returncode == 0
    assert not (workspace / "ran").exists()
