import json
from pathlib import Path

import pytest

from edge_agent.triage.evidence import gather

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("EDGE_AGENT_OSV_URL", "no-such-scheme://")  # no test can reach the real service


@pytest.fixture
def examples():
    return REPOSITORY / "examples"


@pytest.fixture
def shared():
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture
def project(tmp_path):
    """Writes files into a project whose name has a space and an accent."""

    def write(files):
        root = tmp_path / "mon café"
        root.mkdir(exist_ok=True)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    return write


@pytest.fixture
def triage(project, tmp_path):
    """Triages files against one advisory for every version of a package."""

    def run(files, package="pyyaml", details=""):
        span = {"type": "ECOSYSTEM", "events": [{"introduced": "0"}]}
        affected = {"package": {"ecosystem": "PyPI", "name": package}, "ranges": [span]}
        (tmp_path / "one.json").write_text(json.dumps({"id": "TEST-1", "details": details, "affected": [affected]}))
        return gather(project(files), tmp_path / "one.json")

    return run
