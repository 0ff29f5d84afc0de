import pytest

from edge_agent.backends import remote


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(remote, "FIRST_RETRY_SECONDS", 0.001)
