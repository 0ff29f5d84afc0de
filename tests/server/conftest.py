from contextlib import ExitStack

import pytest
from support.browser import browser, page  # noqa: F401
from support.serving import in_thread, isolate
from support.standin import StandIn


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home" / "edge-agent").mkdir(parents=True)
    isolate(monkeypatch, tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "work" / "sub").mkdir(parents=True)
    (tmp_path / "work" / "app.py").write_text("TIMEOUT = 15\n")
    return (tmp_path / "work").resolve()


@pytest.fixture
def model():
    with StandIn("Final Answer: Done.") as server:
        yield server


@pytest.fixture
def other_model():
    with StandIn("Final Answer: Done elsewhere.", model="other") as server:
        yield server


@pytest.fixture
def start(root, model):
    with ExitStack() as servers:
        yield lambda url=model.url, **choices: servers.enter_context(in_thread(root, url, **choices))
