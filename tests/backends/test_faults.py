"""A server that dies, stalls, refuses or sends rubbish."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.standin import DIE, HANG, Raw, StandIn, chunk, completion, error, sse

from edge_agent.backends import connect, wire
from edge_agent.backends.base import Delta, Request, Waiting
from edge_agent.backends.draft import Draft
from edge_agent.backends.failures import CHECK_THE_URL
from edge_agent.errors import BackendError, ContextOverflow

ASK = [{"role": "user", "content": "hi"}]


def ask(server, **fields):
    return list(connect(base_url=server.url).stream(Request(ASK, **fields)))[-1]


@pytest.mark.parametrize("ending", [[DIE], [], ["data: [DONE]\n\n"], ["data: {oops\n\n"], [{"error": "boom"}]])
def test_a_reply_that_breaks_off_is_an_error_and_is_not_repeated(ending):
    with StandIn(sse(chunk(content="half"), *ending), "whole") as server, pytest.raises(BackendError):
        ask(server)
    assert len(server.completions) == 1


@pytest.mark.parametrize(
    "fault",
    [sse(DIE), sse(chunk(role="assistant")), error(500, "oops"), error(429, "slow", {"Retry-After": "0"})],
)
def test_a_fault_before_any_text_is_retried(fault):
    with StandIn(fault, fault, "fine") as server:
        assert ask(server).text == "fine"


@pytest.mark.parametrize(
    ("fault", "requests"),
    [
        (error(500, "no luck"), 3),
        (error(429, "no luck", type="insufficient_quota"), 1),
        (error(429, "no luck", {"Retry-After": "3600"}), 1),
        (error(500, "no luck", {"x-should-retry": "false"}), 1),
        (error(401, "no luck"), 1),
        (Raw([{"status": 404, "title": "Not Found", "detail": "no luck"}], 404), 1),
    ],
)
def test_retries_are_bounded(fault, requests):
    with StandIn(fault) as server, pytest.raises(BackendError, match="no luck"):
        ask(server)
    assert len(server.completions) == requests


@pytest.mark.parametrize(
    "rubbish",
    [
        "<html>\x1b[2Jhello</html>",
        b"\xff\xfe\x00",
        "[1, 2]",
        "{}",
        '{"a":' * 100_000,
        {"choices": 7},
        {"choices": [{"delta": {"content": 5}, "finish_reason": "stop"}]},
        {"choices": [{"delta": {"reasoning": {"a": 1}}, "finish_reason": "stop"}]},
        {"usage": {"prompt_tokens": float("inf")}},
    ],
    ids=range(9),
)
def test_rubbish_is_a_printable_error(rubbish):
    with StandIn(Raw([rubbish])) as server, pytest.raises(BackendError) as caught:
        ask(server)
    assert str(caught.value).isprintable()


def test_death_after_the_finish_loses_nothing():
    with StandIn(sse(chunk("stop", content="all"), DIE)) as server:
        assert ask(server).text == "all"


@pytest.mark.parametrize("silence", [Raw([HANG]), sse(": ping\n\n", HANG)])
def test_silence_gives_signs_of_life_and_closing_hangs_up(silence):
    with StandIn(silence) as server:
        stream = connect(base_url=server.url).stream(Request(ASK))
        assert next(stream) == Waiting()
        assert server.hanging.wait(30)
        stream.close()
        assert server.hung_up.wait(30)


def test_a_stall_ends_at_the_limit(monkeypatch):
    monkeypatch.setattr(wire, "STALL_SECONDS", 0.3)
    with StandIn(sse(chunk(content="a"), HANG)) as server, pytest.raises(BackendError, match="sent nothing for"):
        ask(server)


def test_an_endless_reply_ends_at_the_limit(monkeypatch):
    monkeypatch.setattr(wire, "LARGEST_RESPONSE", 10**6)
    with StandIn(Raw(["x" * 2 * 10**6, HANG])) as server, pytest.raises(BackendError, match="more than 1 MB"):
        ask(server)


def test_nothing_listening():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(BackendError, match=r"Cannot reach.*Start the server"):
            connect(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")


def test_a_loading_server_is_waited_for():
    notices = []
    with StandIn(*[error(503, "Loading model", type="unavailable_error")] * 4, "up") as server:
        assert connect(base_url=server.url, notify=notices.append)(ASK) == "up"
    assert notices == [f"Waiting for {server.root} to load its model"]


@pytest.mark.parametrize(
    ("refusal", "window", "prompt"),
    [
        (error(400, "x", type="exceed_context_size_error", n_ctx=512, n_prompt_tokens=900), 512, 900),
        (sse({"error": {"message": "x", "type": "exceed_context_size_error"}}), None, None),
        (error(400, "x", code="context_length_exceeded"), None, None),
        (error(400, "prompt is too long: 210 tokens > 200 maximum"), 200, 210),
        (Raw([{"object": "error", "message": "maximum context length is 64 tokens; at least 65"}], 400), 64, None),
        (Raw([{"error": "the prompt is longer than the context length currently available"}], 400), None, None),
        (Raw([{"error": "the input length exceeds the context length"}], 400), None, None),
        (Raw([{"error": "greater than the context length (n_keep: 900>= n_ctx: 512). Try"}], 400), 512, 900),
        (Raw([{"error": "Cannot truncate prompt with n_keep (900) >= n_ctx (512)"}], 400), 512, 900),
        (error(400, "Trying to keep the first 900 tokens, with context length of only 512 tokens"), 512, 900),
        (error(500, "Context size has been exceeded.", type="server_error"), None, None),
        (error(500, "context shift is disabled", type="server_error"), None, None),
    ],
)
def test_overflow(refusal, window, prompt):
    with StandIn(refusal) as server, pytest.raises(ContextOverflow) as caught:
        ask(server)
    assert (caught.value.window, caught.value.prompt_tokens, len(server.completions)) == (window, prompt, 1)


@pytest.mark.parametrize(
    "fault", [error(500, "context deadline exceeded"), error(400, "Failed to load model: lower the context length")]
)
def test_not_every_context_is_an_overflow(fault):
    with StandIn(fault) as server, pytest.raises(BackendError) as caught:
        ask(server)
    assert not isinstance(caught.value, ContextOverflow)


PAGE = "<html><head><title>502 Bad Gateway</title><style>p {}</style></head></html>"


@pytest.mark.parametrize(
    ("fault", "ending"),
    [
        (error(400, "odd"), "odd. Check the model's name, or try another --protocol or --guidance off."),
        (error(429, "busy"), "busy. Try again later, or raise the account's rate limit."),
        (error(429, "busy", {"Retry-After": "3600"}), "busy. Try again in 3,600 seconds."),
        (error(429, "spent", type="insufficient_quota"), "spent. Check the account's credit."),
        (error(503, "down"), "down. Try again later, or see the server's log."),
        (Raw([PAGE], 502), "502: a web page, '502 Bad Gateway'. Try again later, or see the server's log."),
        (Raw([PAGE]), CHECK_THE_URL),
        (Raw([{"status": "ok"}]), CHECK_THE_URL),
        (Raw([{"choices": 7}]), CHECK_THE_URL),
    ],
)
def test_every_failure_says_what_to_do(fault, ending):
    with StandIn(fault) as server, pytest.raises(BackendError) as caught:
        ask(server)
    assert str(caught.value).endswith(ending)


def test_a_wait_that_the_server_asks_for_is_shown():
    notices = []
    with StandIn(error(429, "busy", {"Retry-After": "0.05"}), "fine") as server:
        assert connect(base_url=server.url, notify=notices.append)(ASK) == "fine"
    assert notices == [f"{server.root} answered HTTP 429: busy. Waiting 0.05 s, as it asks."]


@pytest.mark.parametrize(
    ("model", "fault"),
    [("old-7b", error(410, "gone")), ("old-7b", error(404, "no")), ("olde-7b", error(400, "Invalid model"))],
)
def test_a_retired_or_unknown_model_is_answered_with_the_list(model, fault):
    listed = {"data": [{"id": name} for name in ("old-7b", *(f"zz{n}" for n in range(30)), "new-7b")]}
    with StandIn(fault, routes={"/v1/models": listed}) as server, pytest.raises(BackendError) as caught:
        connect("nvidia", base_url=server.url, model=model)(ASK)
    assert re.search(rf"not serve '{model}'. Choose with --model from: (old-7b, )?new-7b, .* more", str(caught.value))


def test_refused_parameters_are_dropped_for_good_and_text_is_cut_here():
    def strict(body):
        if "stop" in body:
            return error(400, "Unsupported parameter", param="stop")
        if "temperature" in body:
            return error(400, "`temperature` is deprecated for this model")
        return "act\nObservation: invented"

    with StandIn(strict) as server:
        backend = connect("openai", base_url=server.url)
        for _ in range(2):
            *deltas, reply = backend.stream(Request(ASK, stop=("\nObservation:",)))
            assert reply.text == "".join(delta.text for delta in deltas if isinstance(delta, Delta)) == "act"
    assert len(server.completions) == 4


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab\n", max_size=4)), st.text("ab\n", min_size=1, max_size=4))
def test_the_cut_does_not_depend_on_how_text_arrives(pieces, stop):
    draft = Draft((stop,), prefill="go:")
    for piece in pieces:
        draft.write(piece)
    reply = draft.reply()
    assert reply.text == "".join(delta.text for delta in draft.take()) == "go:" + "".join(pieces).split(stop)[0]


def test_odd_but_valid_framing():
    data = 'data:{"choices":[{"delta":{"content":"é\u2028\\ud800"},"finish_reason":"length"}]}\r\n\r\n'.encode()
    with StandIn(sse(*(bytes([byte]) for byte in data))) as server:
        reply = ask(server)
    assert (reply.text, reply.truncated) == ("é\u2028?", True)


@pytest.mark.parametrize(
    "whole", [completion("plain", stream=False), Raw(['{\n "choices": [{"message":\n{"content": "plain"}}]\n}'])]
)
def test_a_server_that_does_not_stream(whole):
    with StandIn(whole) as server:
        assert ask(server).text == "plain"


def test_one_back_end_serves_many_threads():
    words = [str(n) for n in range(200)]
    with StandIn(lambda body: body["messages"][0]["content"]) as server, ThreadPoolExecutor(200) as pool:
        backend = connect(base_url=server.url)
        assert list(pool.map(lambda word: backend([{"role": "user", "content": word}]), words)) == words
