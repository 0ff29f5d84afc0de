"""Runs against stand-ins for servers that refuse something at first, or say it oddly."""

import pytest
from support.scripted import action, final, of_type, plant
from support.standin import Raw, StandIn, calls, chunk, error, sse

from edge_agent import ReActAgent, Tools
from edge_agent.backends import connect
from edge_agent.common.token_count import estimate_messages


def run(server, root, task="Read every page", extra=(), **options):
    tools = Tools(plant(root, {f"p{n}.txt": f"page {n} says something\n" * 100 for n in range(6)}), extra=extra)
    return list(ReActAgent(connect(base_url=server.url), tools, **options).stream(task))


TOO_LONG = {
    "plain string": Raw([{"error": "The number of tokens to keep is greater than the context length."}], 400),
    "HTTP 500": error(500, "Context size has been exceeded."),
    "empty message": "",
    "empty stream": sse("data: [DONE]\n\n"),
}


@pytest.mark.parametrize("refusal", TOO_LONG.values(), ids=TOO_LONG)
def test_a_prompt_that_is_too_long_is_compacted(tmp_path, refusal):
    steps = iter([*(action("read_file", path=f"p{n}.txt") for n in range(6)), final("Seen.")])
    with StandIn(lambda body: refusal if estimate_messages(body["messages"]) > 3000 else next(steps)) as server:
        events = run(server, tmp_path, guidance="light")
    assert events[-1].answer == "Seen." and of_type(events, "compaction") and not of_type(events, "nudge")


@pytest.mark.parametrize("guidance", ["light", "off"])
@pytest.mark.parametrize("refusal", TOO_LONG.values(), ids=TOO_LONG)
def test_a_task_that_is_too_long_names_the_window(tmp_path, refusal, guidance):
    with StandIn(refusal) as server:
        events = run(server, tmp_path, "word " * 3000, guidance=guidance)
    assert "larger window" in events[-1].message and len(server.completions) == 1


def test_a_model_that_chooses_to_say_nothing_is_only_nudged(tmp_path):
    silence = sse(chunk("stop"), {"choices": [], "usage": {"prompt_tokens": 3000, "completion_tokens": 1}})
    with StandIn(silence, final("Yes.")) as server:
        events = run(server, tmp_path, "word " * 3000, guidance="light")
    assert events[-1].answer == "Yes." and len(of_type(events, "nudge")) == 1


@pytest.mark.parametrize("guidance", ["full", "off"])
@pytest.mark.parametrize(("uncounted", "requests"), [(30, 1), (400, 2)])
@pytest.mark.parametrize(
    "wording",
    [
        "'max_tokens' is too large. This model's maximum context length is 4096 tokens and your request has {} input "
        "tokens.",
        "This model's maximum context length is 4096 tokens. However, you requested 999 output tokens and your prompt "
        "contains at least {} input tokens.",
    ],
)
def test_a_refused_reply_limit_costs_no_history(tmp_path, wording, uncounted, requests, guidance):
    def vllm(body):
        size = estimate_messages(body["messages"]) + uncounted
        return error(400, wording.format(size)) if size + body.get("max_tokens", 1) > 4096 else final("Yes.")

    listed = {"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 4096}]}
    with StandIn(vllm, routes={"/v1/models": listed}) as server:
        events = run(server, tmp_path, "word " * 2000, guidance=guidance)
    assert events[-1].answer == "Yes." and not of_type(events, "compaction")
    assert [body["messages"] for body in server.completions] == [server.completions[0]["messages"]] * requests
    assert server.completions[0]["max_tokens"] > 600


@pytest.mark.parametrize(
    "refusal",
    [error(400, "System role not supported"), error(500, "Conversation roles must alternate user/assistant")],
)
def test_a_template_without_a_system_role(tmp_path, refusal):
    steps = iter([action("read_file", path="p0.txt"), final("Seen.")])
    with StandIn(lambda body: refusal if body["messages"][0]["role"] == "system" else next(steps)) as server:
        assert run(server, tmp_path, guidance="light")[-1].answer == "Seen."
    (system, user, *rest), resent, _ = (body["messages"] for body in server.completions)
    assert resent == [{"role": "user", "content": f"{system['content']}\n\n{user['content']}"}, *rest]


@pytest.mark.parametrize("arguments", ["null", " ", "", None, "{}"])
def test_a_native_call_without_arguments(tmp_path, arguments):
    def now() -> str:
        return "noon"

    call = calls(("now", {}))
    call["tool_calls"][0]["function"]["arguments"] = arguments
    with StandIn(call, "Noon.") as server:
        events = run(server, tmp_path, "What time is it now?", [now], protocol="native", guidance="off")
    assert [seen.text for seen in of_type(events, "observation")] == ["noon"]
