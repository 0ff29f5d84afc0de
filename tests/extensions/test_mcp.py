import json
import shlex
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support import mcp_server, odd_mcp_server
from support.command_line import DONE, action, at, edge_agent, write_config
from support.scripted import GRAMMAR, Scripted
from support.standin import StandIn, error

from edge_agent import EdgeAgentError, UsageError
from edge_agent.app.assembly import build_agent
from edge_agent.app.settings import Settings
from edge_agent.backends.function import TextFunction

STDIO = shlex.join([sys.executable, mcp_server.__file__])
ODD = shlex.join([sys.executable, odd_mcp_server.__file__])


def tools(approve=None, **settings):
    return build_agent(Settings(**settings), TextFunction(str), ".", approve).tools


def added(table):
    return [spec.name for spec in table.specs if not spec.built_in]


def test_a_configured_server_over_stdio(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    monkeypatch.setenv("NOTES_TOKEN", "for-the-server")
    config = write_config(
        f"[mcp.notes]\ncommand = '{sys.executable}'\nargs = ['{mcp_server.__file__}']\n"
        "env = ['NOTES_TOKEN', 'MODE=x']\n[mcp.spare]\ncommand = 'absent'\nenabled = false"
    )
    asked = []
    table = tools(lambda approval: asked.append(approval.tool) or True)
    assert added(table) == ["add", "notes_save", "surroundings", "notes_read_file", "crash"]
    assert table.dispatch("add", {"a": "40", "b": 2}) == "42"
    assert table.dispatch("notes_read_file", {}) == "[image: not shown]" and asked == []
    assert table.dispatch("notes_save", {"text": "é"}) == "saved é" and asked == ["notes_save"]
    assert (failure := table.dispatch("notes_save", {"text": ""})).startswith("ERROR") and "note is empty" in failure
    assert "notes_save" not in added(tools(policy=("auditor",)))

    seen = json.loads(table.dispatch("surroundings", {}))
    assert {"NOTES_TOKEN", "MODE"} <= set(seen["variables"]) and "OPENAI_API_KEY" not in seen["variables"]
    assert seen["folder"] == str(config.parent)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: json.loads(tools().dispatch("surroundings", {}))["pid"], range(16))) == {
            seen["pid"]
        }

    assert "was lost" in table.dispatch("crash", {})
    assert table.dispatch("add", {"a": 1, "b": 1}) == "2"


def test_a_server_over_http_gets_its_key_and_is_reached_again_after_a_restart(monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", "for-the-server")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        write_config(f"[mcp.web]\nurl = '{url}'\napi_key_env = 'NOTES_TOKEN'\nallow = ['surroundings']")
        command = [sys.executable, mcp_server.__file__, "http", str(listener.fileno())]
        for _ in range(2):
            with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
                try:
                    assert added(tools()) == ["surroundings"]
                    seen = json.loads(tools().dispatch("surroundings", {}))
                    assert (seen["pid"], seen["sent"][::-1]) == (process.pid, "Bearer for-the-server")
                finally:
                    process.kill()
    assert tools().dispatch("surroundings", {}).startswith("ERROR")
    with pytest.raises(EdgeAgentError, match="Check its URL"):
        tools(mcp=(url,))


def test_a_refused_key_is_reported_with_its_status():
    with StandIn(routes={"/mcp": error(401, "no")}) as server, pytest.raises(EdgeAgentError, match="HTTP 401"):
        tools(mcp=(f"{server.root}/mcp",))


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "ALL_PROXY"])
def test_a_loopback_server_is_reached_without_the_proxy(monkeypatch, variable):
    for name in ("NO_PROXY", "no_proxy", variable.lower()):
        monkeypatch.delenv(name, raising=False)
    with StandIn(routes={"/mcp": error(401, "no")}) as server, StandIn() as proxy:
        monkeypatch.setenv(variable, proxy.root)
        with pytest.raises(EdgeAgentError, match="HTTP 401"):
            tools(mcp=(f"{server.root}/mcp",))
    assert server.requests and not proxy.requests


def test_a_faulty_tool_is_mended_or_left_out_and_the_rest_work():
    table = tools(mcp=(ODD,))
    assert added(table) == list(odd_mcp_server.SCHEMAS)
    for name in ("unknown_type", "dangling", "null_properties", "untyped", "no_schema"):
        assert table.dispatch(name, {"a": "x"}) == '{"a": "x"}'
    assert table.dispatch("unknown_type", {"n": "x"}).startswith("ERROR")
    assert json.loads(table.dispatch("letters", {"word": "Åse"})) == {"word": "Åse"}
    assert "does not match" in table.dispatch("letters", {"word": "r2"})


def test_each_fault_of_an_offered_tool_is_told_once():
    with StandIn(DONE) as server:
        result = edge_agent("run", "Why?", "--mcp", ODD, "--mcp-allow", "sound,dangling,wordless", *at(server))
    told = [line for line in result.stderr.splitlines() if "MCP server" in line]
    assert result.returncode == 0 and len(told) == 2
    assert "dangling" in told[0] and "mended" in told[0] and "wordless" in told[1] and "left out" in told[1]


@pytest.mark.parametrize(
    ("texts", "data", "added_line"),
    [
        (["1 found"], {"hits": ["é"]}, ['{"hits": ["é"]}']),
        ([], {"result": []}, ['{"result": []}']),
        (["1 found", '{ "b": 2, "a": 1 }'], {"a": 1, "b": 2}, []),
        (['Found: {"a": 1}'], {"a": 1}, []),
        (["42"], {"result": "42"}, []),
        (["1", "2"], {"result": [1, 2]}, []),
    ],
)
def test_structured_data_is_shown_once(texts, data, added_line):
    result = {"content": [{"type": "text", "text": text} for text in texts], "structuredContent": data}
    assert tools(mcp=(ODD,)).dispatch("sound", {"reply": {"result": result}}) == "\n".join(texts + added_line)


def test_null_is_passed_on_where_the_schema_allows_it():
    assert tools(mcp=(ODD,)).dispatch("sound", {"limit": None, "n": None}) == '{"limit": null}'


def test_a_servers_own_error_is_not_taken_for_a_lost_connection():
    reply = {"error": {"code": -32000, "message": "no such page"}}
    assert "refused: no such page" in tools(mcp=(ODD,)).dispatch("sound", {"reply": reply})


def test_of_a_servers_many_tools_a_local_model_is_shown_the_few_that_fit():
    brain = Scripted(DONE, capabilities=GRAMMAR)
    agent = build_agent(Settings(mcp=(f"{STDIO} many",)), brain, ".", None)
    agent.run("Save a note")
    prompt = "\n".join(message["content"] for message in brain.requests[0].messages)
    shown = [name for name in added(agent.tools) if f"\n{name}(" in prompt]
    assert (len(added(agent.tools)), len(shown)) == (15, 5) and "notes_save" in shown


def test_an_allow_list_chooses_among_them():
    with pytest.raises(UsageError, match="Did you mean 'crash'"):
        tools(mcp=(f"{STDIO} many",), mcp_allow=("crahs",))
    assert added(tools(mcp=(f"{STDIO} many",), mcp_allow=("add", "add7"))) == ["add", "add7"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("absent-server", "No such file"),
        (f"{sys.executable} -c 'exit(\"no database\")'", "no database"),
        ("a 'b", "quotes"),
    ],
)
def test_a_server_that_cannot_start_says_why(command, cause):
    with pytest.raises(EdgeAgentError, match=cause):
        tools(mcp=(command,))


def test_the_flag_attaches_a_server_that_ends_with_the_run():
    with StandIn(action("surroundings"), DONE) as server:
        result = edge_agent("run", "Why?", "--json", "--mcp", STDIO, "--mcp-allow", "add,surroundings", *at(server))
    start, _, observation, _ = map(json.loads, result.stdout.splitlines())
    assert [name for name in start["tools"] if name in ("add", "surroundings", "crash")] == [
        "add",
        "surroundings",
    ] and result.stderr == ""
    assert not psutil.pid_exists(json.loads(observation["text"])["pid"])
