import json
import socket
import subprocess
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from support.programs import needs
from support.serving import COMMAND, client_of, events, eventually, isolate, step
from support.standin import StandIn

from edge_agent import services
from edge_agent.cli.main import cli
from edge_agent.errors import EdgeAgentError, UsageError
from edge_agent.services import background, processes

EXAMPLE = Path(__file__).parents[2] / "examples" / "sidecar"
SIDECAR = """
import os, signal, socket, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.Popen(["sleep", "60"], start_new_session=%s)
print("greeting", os.environ.get("GREETING"), "path", sys.path[1])
listener = socket.create_server(("127.0.0.1", 0))
time.sleep(60)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setattr(processes, "GRACE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv("AGENT_SIDECAR_PORT", str(free.getsockname()[1]))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my projéct").mkdir()
    yield (tmp_path / "my projéct").resolve()
    for service in [*services.running("agent"), *services.running("node")]:
        services.stop(service)


def command(*words):
    result = CliRunner().invoke(cli, list(map(str, words)), standalone_mode=False, catch_exceptions=False)
    return result.return_value, result.stdout


def only(kind):
    [service] = services.running(kind)
    return service


def are_gone(family):
    return not any(map(processes._is_alive, family))


def test_our_server_runs_in_the_background(project):
    (project / "random.py").write_text("raise SystemExit('the project stood in for the standard library')")
    assert command("agent", "status")[0] == 1
    status, said = command("agent", "bg", project, "--yes")
    assert status == 0 and only("agent").url() in said
    with client_of(only("agent").url()) as client:
        assert client.get("/health").json().items() >= {"default_root": str(project), "writes": True}.items()
    assert command("agent", "status")[0] == 0
    assert "not running" in command("agent", "stop", project.parent)[1]
    assert "Stopped" in command("agent", "stop")[1]
    assert command("agent", "status", project)[0] == 1


def test_a_restart_rereads_the_keys_and_ends_the_whole_tree(project, tmp_path, monkeypatch):
    (project / "agent_sidecar.py").write_text(SIDECAR % True)
    (tmp_path / "core" / "src" / "edge_agent").mkdir(parents=True)
    monkeypatch.setenv("SJSUJETSONTOOL_AGENT_DIR", str(project))
    monkeypatch.setenv("SJSUJETSONTOOL_EDGE_AGENT_DIR", "core")
    command("agent", "bg")
    first = only("agent").family()
    assert len(first) == 2
    (tmp_path / ".env.local").write_bytes(b"\xef\xbb\xbfGREETING=hello\r\n")
    command("agent", "bg")
    assert are_gone(first)
    assert only("agent").log_end() == f"greeting hello path {project.parent / 'core' / 'src'}"


def test_stop_finds_the_children_of_a_dead_leader(project):
    (project / "agent_sidecar.py").write_text(SIDECAR % False)
    command("agent", "bg", project)
    family, leader = only("agent").family(), psutil.Process(only("agent").pid)
    leader.kill()
    leader.wait()
    assert not are_gone(family)
    command("agent", "stop")
    assert are_gone(family)


def test_a_stale_record_harms_no_other_process(project):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as bystander:
        stale = services.Running("agent", str(project), bystander.pid, 1.0, "mark")
        record = background._file("agent", str(project), "json")
        try:
            for text in (json.dumps({"format": 1, **vars(stale)}), "{", "[]"):
                record.write_text(text)
                assert "not running" in command("agent", "stop", project)[1]
                services.stop(stale)
                assert bystander.poll() is None
        finally:
            bystander.kill()


@pytest.mark.parametrize(
    ("ending", "message"), [("sys.exit(7)", "ended with status 7"), ("time.sleep(60)", "opened no port")]
)
def test_a_failed_start_shows_the_logs_end(project, monkeypatch, ending, message):
    monkeypatch.setattr(background, "START_SECONDS", 1 if "sleep" in ending else 20)
    (project / "agent_sidecar.py").write_text(f"import sys, time; print('last words'); {ending}")
    with pytest.raises(EdgeAgentError, match=f"{message}.*\nlast words"):
        command("agent", "bg", project)
    assert not list(services.running("agent"))


def test_fg_becomes_the_sidecar(project):
    (project / "agent_sidecar.py").write_text("import sys; print(sys.argv[1:]); sys.exit(5)")
    done = subprocess.run([COMMAND, "agent", "fg", project, "--fast"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (5, "['--fast']\n")


@needs("npm")
def test_node_runs_the_dev_script_with_the_sidecars_url(project, monkeypatch):
    monkeypatch.setenv("npm_config_update_notifier", "false")
    monkeypatch.setenv("AGENT_SIDECAR_PORT", "8123")
    answer = "(_, response) => response.end(process.env.AGENT_SIDECAR_URL)"
    (project / "app.js").write_text(f"require('http').createServer({answer}).listen(0, '127.0.0.1')")
    scripts = {"scripts": {"start": "exit 1", "dev": "node app.js"}}
    (project / "package.json").write_text(json.dumps(scripts), encoding="utf-8-sig")
    command("node", "bg", project)
    family = only("node").family()
    with client_of(only("node").url()) as client:
        assert client.get("/").text == "http://127.0.0.1:8123"
    command("node", "stop")
    eventually(lambda: are_gone(family))


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "has no package.json"), ("{", "not valid JSON"), ("[]", "neither"), ('{"scripts": {}}', "neither")],
)
def test_a_project_that_cannot_run_is_explained(project, text, message):
    if text:
        (project / "package.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        command("node", "bg", project)


def test_the_example_sidecar_runs(project, monkeypatch):
    (project / "a.txt").write_text("1\n2\n3\n")
    with StandIn(step("count_lines", path="a.txt"), "Final Answer: Three.") as model:
        monkeypatch.setenv("EDGE_AGENT_BASE_URL", model.url)
        monkeypatch.setenv("AGENT_WORKSPACE", project.name)
        command("agent", "bg", EXAMPLE)
        with client_of(only("agent").url()) as client:
            seen = events(client.post("/run", json={"task": "Count the lines."}))
    assert [event["text"] for event in seen if event["type"] == "observation"] == ["3"]
    assert seen[-1]["type"] == "final"
