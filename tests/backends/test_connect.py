"""Telling servers apart, and where keys go."""

import subprocess
import sys

import pytest
from support.standin import Raw, StandIn, error

from edge_agent.backends import connect
from edge_agent.backends.base import Capabilities
from edge_agent.backends.wire import Server
from edge_agent.errors import BackendError, UsageError

ASK = [{"role": "user", "content": "hi"}]
KEY_NAMES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "nvidia": "NVIDIA_API_KEY"}


def test_the_import_is_light():
    code = "import sys, edge_agent.backends; print({'openai', 'httpx2', 'pydantic', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("routes", "kind", "capabilities"),
    [
        ({}, "openai-style", Capabilities()),
        (
            {"/props": {"default_generation_settings": {"n_ctx": 2048}}, "/apply-template": {"prompt": "?"}},
            "llama",
            Capabilities(2048, "grammar", True),
        ),
        (
            {"/v1/models": {"data": [{"id": "stand-in", "owned_by": "vllm", "max_model_len": 999}]}},
            "vllm",
            Capabilities(999, "grammar"),
        ),
        (
            {
                "/api/version": {"version": "0.34.0"},
                "/api/ps": {"models": [{"name": "stand-in", "context_length": 777}]},
            },
            "ollama",
            Capabilities(777, "schema"),
        ),
    ],
)
def test_a_url_is_enough(routes, kind, capabilities):
    with StandIn(routes=routes) as server:
        backend = connect(base_url=server.root)
    assert (backend.kind, backend.model, backend.capabilities, backend.local) == (kind, "stand-in", capabilities, True)
    assert server.completions == []


@pytest.mark.parametrize(
    "answer", [error(404, "no"), error(500, "no"), Raw(["<html>"]), {"data": [3, {"id": 4}], "version": "1"}]
)
def test_useless_metadata(answer):
    routes = dict.fromkeys(["/v1/models", "/props", "/api/version", "/api/ps"], answer)
    with StandIn("ok", routes=routes) as server:
        backend = connect(base_url=server.url, window=3000)
        assert (backend.kind, backend.capabilities.window, backend(ASK)) == ("openai-style", 3000, "ok")


@pytest.mark.parametrize("kind", [None, "llama", "ollama", "vllm", *KEY_NAMES])
def test_stored_keys_stay_away_from_other_urls(kind, monkeypatch):
    for name in [*KEY_NAMES.values(), "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"]:
        monkeypatch.setenv(name, "stored-secret")
    with StandIn(error(401, "who?")) as server, pytest.raises(BackendError, match="401"):
        connect(kind, base_url=server.url)(ASK)
    assert "stored-secret" not in repr(server.requests)


@pytest.mark.parametrize(("kind", "name"), KEY_NAMES.items())
def test_a_provider_gets_its_stored_key(kind, name, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv(name, raising=False)
    with pytest.raises(UsageError, match=name):
        connect(kind)
    (tmp_path / ".env.local").write_text(f"{name}=stored-secret\n")
    backend = connect(kind)  # sends nothing
    assert "stored-secret" in str(backend._server.headers)
    assert connect(base_url=backend._server.api).kind == kind


def test_a_given_key_is_sent_and_never_shown():
    with StandIn(error(401, "bad key abc123")) as server, pytest.raises(BackendError, match=r"bad key \[key\]"):
        connect(base_url=server.url, api_key="abc123\n")(ASK)
    assert server.requests[-1].headers["authorization"] == "Bearer abc123"


def test_redirects_and_cookies_are_not_followed():
    with StandIn("x") as other:
        moved = Raw([], 307, {"Location": f"{other.url}/chat/completions", "Set-Cookie": "a=b"})
        with StandIn(moved) as server:
            for _ in range(2):
                with pytest.raises(BackendError, match="Redirects"):
                    connect(base_url=server.url, api_key="abc123")(ASK)
    assert other.requests == []
    assert not any("cookie" in seen.headers for seen in server.requests)


@pytest.mark.parametrize(
    "arguments",
    [
        {"kind": "gpt"},
        {"base_url": "localhost:8080"},
        {"base_url": "http://127.0.0.1:port"},
        {"base_url": "http://me:pw@127.0.0.1/v1"},
        {"kind": "embedded", "base_url": "http://127.0.0.1/v1"},
        {"kind": "openai", "api_key": "a\nb"},
        {"temperature": float("nan")},
        {"window": 0},
    ],
)
def test_wrong_usage(arguments):
    with pytest.raises(UsageError):
        connect(**arguments)


@pytest.mark.parametrize("url", ["http://[", "http://a b/v1", "http:///v1"])
def test_what_cannot_be_a_host_is_refused_before_any_request(url):
    with pytest.raises(UsageError, match="must look like"):
        Server(url)
