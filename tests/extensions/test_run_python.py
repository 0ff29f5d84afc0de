import os
import re
import socket
import sys
import time
import venv
from pathlib import Path

import psutil
import pytest

from edge_agent import UsageError
from edge_agent.app.assembly import build_agent
from edge_agent.app.extensions import run_python
from edge_agent.app.settings import Settings
from edge_agent.backends.function import TextFunction

KEY = "-----BEGIN PRIVATE KEY-----\nhidden\n"
NO_SANDBOX = run_python.sandbox_problem()
needs_sandbox = pytest.mark.skipif(bool(NO_SANDBOX), reason=str(NO_SANDBOX))


def run(code, root=".", approve=None, **settings):
    agent = build_agent(Settings(**{"run_python": True} | settings), TextFunction(str), root, approve)
    return agent.tools.dispatch("run_python", {"code": code})


@pytest.fixture(params=[pytest.param("sandboxed", marks=needs_sandbox), "unsafe"])
def either(request, monkeypatch):
    if request.param == "unsafe":
        monkeypatch.setattr(run_python, "sandbox_problem", lambda: "there is none.")
    return lambda code: run(code, unsafe_python=True)


def test_it_is_opt_in_asks_for_consent_and_needs_a_sandbox(monkeypatch):
    assert "unknown tool" in run("1", run_python=False)
    assert "declined" in run("1", approve=lambda _: False, unsafe_python=True)
    assert "read-only" in run("1", read_only=True, unsafe_python=True)
    monkeypatch.setattr(run_python, "sandbox_problem", lambda: "there is none.")
    with pytest.raises(UsageError, match="--unsafe-python"):
        run("1")


def test_it_works_in_the_workspace(either, workspace):
    (workspace / "resource.py").write_text("raise SystemExit('imported')")
    assert either("import app, numpy\nopen('out.txt', 'w').write('é')\nprint('é')\napp.PORT + 1") == "é\n81"
    assert sorted(os.listdir(workspace)) == ["app.py", "out.txt", "resource.py"]
    failure = either("print('x' * 20000)\n1 / 0")
    assert failure.startswith("ERROR") and failure.endswith("division by zero") and 'File "<code>", line 2' in failure


@needs_sandbox
def test_our_own_virtual_environment_may_be_in_the_workspace(workspace, monkeypatch):
    venv.create(workspace / ".venv", symlinks=True)
    monkeypatch.setattr(sys, "prefix", str(workspace / ".venv"))
    monkeypatch.setattr(sys, "executable", str(workspace / ".venv/bin/python"))
    assert run("import sys; print(sys.prefix)") == str(workspace / ".venv")
    assert "Read-only" in run("open('.venv/lib/planted', 'w')")


def test_it_gets_no_keys(either, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://me:word@here")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    names = either("import os; sorted(os.environ)")
    assert "PATH" in names and "DATABASE_URL" not in names and "OPENAI" not in names


def test_its_limits(either, monkeypatch):
    assert re.search("MemoryError|MB of memory", either("len(b'x' * 2_000_000_000)"))
    assert "1 MB of output" in either("while True: print('x' * 999)")
    assert "64 processes" in either(
        "import subprocess\n[subprocess.Popen(['sleep', '9']) for _ in range(70)][0].wait()"
    )
    monkeypatch.setattr(run_python, "MEMORY_BYTES", 150_000_000)  # which no one process of these passes
    assert "150 MB of memory" in either("import os, time\nos.fork(); os.fork()\nx = b'x' * 50_000_000\ntime.sleep(9)")
    monkeypatch.setattr(run_python, "SECONDS", 1)
    assert "1 seconds" in either("import os\nos.close(1); os.close(2)\nwhile True: pass")


def test_its_children_end_with_it(either):
    marker = f"99.{time.time_ns()}"
    assert either(f"import subprocess\nchild = subprocess.Popen(['sleep', '{marker}'])\nprint('left')") == "left"
    left = [process for process in psutil.process_iter(["cmdline"]) if marker in (process.info["cmdline"] or ())]
    psutil.wait_procs(left, 5)
    assert not any(marker in (process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"]))


@needs_sandbox
def test_the_sandbox_has_no_network(workspace):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(socket.AF_UNIX) as local:
        local.bind("service.sock")
        local.listen()
        assert "refused" in run(f"import socket; socket.create_connection({listener.getsockname()}, 2)")
        assert run("import socket; socket.socket(socket.AF_UNIX).connect('service.sock')").startswith("ERROR")


@pytest.mark.parametrize("path", [".env", "ignored/deep/.env.local", "ignored/deploy", "../home/notes", "link"])
@needs_sandbox
def test_the_sandbox_hides_secrets_and_the_home_folder(workspace, path):
    (workspace / ".gitignore").write_text("ignored/\n.env")
    (workspace / "ignored/deep").mkdir(parents=True)
    (workspace / "link").symlink_to(Path.home() / "linked")
    (workspace / path).write_text(KEY if path.endswith("deploy") else "hidden")
    assert run(f"print(open({path!r}).read())").startswith("ERROR")
    assert run(f"import os; os.rename({path!r}, 'moved'); print(open('moved').read())").startswith("ERROR")


@needs_sandbox
def test_secrets_stay_hidden_in_and_behind_a_git_folder(workspace):
    for folder in ("a", "b/.git"):
        (workspace / folder).mkdir(parents=True)
        (workspace / folder / ".env").write_text("hidden")
    (workspace / "b/sub").mkdir()
    (workspace / "b/sub/.git").symlink_to("../../a")
    assert all("PermissionError" in run(f"open('{folder}/.env')") for folder in ("a", "b/.git"))


@needs_sandbox
def test_secrets_can_be_allowed_but_the_home_folder_cannot(workspace, tmp_path):
    (workspace / ".env").write_text("seen")
    assert run("print(open('.env').read())", allow_secrets=True) == "seen"
    (Path.home() / "notes").touch()
    assert run("import os; os.listdir('home')", root=tmp_path) == "[]"
    assert "private" in run("1", root=Path.home())


@needs_sandbox
def test_the_sandbox_writes_only_in_the_workspace_and_not_in_git(workspace, tmp_path):
    for folder in (".git", "vendor/lib/.git"):
        (workspace / folder).mkdir(parents=True)
        assert "Read-only" in run(f"open('{folder}/config', 'w')")
    assert "Read-only" in run("import sys; open(sys.prefix + '/lib/planted', 'w')")
    run(f"open({str(tmp_path / 'outside')!r}, 'w')")
    assert not (tmp_path / "outside").exists()
    assert "CapEff:\t0000000000000000" in run("print(open('/proc/self/status').read())")
