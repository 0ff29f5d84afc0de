"""Fixtures and helpers for tests of the file tools and the run log."""

import resource
from contextlib import contextmanager

import pytest

from edge_agent import Tools

KEY = "sk-test-0123456789abcdefghij"


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("SERPAPI_API_KEY", raising=False)
    monkeypatch.setenv("SOME_API_KEY", KEY)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def call(root):
    return lambda tool, /, **args: Tools(root).dispatch(tool, args)


def put(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def snapshot(root):
    """Modes and bytes of all that is in a folder."""
    return {str(p.relative_to(root)): (p.lstat().st_mode, p.is_file() and p.read_bytes()) for p in root.rglob("*")}


@contextmanager
def disk_with_room_for(size):
    """No file can grow past the size, whoever the user is."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
