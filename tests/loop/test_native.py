import json

import openai
import pytest
from support.scripted import Scripted, of_type, plant
from support.standin import StandIn, calls

import edge_agent
from edge_agent import ReActAgent, Tools, run, run_tool_calling, tool
from edge_agent.backends.base import Capabilities, Reply
from edge_agent.tools.spec import declared_tools


@pytest.fixture(autouse=True)
def own_registry():
    before = dict(declared_tools)
    declared_tools.clear()
    yield
    declared_tools.clear()
    declared_tools.update(before)


def test_run_answers_each_call_of_a_reply():
    @tool
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    seen = []

    def llm_call(messages, specs):
        seen.append((messages, specs))
        return calls(("add", {"a": 1, "b": "2"}), ("add", {"a": 1})) if len(seen) == 1 else {"content": "3"}

    assert run(llm_call, "1+2?") == "3"
    messages, specs = seen[1]
    assert [spec["function"]["name"] for spec in specs] == ["add"]
    assert messages[-2] == {"role": "tool", "tool_call_id": "call_0", "content": "3"}
    assert messages[-1]["tool_call_id"] == "call_1" and messages[-1]["content"].startswith("ERROR")


def test_run_stops_after_max_steps_calls():
    made = []
    assert run(lambda *_: made.append(1) or calls(("nothing", {})), "Go") == "Stopped: step budget exhausted."
    assert len(made) == edge_agent.MAX_STEPS == 8


def test_run_tool_calling_with_a_real_client(tmp_path):
    plant(tmp_path, {"a.txt": "alpha\n"})
    with StandIn(calls(("read_file", {"path": "a.txt"})), "It says alpha.") as server:
        client = openai.OpenAI(base_url=server.url, api_key="none")
        assert run_tool_calling(client, "m", "What is in a.txt?", root=tmp_path) == "It says alpha."
    assert server.completions[1]["messages"][-1] == {"role": "tool", "tool_call_id": "call_0", "content": "1: alpha"}


def test_cut_off_arguments_are_answered_but_neither_run_nor_replayed(tmp_path):
    message = calls(("write_file", {}))
    message["tool_calls"][0]["function"]["arguments"] = '{"path": "a.txt", "content": "hal'
    brain = Scripted(Reply(message), "Sorry.")
    events = list(ReActAgent(brain, Tools(tmp_path), protocol="native", guidance="off").stream("Write a.txt"))
    assert of_type(events, "observation")[0].error and not list(tmp_path.iterdir())
    assert json.loads(brain.requests[1].messages[-2]["tool_calls"][0]["function"]["arguments"]) == {}


def test_a_call_that_the_server_left_as_text_is_run(tmp_path):
    brain = Scripted('<tool_call>{"name": "search_files", "arguments": {}}</tool_call>', "Nothing.")
    events = list(ReActAgent(brain, Tools(tmp_path), protocol="native", guidance="off").stream("List"))
    assert of_type(events, "step")[0].action == "search_files"
    said, result = brain.requests[1].messages[-2:]
    assert said["content"] == brain.replies[0] and said["tool_calls"][0]["id"] == result["tool_call_id"]


def test_a_template_without_tools_is_an_error_that_says_so(tmp_path):
    brain = Scripted("x", capabilities=Capabilities(native_tools=False))
    (error,) = ReActAgent(brain, Tools(tmp_path), protocol="native").stream("Hello?")
    assert "no tools in its chat template" in error.message and not brain.requests


@pytest.mark.parametrize(
    ("kind", "native"), [("openai", True), ("anthropic", True), ("vllm", False), ("nvidia", False)]
)
def test_auto_protocol(tmp_path, kind, native):
    brain = Scripted("Final Answer: hi")
    brain.kind = kind
    ReActAgent(brain, Tools(tmp_path)).run("Hello?")
    assert bool(brain.requests[0].tools) is native
