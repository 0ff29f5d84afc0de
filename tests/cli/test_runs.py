import json
import subprocess

from support.command_line import COMMAND, DONE, EDIT, action, at, edge_agent
from support.standin import HANG, Raw, StandIn

CHANGE = "Change the port to 81 in app.py, and create notes"
CREATE = action("write_file", path="notes/a.txt", content="x")


def listed(*flags):
    return [json.loads(line) for line in edge_agent("runs", "--json", *flags).stdout.splitlines()]


def test_list_show_and_undo(workspace, tmp_path):
    assert "No runs" in edge_agent("runs").stderr
    with StandIn(EDIT, DONE, CREATE, DONE) as server:
        for task in (CHANGE, CHANGE, "Why\x1b[2J?"):
            edge_agent("run", task, "--yes", *at(server))
    runs = listed()
    assert [run["changed"] for run in runs] == [[], ["notes/a.txt"], ["app.py"]] and not listed("--dir", tmp_path)
    assert f"{runs[0]['id']}  answered" in (table := edge_agent("runs").stdout) and "Why\\x1b[2J?" in table
    replay = edge_agent("show", runs[2]["id"][-8:]).stdout
    assert "+PORT = 81" in replay and " s, 20 tokens read" in replay
    assert json.loads(edge_agent("show", "--json").stdout.splitlines()[0])["run_id"] == runs[0]["id"]

    assert edge_agent("undo").stdout == "Removed notes/a.txt\n"
    (workspace / "app.py").write_text("mine")
    assert edge_agent("undo").returncode == 1 and (workspace / "app.py").read_text() == "mine"
    (workspace / "app.py").write_bytes(b"PORT = 81\r\n")
    assert edge_agent("undo").stdout == "Restored app.py\n"
    assert {path.name: path.read_bytes() for path in workspace.iterdir()} == {"app.py": b"PORT = 80\r\n"}
    assert [edge_agent(*command).returncode for command in (["undo"], ["resume"], ["show", "zz"])] == [2, 2, 2]


def test_resume_after_a_kill_keeps_the_settings_but_not_the_consent(workspace, tmp_path, monkeypatch):
    with StandIn(EDIT, Raw([HANG]), CREATE, DONE) as server:
        command = [COMMAND, "run", CHANGE, "--yes", "--policy", "bullets", *at(server)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            assert server.hanging.wait(60)
            process.kill()
        (run,) = listed()
        assert run["status"] == "interrupted"
        monkeypatch.chdir(tmp_path)
        result = edge_agent("resume", run["id"])
    assert result.stdout == "done\n" and "--yes" in result.stderr and not (workspace / "notes").exists()
    messages = server.completions[2]["messages"]
    assert "bullet" in messages[0]["content"] and "Edited app.py" in messages[-1]["content"]


def test_resume_takes_flags_and_loads_no_code_from_the_workspace(workspace):
    tools = workspace / "tools.py"
    tools.write_text("from edge_agent import tool\n@tool(read_only=True)\ndef ping(): return 'pong'")
    with StandIn(action("ping"), DONE) as first, StandIn(DONE) as second:
        spent = edge_agent("run", "Why?", "--max-steps", 1, "--tools", "tools.py", *at(first))
        assert spent.returncode == 3 and f"edge-agent resume {listed()[0]['id']}" in spent.stderr
        tools.write_text("open('ran', 'w')")
        resumed = edge_agent("resume", "--base-url", second.url)
    assert (resumed.returncode, len(second.completions)) == (0, 1)
    assert "tools.py is in the workspace" in resumed.stderr and not (workspace / "ran").exists()


def test_an_edit_through_a_link_is_a_success_and_its_undo_needs_the_workspace(workspace, tmp_path, monkeypatch):
    (workspace / "cur.py").symlink_to("app.py")
    with StandIn(action("edit_file", path="cur.py", old="80", new="81"), DONE) as server:
        assert edge_agent("run", "Change the port to 81 in cur.py", "--yes", *at(server)).returncode == 0
    assert (workspace / "cur.py").is_symlink() and (workspace / "app.py").read_bytes() == b"PORT = 81\r\n"
    monkeypatch.chdir(tmp_path)
    workspace.rename(tmp_path / "moved")
    result = edge_agent("undo", listed()[0]["id"])
    assert (result.returncode, result.stdout) == (1, "") and "is gone" in result.stderr
