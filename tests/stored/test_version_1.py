"""What release 0.1.0 stored, or read from its user, still opens."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import DummyInput
from prompt_toolkit.output import DummyOutput
from support.command_line import new_user, write_config

from edge_agent import services
from edge_agent.app.config import BackendEntry, McpEntry, load_config
from edge_agent.cli.line_editor import line_editor
from edge_agent.common.folders import state_folder

SAMPLES = Path(__file__).parent / "version-1"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    return new_user(tmp_path, monkeypatch)


def test_the_config_file():
    folder = write_config((SAMPLES / "config.toml").read_bytes()).parent
    config = load_config()
    assert config.settings == replace(
        config.settings,
        backend="jetson",
        base_url="http://127.0.0.1:8080/v1",
        model="small",
        window=4096,
        temperature=0.2,
        protocol="text",
        guidance="light",
        max_steps=5,
        policy=("plan-first",),
        system_file=str(folder / "system.txt"),
        run_python=True,
    )
    assert config.tools == (str(folder / "my_tools.py"),)
    assert config.backends["jetson"] == BackendEntry(
        kind="llama",
        base_url="http://jetson.local:8080/v1",
        model="qwen3-4b",
        api_key_env="JETSON_API_KEY",
        window=8192,
        system="Keep answers short.",
    )
    assert config.mcp["notes"] == McpEntry(
        command="notes-server",
        args=("--stdio",),
        env=("NOTES_HOME", "LANG=C"),
        allow=("find", "add"),
        read_only=("find",),
    )
    assert config.mcp["wiki"] == McpEntry(url="http://127.0.0.1:9000/mcp", api_key_env="WIKI_API_KEY", enabled=False)


def test_a_service_that_was_started_before_the_upgrade_can_be_stopped():
    (sample,) = SAMPLES.glob("agent-*.json")
    record = state_folder("services") / sample.name
    with subprocess.Popen(["sleep", "20"], start_new_session=True) as process:
        alive = {"pid": process.pid, "created": psutil.Process(process.pid).create_time()}
        record.write_text(json.dumps(json.loads(sample.read_text()) | alive))
        (service,) = services.running("agent")
        assert (service.folder, service.pid) == ("/tmp/project", process.pid)
        services.stop(service)
        assert process.wait() < 0
    assert not record.exists()


def test_the_chat_history():
    shutil.copy(SAMPLES / "history-v1", state_folder("chat"))
    with create_app_session(DummyInput(), DummyOutput()):
        entries = list(line_editor([]).history.load_history_strings())
    assert entries == ["Où est le port ?\nDans app.py", "/agent on"]
