import pytest
from support.command_line import new_user
from support.standin import StandIn


@pytest.fixture
def root(tmp_path, monkeypatch):
    return new_user(tmp_path, monkeypatch)


@pytest.fixture
def model():
    with StandIn("Final Answer: Done.") as server:
        yield server
