"""The embedded engine and a real llama-server, with a real model."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict

import psutil
import pytest
from support.real_models import SMALL_MODEL, llama_server, small_model_path

from edge_agent.backends import connect, prefixes
from edge_agent.backends.base import Delta, Request
from edge_agent.errors import BackendError, ContextOverflow

pytestmark = pytest.mark.model

ASK = [{"role": "user", "content": "What is the capital of France?"}]
LEAD_IN = "The capital of France is"  # a tiny model's free choice of words differs between processors


def last(backend, messages=ASK, **fields):
    return list(backend.stream(Request(messages, **fields)))[-1]


@pytest.fixture(scope="module")
def path():
    return str(small_model_path())


@pytest.fixture(scope="module", params=["embedded", "llama"])
def backend(request, path):
    if request.param == "embedded":
        with closing(connect(model=path, window=2048)) as embedded:
            yield embedded
    else:
        with llama_server(window=2048) as url:
            yield connect(base_url=url)


@pytest.fixture
def embedded(path, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with closing(connect(model=path)) as backend:
        yield backend


def test_the_converted_model_knows_things(backend):
    assert "Paris" in last(backend, prefill=LEAD_IN, max_tokens=12).text
    assert (backend.capabilities.window, backend.capabilities.prefill) == (2048, True)


@pytest.mark.parametrize("prefill", ["Final Answer: ", '<tool_call>[{"name": "', "<think>é\n"])
def test_prefill_and_grammar(backend, prefill):
    rest = 'x"}]</tool_call> {"cut'
    *items, reply = backend.stream(Request(ASK, prefill=prefill, grammar=f"root ::= {json.dumps(rest)}"))
    deltas = [item.text for item in items if isinstance(item, Delta)]
    assert (deltas[0], "".join(deltas), reply.text, reply.truncated) == (prefill, prefill + rest, prefill + rest, False)
    after = last(backend, [*ASK, reply.message, *ASK], prefill=prefill, max_tokens=1)
    assert after.tokens.cached >= reply.tokens.read + reply.tokens.cached - 1


def test_the_odds_of_the_first_token(backend):
    odds = last(backend, prefill=LEAD_IN, max_tokens=2, token_odds=5).token_odds
    assert backend.capabilities.token_odds and len(odds) == 5 and " Paris" in odds and 0.3 < sum(odds.values()) <= 1
    assert not last(backend, prefill=LEAD_IN, max_tokens=1).token_odds


def test_the_odds_of_what_is_written(backend):
    def written(text):
        reply = last(backend, prefill=LEAD_IN, grammar=f'root ::= "{text}"', written_odds=True)
        assert "".join(token for token, _ in reply.written_odds) == text
        return reply.written_odds[0][1]

    assert written(" zebra") < -5 < written(" Paris") <= 0
    assert not last(backend, prefill=LEAD_IN, max_tokens=1).written_odds


def test_stop_limit_and_schema(backend):
    assert last(backend, grammar='root ::= "one END two"', stop=("END",)).text == "one "
    assert last(backend, prefill="1, 2,", max_tokens=2).truncated
    schema = {"type": "object", "properties": {"ok": {"const": 7}}, "required": ["ok"]}
    assert json.loads(last(backend, json_schema=schema, max_tokens=40).text) == {"ok": 7}


@pytest.mark.parametrize("prefill", ["", "So"])
def test_overflow(backend, prefill):
    with pytest.raises(ContextOverflow) as caught:
        last(backend, [{"role": "user", "content": "word " * 3000}], prefill=prefill)
    assert caught.value.window == 2048 < caught.value.prompt_tokens


def test_native_tools_need_a_template(backend):
    with pytest.raises(BackendError, match="has no tools"):
        last(backend, tools=[{"type": "function", "function": {"name": "f"}}])


TEMPLATE_WITH_TOOLS = r"""
{%- for tool in tools %}{{ tool | tojson }}{% endfor %}{{ 'Call so: FORM' }}
{%- for message in messages %}{{ '\n' + message.role + ': ' + (message.content or '') }}{% endfor %}
{{- '\nassistant: ' }}
"""


@pytest.mark.parametrize(
    ("form", "has_tags"), [(r'<tool_call>\n{"name": N, "arguments": A}', True), (r"<tool_call>\n<function=N>", False)]
)
def test_a_template_that_asks_for_tagged_json_lists_the_tools_under_a_grammar(tmp_path, form, has_tags):
    (tmp_path / "template").write_text(TEMPLATE_WITH_TOOLS.replace("FORM", form))
    tools = [{"type": "function", "function": {"name": "f", "description": "far " * 100, "parameters": {}}}]
    with llama_server("--jinja", "--chat-template-file", str(tmp_path / "template")) as url:
        backend = connect("llama", base_url=url)
        reply = last(backend, tools=tools, grammar=r'root ::= "<tool_call>\n{}\n</tool_call>"')
    assert backend.capabilities.call_tags == has_tags
    assert reply.text == "<tool_call>\n{}\n</tool_call>" and reply.tokens.read > 100


def test_requests_queue(backend):
    numbers = [str(n) for n in range(24)]
    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(lambda n: last(backend, grammar=f'root ::= "{n}"').text, numbers)) == numbers


def test_closing_stops_the_reading(embedded):
    long = [{"role": "user", "content": "word " * 3900}]
    with closing(embedded.stream(Request(long))) as stream:
        next(item for item in stream if item.read)
    with closing(embedded.stream(Request(long))) as stream:
        resumed = next(item for item in stream if item.total)
    assert resumed.read < resumed.total - 1


def test_the_port_needs_the_key(embedded):
    assert last(connect("llama", **asdict(embedded.endpoint)), prefill="a", grammar='root ::= "b"').text == "ab"
    with pytest.raises(BackendError, match="401"):
        connect("llama", base_url=embedded.endpoint.base_url)(ASK)


def test_a_dead_engine_is_reported_and_replaced(embedded):
    address = embedded.endpoint.base_url
    stream = embedded.stream(Request(ASK, grammar='root ::= "a" root'))
    next(item for item in stream if isinstance(item, Delta))
    embedded._engine._process.kill()
    with pytest.raises(BackendError, match="engine stopped"):
        list(stream)
    assert last(embedded, grammar='root ::= "b"').text == "b"
    assert address.startswith(embedded._engine.address)


def test_prefixes_outlive_the_process_and_hold_no_task(embedded, path, monkeypatch):
    def run(backend, word):
        return last(backend, [{"role": "system", "content": f"{word} " * 100}, *ASK], fixed_messages=1, max_tokens=4)

    cold = run(embedded, "one")
    run(embedded, "two")
    assert cold.tokens.cached == 0
    assert run(embedded, "one").tokens.cached > 100
    folder = embedded._prefixes._folder
    with closing(connect(model=path)) as fresh:
        warm = run(fresh, "one")
        assert (warm.text, warm.tokens.cached > 100) == (cold.text, True)
        [france] = fresh._server.ask(f"{fresh._server.root}/tokenize", {"content": " France"})["tokens"]
        assert len(list(folder.iterdir())) == 2
        for file in folder.iterdir():
            assert france.to_bytes(4, "little") not in file.read_bytes()[:600]
            size = file.stat().st_size
            os.truncate(file, size // 2)
        assert run(fresh, "two").tokens.read > 100
        monkeypatch.setattr(prefixes, "DISK_BYTES", size + 1000)
        run(fresh, "three")
        assert len(list(folder.iterdir())) == 1


def test_a_model_without_a_template(path, tmp_path):
    base = tmp_path / "base.gguf"
    base.write_bytes(small_model_path().read_bytes().replace(b"tokenizer.chat_template", b"tokenizer.none_template"))
    with closing(connect(model=str(base))) as backend:
        assert backend._prompt(Request(ASK)) == f"User:\n{ASK[0]['content']}\n\nAssistant:\n"
        assert last(backend, grammar=r'root ::= "Paris\n\nUser: more"').text == "Paris"
        assert "Paris" in last(backend, prefill=LEAD_IN, max_tokens=20).text


def test_a_damaged_file(tmp_path):
    cut = tmp_path / "cut.gguf"
    cut.write_bytes(small_model_path().read_bytes()[:5_000_000])
    with pytest.raises(BackendError, match=r"could not load.*damaged"):
        connect(model=str(cut))


def test_a_missing_system_library(tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text('raise ImportError("libgomp.so.1: cannot open shared object file")')
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(BackendError, match="apt install libgomp1"):
        connect(model=SMALL_MODEL)


_PARENT = """
import sys
from edge_agent.backends import connect
from edge_agent.backends.base import Request
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
backend = connect(model=sys.argv[1])
try:
    for _ in backend.stream(Request([{"role": "user", "content": "word " * 3000}], grammar='root ::= "a" root')):
        print(flush=True)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(("death", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_engine_is_left_behind(path, death, status):
    with subprocess.Popen([sys.executable, "-c", _PARENT, path], stdout=-1, stderr=-1) as parent:
        parent.stdout.readline()
        [engine] = psutil.Process(parent.pid).children()
        parent.send_signal(death)
        assert (parent.wait(60), parent.stderr.read()) == (status, b"")
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 60
        while engine.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
