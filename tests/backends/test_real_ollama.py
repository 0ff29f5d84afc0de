"""A real Ollama, with a real model."""

import json

import pytest
from jsonschema import validate
from pydantic import create_model
from support.command_line import edge_agent
from support.real_models import ollama_server
from support.scripted import of_type, plant
from support.standin import calls

from edge_agent import ReActAgent, Tools
from edge_agent.backends import connect
from edge_agent.backends.base import Request
from edge_agent.errors import BackendError, ContextOverflow
from edge_agent.guidance.envelopes import envelopes

pytestmark = pytest.mark.model

ASK = [{"role": "user", "content": "What is the capital of France?"}]
TURNS = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    # The last three wear other models' call formats, which decide how Ollama treats a request.
    models = {
        "small": f'TEMPLATE """{TURNS}"""\nPARAMETER num_ctx 2048',
        "penalised": 'TEMPLATE "{{ .Prompt }}"\nPARAMETER repeat_penalty 5\nPARAMETER num_ctx 2048',
        "coder": "RENDERER qwen3-coder\nPARSER qwen3-coder\nPARAMETER num_ctx 2048",
        "thinker": "RENDERER qwen3.5\nPARSER qwen3.5\nPARAMETER num_ctx 2048",
        "channels": f'TEMPLATE """{TURNS}"""\nPARSER harmony\nPARAMETER num_ctx 2048',
    }
    with ollama_server(tmp_path_factory.mktemp("ollama"), **models) as url:
        yield url


@pytest.fixture(scope="module")
def backend(address):
    return connect("ollama", base_url=address, model="small")


def last(backend, messages=ASK, **fields):
    return list(backend.stream(Request(messages, **fields)))[-1]


@pytest.mark.parametrize("kind", [None, "ollama"])
@pytest.mark.parametrize("path", ["", "/v1", "/api", "/api/", "/api/chat", "/v1/chat/completions"])
def test_any_of_its_addresses_will_do(address, kind, path):
    backend = connect(kind, base_url=address + path, model="small")
    assert (backend.kind, backend.capabilities.window, backend.capabilities.native_tools) == ("ollama", 2048, False)


def test_text_counts_and_limit(backend):
    # What a tiny model writes freely differs between processors, so the words are forced.
    forced = {"json_schema": {"const": "one END two"}}
    reply = last(backend, max_tokens=40, **forced)
    assert json.loads(reply.text) == "one END two" and reply.tokens.read > 5 and not reply.truncated
    assert last(backend, max_tokens=2, **forced).truncated
    assert last(backend, max_tokens=40, stop=("END",), **forced).text.strip() == '"one'


def test_repeating_the_prompt_is_not_penalised(address):
    penalised = connect("ollama", base_url=address, model="penalised")
    series = [{"role": "user", "content": " red green blue" * 15}]
    assert last(penalised, series, max_tokens=6).text.split() == ["red", "green", "blue"] * 2


def test_overflow_is_an_error(backend):
    with pytest.raises(ContextOverflow):
        last(backend, [{"role": "user", "content": "word " * 3000}])


def test_it_enforces_each_tools_own_definitions(backend):
    def holding(value):
        item = {"properties": {"n": {"const": value}, "w": {"type": "string", "pattern": r"\p{L}", "maxLength": 2}}}
        item |= {"type": "object", "required": ["n", "w"]}
        return {"properties": {"i": {"$ref": "#/definitions/I"}}, "required": ["i"], "definitions": {"I": item}}

    schema = envelopes([("one", holding(1)), ("two", holding(2))], thought=False)
    step = json.loads(last(backend, json_schema=schema, max_tokens=120).text)
    assert (step["action"], step["action_input"]["i"]["n"]) in [("one", 1), ("two", 2)]


def test_a_whole_run(backend, tmp_path):
    answer = create_model("Answer", found=(bool, ...))
    agent = ReActAgent(backend, Tools(plant(tmp_path, {"app.ini": "port = 80\n"})), max_steps=1)
    events = list(agent.stream("Is there a port in app.ini?", output=answer))
    assert not of_type(events, "nudge")
    validate(events[-1].value, answer.model_json_schema())


def test_it_takes_our_tools_and_a_history_of_calls(address):
    tools = [{"type": "function", "function": {"name": "f", "description": "d", "parameters": {"type": "object"}}}]
    history = [*ASK, calls(("f", {"a": 1})), {"role": "tool", "tool_call_id": "call_0", "content": "Paris"}]
    coder = connect("ollama", base_url=address, model="coder")
    assert coder.capabilities.native_tools and last(coder, history, tools=tools, max_tokens=2).tokens.read > 100


def test_a_format_is_promised_only_where_it_is_kept(address):
    thinker = connect("ollama", base_url=address, model="thinker")
    kept = last(thinker, json_schema={"const": "kept"}, max_tokens=8).text.strip() == '"kept"'
    assert kept == (thinker.capabilities.constraint == "schema")


def test_it_takes_a_thinking_level_for_harmony(address):
    channels = connect("ollama", base_url=address, model="channels")
    assert channels._think == "low" and last(channels, max_tokens=2).tokens.written


def test_an_absent_model(address):
    with pytest.raises(BackendError, match=r"`ollama pull absent`.*small:latest"):
        connect("ollama", base_url=address, model="absent")(ASK)
    absent, present = (
        edge_agent("doctor", "--backend", "ollama", "--base-url", address, "--model", name)
        for name in ("absent", "small")
    )
    assert (absent.returncode, present.returncode) == (1, 0) and "`ollama pull absent`" in absent.stdout
