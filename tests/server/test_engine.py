"""The shared engine, with a stand-in in the place of llama.cpp."""

import threading
from types import SimpleNamespace

import pytest
from support.serving import events

from edge_agent.backends.embedded import Embedded, Endpoint
from edge_agent.errors import BackendError
from edge_agent.server import shared_engine
from edge_agent.server.launch import listen

TASK = {"task": "Say something."}


@pytest.fixture
def engine(monkeypatch, model):
    state = SimpleNamespace(loads=[], may_finish=threading.Event(), failure=None, url=model.url)
    state.may_finish.set()

    class Loaded(Embedded):
        def __init__(self, settings, notify):
            state.loads.append(settings.model)
            notify("Downloading: 40%")
            state.may_finish.wait(20)
            if state.failure:
                raise state.failure
            self.model, self.endpoint = "own.gguf", Endpoint(state.url, "own.gguf", "engine-key")

        def close(self):
            pass

    monkeypatch.setattr(shared_engine, "build_backend", Loaded)
    return state


def test_runs_wait_for_one_load_while_health_answers(start, engine):
    engine.may_finish.clear()
    client = start(None, settings={"model": "models/own.gguf"})
    with client.stream("POST", "/run", json=TASK) as response:
        lines = response.iter_lines()
        assert ": Downloading: 40%" in lines
        assert client.get("/health").json()["ok"]
        engine.may_finish.set()
        assert any('"answer": "Done."' in line for line in lines)
    assert events(client.post("/run", json=TASK | {"model": "own.gguf"}))[0]["model"] == "own.gguf"
    assert engine.loads == ["models/own.gguf"]


def test_a_request_cannot_load_another_model(start, engine, root, home):
    (home / "edge-agent" / "config.toml").write_text('[backends.big]\nkind = "embedded"\nmodel = "big.gguf"\n')
    client = start()
    for name in (str(root / "app.py"), "someone/model:Q4_K_M"):
        assert client.post("/run", json=TASK | {"backend": "embedded", "model": name}).json()["field"] == "model"
    assert client.post("/run", json=TASK | {"backend": "big"}).json()["field"] == "backend"
    assert engine.loads == []
    assert events(client.post("/run", json=TASK | {"backend": "embedded"}))[-1]["answer"] == "Done."
    assert engine.loads == [None]


def test_a_failed_load_and_a_dead_engine_are_tried_again(start, engine, model):
    client = start(None)
    engine.failure = BackendError("Memory is short.")
    [failure] = events(client.post("/run", json=TASK))
    assert (failure["type"], failure["message"]) == ("error", "Memory is short.")
    with listen("127.0.0.1", 0) as dying:
        engine.failure, engine.url = None, f"http://127.0.0.1:{dying.getsockname()[1]}/v1"
        threading.Thread(target=lambda: (dying.accept()[0].close(), dying.close())).start()
        assert events(client.post("/run", json=TASK))[-1]["type"] == "error"
    engine.url = model.url
    assert events(client.post("/run", json=TASK))[-1]["answer"] == "Done."
    assert len(engine.loads) == 3
