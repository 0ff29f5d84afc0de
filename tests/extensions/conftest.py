import pytest
from support.command_line import new_user


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    return new_user(tmp_path, monkeypatch)
