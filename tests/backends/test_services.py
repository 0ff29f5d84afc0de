"""Each service's own request and reply shapes, against stand-ins."""

import json
import re
from types import SimpleNamespace

import pytest
from support.standin import Raw, StandIn, calls, chunk, completion, error, sse

from edge_agent.backends import connect, from_openai_client
from edge_agent.backends.base import Request
from edge_agent.errors import BackendError, ContextOverflow
from edge_agent.events import Tokens

ASK = [{"role": "user", "content": "hi"}]
TOOLS = [{"type": "function", "function": {"name": "grep", "description": "d", "parameters": {"type": "object"}}}]
SCHEMA = {"type": "object"}


def ask(kind, server, messages=ASK, **fields):
    return list(connect(kind, base_url=server.url).stream(Request(messages, **fields)))[-1]


def made(reply):
    return [
        (call["function"]["name"], json.loads(call["function"]["arguments"])) for call in reply.message["tool_calls"]
    ]


def piece(arguments, index=None, id=None, name=None):
    return chunk(tool_calls=[{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}])


@pytest.mark.parametrize(
    "pieces",
    [
        [piece('{"a"', 0, "x", "one"), piece("{}", 1, "y", "two"), piece(": 1}", 0)],
        [piece('{"a": 1}', 0, "x", "one"), piece("", 0, "y", "two")],
        [piece({"a": 1}, name="one"), piece({}, name="two")],
    ],
)
def test_streamed_calls_are_merged(pieces):
    with StandIn(sse(*pieces, chunk("stop"))) as server:
        reply = ask("openai", server, tools=TOOLS)
    assert made(reply) == [("one", {"a": 1}), ("two", {})]
    assert len({call["id"] for call in reply.message["tool_calls"]}) == 2


ONE, TWO = '{"a":1}', '{"a":2}'


@pytest.mark.parametrize(
    ("pieces", "values"),
    [
        ([(0, None, "f", ONE), (0, None, "f", TWO)], [1, 2]),
        ([(0, "x", "f", ONE), (0, "x", "f", TWO)], [1, 2]),
        ([(0, "x", "f", ONE), (1, "x", "f", TWO)], [1, 2]),
        ([(0, None, "f", ONE), (1, None, "f", ONE)], [1, 1]),
        ([(0, None, "f", ONE), (0, None, "f", ""), (0, None, None, TWO)], [1, 2]),
        ([(0, "x", "f", '{"a"'), (1, "x", "f", '{"a"'), (0, "x", None, ":1}"), (1, "x", None, ":2}")], [1, 2]),
        ([(0, "x", "f", '{"a"'), (0, "y", "f", '{"a"'), (0, "x", None, ":1}"), (0, "y", None, ":2}")], [1, 2]),
        ([(0, "x", None, ""), (0, None, "f", ONE), (1, "y", None, ""), (1, None, "f", TWO)], [1, 2]),
        ([(0, "x", "f", '{"a"'), (0, "y", None, ":1}")], [1]),
        ([(0, "x", "f", '{"a"'), (0, "y", "f", ":1}")], [1]),
        ([(0, "x", "f", '{"a"'), (1, "x", None, ":1}")], [1]),
        ([(0, "x", "f", '{"a"'), (1, None, None, ":1}")], [1]),
        ([(0, "x", "f", ""), (1, None, None, ONE)], [1]),
        ([(0, "x", "f", '{"a":'), (0, "y", None, "{}"), (0, "z", None, "}")], [{}]),
        ([(None, None, "f", '{"a"'), (None, None, "f", ":1}"), (None, None, "f", "")], [1]),
        ([(0, "x", "f", ONE), (1, "x", "f", ONE)], [1]),
        ([(0, "x", "f", ONE), (0, None, None, '{"a": 1}')], [1]),
        ([(0, "x", "f", ONE), (0, "y", None, "")], [1]),
        ([(0, "x", "f", "{}"), (0, None, None, ONE)], [1]),
    ],
)
def test_calls_survive_any_numbering(pieces, values):
    with StandIn(sse(*(piece(text, *heading) for *heading, text in pieces), chunk("stop"))) as server:
        reply = ask("openai", server, tools=TOOLS)
    assert made(reply) == [("f", {"a": value}) for value in values]
    ids = {call["id"] for call in reply.message["tool_calls"]}
    assert len(ids) == len(values) and all(re.fullmatch(r"[xy]|[A-Za-z0-9]{9}", made_id) for made_id in ids)


def test_openai_request_and_counts():
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 6}}
    answer = sse(chunk(reasoning="hm"), chunk("stop", content="{}"), {"choices": [], "usage": usage})
    history = [{"role": "assistant", "content": "a", "_anthropic_blocks": [1]}, *ASK]
    with StandIn(error(400, "Invalid schema", param="response_format"), answer) as server:
        reply = ask("openai", server, history, tools=TOOLS, tools_allowed=False, max_tokens=5, json_schema=SCHEMA)
    body = server.completions[-1]
    assert (reply.text, reply.reasoning, reply.tokens) == ("{}", "hm", Tokens(4, 6, 2))
    assert (body["max_completion_tokens"], body["tool_choice"], body["temperature"]) == (5, "none", 0)
    assert body["reasoning_effort"] == "none"
    assert not {"max_tokens", "chat_template_kwargs"} & set(body)
    assert body["messages"][0] == {"role": "assistant", "content": "a"}
    assert [sent["response_format"]["json_schema"]["strict"] for sent in server.completions] == [True, False]


def test_vllm_grammar():
    with StandIn("a") as server:
        ask("vllm", server, grammar='root ::= "a"')
    assert server.completions[0]["structured_outputs"] == {"grammar": 'root ::= "a"'}
    assert server.completions[0]["chat_template_kwargs"] == {"enable_thinking": False}


def test_nvidia_pending_reply():
    routes = {"/v1/status/t1": completion("late", stream=False)}
    with StandIn(Raw([], 202, {"NVCF-REQID": "t1"}), routes=routes) as server:
        assert ask("nvidia", server).text == "late"


def test_ollama():
    shown = {"capabilities": ["tools"], "model_info": {"general.architecture": "x", "x.context_length": 2048}}
    call = {"function": {"name": "grep", "arguments": {"a": 1}}}
    lines = [
        {"message": {"thinking": "hm", "content": "so", "tool_calls": [call]}, "done": False},
        {"done": True, "done_reason": "length", "prompt_eval_count": 7, "eval_count": 3},
    ]
    history = [*ASK, calls(("grep", {})), {"role": "tool", "tool_call_id": "call_0", "content": "none"}]
    history[1]["tool_calls"][0]["function"]["arguments"] = "{broken"
    with StandIn(Raw(lines), routes={"/api/show": shown}) as server:
        reply = ask("ollama", server, history, tools=TOOLS, max_tokens=3, json_schema=SCHEMA)
    body = server.completions[0]
    assert (reply.text, reply.reasoning, reply.tokens, reply.truncated) == ("so", "hm", Tokens(7, 0, 3), True)
    assert made(reply) == [("grep", {"a": 1})]
    assert (body["truncate"], body["shift"], body["think"], body["format"]) == (False, False, False, SCHEMA)
    no_penalty = {"repeat_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}
    assert body["options"] == {"num_ctx": 2048, "temperature": 0, "num_predict": 3} | no_penalty
    assert body["messages"][1]["tool_calls"][0]["function"]["arguments"] == {}
    assert body["messages"][2]["tool_name"] == "grep"


@pytest.mark.parametrize(
    ("architecture", "version", "think", "constraint"),
    [
        ("gptoss", "0.34.0", "low", "schema"),
        ("qwen35", "0.31.1", False, None),
        ("qwen35", "0.31.2", False, "schema"),
        ("llama", "0.24.0", False, "schema"),
    ],
)
def test_ollamas_thinking_models(architecture, version, think, constraint):
    routes = {"/api/show": {"model_info": {"general.architecture": architecture}}, "/api/version": {"version": version}}
    notices = []
    with StandIn(Raw([{"message": {"content": "so"}, "done": True}]), routes=routes) as server:
        backend = connect("ollama", base_url=server.url, notify=notices.append)
        backend(ASK)
    assert (server.completions[0]["think"], backend.capabilities.constraint) == (think, constraint)
    assert ["0.31.2" in notice for notice in notices] == [True] * (constraint is None)


def test_gpt_oss_on_ollama_is_given_a_format_with_a_low_thinking_level():
    def gpt_oss(body):
        is_silent = body["think"] is False and "format" in body
        return Raw([{"message": {"content": "" if is_silent else '"so"'}, "done": True}])

    routes = {"/api/show": {"model_info": {"general.architecture": "gptoss"}}, "/api/version": {"version": "0.34.0"}}
    with StandIn(gpt_oss, routes=routes) as server:
        assert ask("ollama", server, json_schema={"type": "string"}).text == '"so"'
    assert server.completions[0]["format"] == {"type": "string"}


@pytest.mark.parametrize(
    ("ending", "added"), [("<|start|>assistant", "<|channel|>final<|message|>"), ("<|im_start|>assistant\n", "")]
)
def test_a_prefill_starts_inside_the_message(ending, added):
    routes = {"/apply-template": {"prompt": ending}, "/completion": {"content": " x", "stop": True}}
    with StandIn(routes=routes) as server:
        assert ask("llama", server, prefill="Action:").text == "Action: x"
    assert server.requests[-1].body["prompt"] == f"{ending}{added}Action:"


def anthropic_stream(*events):
    return sse(*(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events))


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": index}


USAGE = {"input_tokens": 3, "cache_creation_input_tokens": 4, "cache_read_input_tokens": 5, "output_tokens": 1}
CLAUDE = anthropic_stream(
    {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": USAGE}},
    {"type": "ping"},
    *block(0, {"type": "thinking", "thinking": "", "signature": ""}, {"type": "signature_delta", "signature": "sig"}),
    *block(1, {"type": "text", "text": ""}, {"type": "text_delta", "text": "so"}),
    *block(
        2,
        {"type": "tool_use", "id": "t1", "name": "grep", "input": {}},
        *({"type": "input_json_delta", "partial_json": text} for text in ("", '{"a"', ": 1}")),
    ),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}},
    {"type": "message_stop"},
)


def test_anthropic_replays_what_its_own_sdk_reads():
    import anthropic

    overloaded = anthropic_stream({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}})
    with StandIn(overloaded, CLAUDE) as server:
        reply = ask("anthropic", server, tools=TOOLS)
        later = [{"role": "user", "content": "go on"}, {"role": "tool", "tool_call_id": "t1", "content": "ERROR: no"}]
        history = [{"role": "system", "content": "rules"}, *ASK, *ASK, reply.message, *later]
        ask("anthropic", server, history, tools=TOOLS, stop=("\n", "END"))
        body, headers = server.completions[-1], server.requests[-1].headers
        client = anthropic.Anthropic(base_url=server.root, api_key="k")
        with client.messages.stream(model="m", max_tokens=9, messages=ASK) as stream:
            expected = [part.model_dump(exclude_none=True) for part in stream.get_final_message().content]
    assert (reply.text, made(reply), reply.tokens) == ("so", [("grep", {"a": 1})], Tokens(7, 5, 9))
    assert [turn["role"] for turn in body["messages"]] == ["user", "assistant", "user"]
    assert body["messages"][1]["content"] == expected
    assert body["messages"][2]["content"] == [
        {"type": "tool_result", "tool_use_id": "t1", "content": "ERROR: no", "is_error": True},
        {"type": "text", "text": "go on"},
    ]
    assert (body["system"], body["stop_sequences"], body["tools"][0]["input_schema"]) == ("rules", ["END"], SCHEMA)
    assert headers["anthropic-version"] == "2023-06-01"


def test_anthropic_without_streaming():
    whole = {"type": "message", "content": [{"type": "text", "text": "cut"}], "stop_reason": "max_tokens"}
    with StandIn(Raw([whole])) as server:
        reply = ask("anthropic", server)
    assert (reply.text, reply.truncated) == ("cut", True)


def test_the_users_openai_client():
    import openai

    with StandIn(calls(("grep", {"a": 1})), error(400, "x", code="context_length_exceeded")) as server:
        backend = from_openai_client(openai.OpenAI(base_url=server.url, api_key="k"), "m")
        reply = list(backend.stream(Request(ASK, TOOLS)))[-1]
        with pytest.raises(ContextOverflow):
            backend(ASK)
    assert (made(reply), reply.tokens) == ([("grep", {"a": 1})], Tokens(10, 0, 0))


def test_the_users_client_is_told_the_way_out_too():
    import openai

    with StandIn(error(410, "gone"), model="new-7b") as server:
        client = openai.OpenAI(base_url=server.url, api_key="k", max_retries=0)
        with pytest.raises(BackendError, match=r"410: gone\. Choose with `model` from: new-7b\.$"):
            from_openai_client(client, "old-7b")(ASK)
        with pytest.raises(BackendError, match=r"TypeError.*\. Check its base URL and settings\.$"):
            from_openai_client(client, object())(ASK)


def test_a_fake_client():
    responses = [SimpleNamespace(choices=[SimpleNamespace(message=SimpleNamespace(content="hi"))]), None]
    completions = SimpleNamespace(create=lambda model, messages: responses.pop(0))
    backend = from_openai_client(SimpleNamespace(chat=SimpleNamespace(completions=completions)), "m")
    assert backend(ASK) == "hi"
    with pytest.raises(BackendError, match="other than a chat completion"):
        backend(ASK)
