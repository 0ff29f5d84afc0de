import subprocess

import psutil
import pytest
from support.serving import COMMAND, as_command, events, eventually, step

from edge_agent.errors import EdgeAgentError
from edge_agent.server.launch import listen

TASK = {"task": "Say something."}


def test_open_to_the_network_with_two_workers(root, model, other_model, monkeypatch):
    monkeypatch.setenv("AGENT_WORKSPACE", str(root))
    monkeypatch.setenv("AGENT_MAX_STEPS", "3")
    with as_command("--host", "0.0.0.0", "--workers", 2, "--base-url", model.url) as (process, client, line):
        assert client.post("/run", json=TASK).status_code == 401
        client.get("/agent", params={"token": line.strip().partition("?token=")[2]})
        first, *_, last = events(client.post("/run", json=TASK))
        assert (first["root"], first["max_steps"], last["answer"]) == (str(root), 3, "Done.")
        assert client.post("/run", json=TASK | {"base_url": other_model.url}).status_code == 403
        children = psutil.Process(process.pid).children()
        assert len(children) >= 2
    assert process.returncode == 0

    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(is_gone, children)))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "missing.gguf"], "No model at 'missing.gguf'"),
        (["--allow-origin", "localhost:3000"], "must look like http://localhost:3000"),
        (["--yes", "--ask"], "contradict"),
    ],
)
def test_a_mistake_ends_the_server(root, flags, message):
    done = subprocess.run([COMMAND, "serve", "--port", "0", *flags], cwd=root, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_a_port_in_use_is_explained():
    with listen("127.0.0.1", 0) as taken, pytest.raises(EdgeAgentError, match="Try another --port"):
        listen("127.0.0.1", taken.getsockname()[1])


def test_the_operator_names_the_check_and_the_protected_files(root, model):
    model.replies = [step("write_file", path=path, content="a") for path in ("a.lock", "a.txt")] + ["Final Answer: Ok."]
    flags = ["--dir", root, "--yes", "--base-url", model.url, "--guidance", "light", "--protect", "*.lock"]
    with as_command(*flags, "--check", "test -e a.txt") as (_, client, _):
        final = events(client.post("/run", json={"task": "Create a.txt."}))[-1]
    assert (final["check"], final["changed"]) == ("passed", ["a.txt"])
