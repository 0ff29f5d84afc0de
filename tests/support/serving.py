"""Our server for tests: in a thread, which is quick, or as the real command."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import uvicorn

from edge_agent.app.settings import Settings
from edge_agent.server.app import create_app
from edge_agent.server.config import ServerConfig
from edge_agent.server.launch import listen
from edge_agent.server.shared_engine import EngineKeeper, engine_settings

COMMAND = str(Path(sys.executable).with_name("edge-agent"))


def isolate(monkeypatch, folder):
    """Scratch user folders, none of the user's settings, and no downloads."""
    for name in list(os.environ):
        if name.startswith(("EDGE_AGENT_", "AGENT_", "SJSUJETSONTOOL_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def step(action, thought="", **arguments):
    return f"Thought: {thought}\nAction: {action}\nAction Input: {json.dumps(arguments)}"


def events(response):
    assert response.status_code == 200, response.text
    *lines, last = [line for line in response.text.split("\n") if line.startswith("data: ")]
    assert last == "data: [DONE]"
    return [json.loads(line.removeprefix("data: ")) for line in lines]


def eventually(check, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def client_of(url):
    return httpx2.Client(base_url=url, timeout=30, trust_env=False, verify=False)  # plain HTTP: load no certificates


@contextmanager
def in_thread(root, model_url, settings=None, **choices):
    """A client of a server on loopback, whatever `host` says."""
    usual = {"writes": False, "max_steps_hard": 12, "max_runs": 8, "host": "127.0.0.1", "token": None}
    usual |= {"roots": (root,), "allowed_hosts": (), "allowed_origins": (), "allowed_base_urls": ("*",)}
    settings = Settings(base_url=model_url, **{"guidance": "light"} | (settings or {}))
    config = ServerConfig(settings=settings, **usual | choices)
    with listen("127.0.0.1", 0) as listener, closing(EngineKeeper(engine_settings(config), print)) as keeper:
        app = create_app(config, keeper.address)
        server = uvicorn.Server(uvicorn.Config(app, ws="none", lifespan="off", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with client_of(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                yield client
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@contextmanager
def as_command(*flags):
    """The process, a client of it, and the first line that it printed."""
    process = subprocess.Popen([COMMAND, "serve", "--port", "0", *map(str, flags)], stderr=subprocess.PIPE, text=True)
    try:
        line = process.stderr.readline()
        port = re.search(r":(\d+)/agent", line)
        assert port, line
        with client_of(f"http://127.0.0.1:{port[1]}") as client:
            yield process, client, line
    finally:
        process.terminate()
        process.communicate(timeout=20)
