"""The messages themselves, where a test must choose each one and its moment."""

import json
import subprocess
from contextlib import ExitStack
from itertools import count

import pytest
from support.command_line import COMMAND, DONE, EDIT, PATIENCE, action, at, edge_agent
from support.standin import HANG, chunk, error, sse

from edge_agent.acp.answers import Draft
from edge_agent.acp.diffs import shown_diff
from edge_agent.events import Token
from edge_agent.tools.diffing import unified_diff

TASK = "Set the port to 81 in app.py."


class Client:
    def __init__(self, process, root):
        self.process, self.updates, self._ids = process, [], count(100)
        self.call("initialize", protocolVersion=1)
        self.session = {"sessionId": self.call("session/new", cwd=str(root), mcpServers=[])["result"]["sessionId"]}

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def next(self):
        """The next message that is not an update, with None for each update on the way."""
        message = json.loads(self.process.stdout.readline())
        if message.get("method") != "session/update":
            return message
        return self.updates.append(message["params"]["update"])

    def wait(self):
        while not (message := self.next()):
            pass
        return message

    def call(self, method, **params):
        self.send(id=next(self._ids), method=method, params=params)
        return self.wait()

    def prompt(self, *blocks):
        self.updates.clear()
        blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        return self.call("session/prompt", prompt=blocks, **self.session)

    def choose(self, question, option):
        self.send(id=question["id"], result={"outcome": {"outcome": "selected", "optionId": option}})
        return self.wait()

    @property
    def said(self):
        return "".join(u["content"]["text"] for u in self.updates if u["sessionUpdate"] == "agent_message_chunk")


@pytest.fixture
def connect(root, model):
    with ExitStack() as processes:

        def start(*flags):
            command = [COMMAND, "acp", *at(model), *map(str, flags)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            return Client(processes.enter_context(process), root)

        yield start


def test_an_answer_streams_and_a_cancel_stops_the_model(connect, model):
    model.replies = [sse(chunk(content="Thought: easy\nFinal Answer: The port"), chunk(content=" is"), HANG)]
    client = connect()
    client.send(id=1, method="session/prompt", params={"prompt": [{"type": "text", "text": "Hi"}], **client.session})
    while client.said != "The port is":
        assert client.next() is None
    assert "under way" in client.prompt("Hello?")["error"]["message"]
    client.send(method="session/cancel", params=client.session)
    assert client.wait()["result"] == {"stopReason": "cancelled"}
    assert model.hung_up.wait(PATIENCE)


def test_a_question_that_is_cancelled_or_left_refuses(connect, model, root):
    model.replies = [EDIT]
    client = connect()
    assert client.prompt(TASK)["method"] == "session/request_permission"
    client.send(method="session/cancel", params=client.session)
    assert client.wait()["result"] == {"stopReason": "cancelled"}
    assert client.prompt(TASK)["method"] == "session/request_permission"
    client.process.stdin.close()
    assert client.process.wait(PATIENCE) == 0
    assert (root / "app.py").read_bytes() == b"PORT = 80\r\n"


def test_always_undo_and_the_modes(connect, model, root):
    model.replies = [EDIT, action("write_file", path="new.txt", content="a\n"), DONE]
    client = connect()
    assert client.choose(client.prompt(TASK), "always")["result"] == {"stopReason": "end_turn"}
    assert (root / "new.txt").exists()
    client.prompt("/undo")
    assert "app.py" in client.said and not (root / "new.txt").exists()

    model.replies = [EDIT, DONE]
    client.call("session/set_mode", modeId="ask", **client.session)
    question = client.prompt(TASK)
    client.call("session/set_mode", modeId="read-only", **client.session)
    client.choose(question, "once")
    assert (root / "app.py").read_bytes() == b"PORT = 80\r\n"

    locked = connect("--read-only")
    assert "read-only" in locked.call("session/set_mode", modeId="yes", **locked.session)["error"]["message"]


def test_a_run_that_is_not_done_or_fails_says_so_and_the_session_goes_on(connect, model, root):
    model.replies = [action("read_file", path="app.py"), DONE, error(400, "no such model"), DONE]
    client = connect("--max-steps", 1)
    assert client.prompt("Hi")["result"] == {"stopReason": "max_turn_requests"} and "Not done" in client.said
    assert [u["locations"] for u in client.updates if u.get("kind") == "read"] == [[{"path": str(root / "app.py")}]]
    assert "no such model" in client.prompt("Hi")["error"]["message"]
    assert "empty" in client.prompt(" ")["error"]["message"]
    assert "folder" in client.call("session/new", cwd="missing", mcpServers=[])["error"]["message"]
    assert client.prompt("Hi")["result"] == {"stopReason": "end_turn"}


def test_what_a_tool_prints_stays_out_of_the_protocol(connect, model, tmp_path):
    source = (
        'import os\nfrom edge_agent import tool\n@tool\ndef shout():\n    "Shout."\n    os.system("echo NOISE; cat")\n'
    )
    (tmp_path / "noisy.py").write_text(source)
    model.replies = [action("shout"), DONE]
    client = connect("--yes", "--tools", tmp_path / "noisy.py")
    assert client.prompt("Shout.")["result"] == {"stopReason": "end_turn"}
    assert [u["status"] for u in client.updates if u["sessionUpdate"] == "tool_call_update"] == ["completed"]


def test_attachments_reach_the_model_but_not_a_file_outside(connect, model, root, tmp_path):
    (tmp_path / "outside.txt").write_text("NOT FOR THE MODEL")
    client = connect()

    def link(path):
        return {"type": "resource_link", "name": path.name, "uri": path.as_uri()}

    selection = {"type": "resource", "resource": {"uri": "untitled:1", "text": "SELECTED TEXT"}}
    client.prompt("Compare ", link(root / "app.py"), " with this.", selection, link(tmp_path / "outside.txt"))
    sent = str(model.completions[0])
    assert "Compare app.py with this." in sent and "SELECTED TEXT" in sent and "NOT FOR THE MODEL" not in sent
    assert "outside.txt` is left out" in client.said


def test_a_terminal_user_is_told_what_the_command_is_for(root):
    done = subprocess.run([COMMAND, "acp"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 2 and "An editor starts this command" in done.stderr
    assert edge_agent("acp", "--backend", "lama").returncode == 2


def test_a_draft_keeps_run_on_steps_out_and_owns_up_to_a_wrong_answer():
    def sent(reply, answer):
        draft = Draft(is_labelled=True)
        chunks = [update for letter in reply for update in draft.add(Token(n=1, text=letter))]
        return "".join(update.content.text for update in (*chunks, *draft.finish(answer)))

    assert sent("Final Answer: One.\nTwo.\nThought: more", "One.\nTwo.") == "One.\nTwo."
    assert sent("Final Answer: Wrong.", "Right.") == "Wrong.\n\n*That answer was turned down.*\n\nRight."


def test_diffs_of_several_files_become_old_and_new_text(tmp_path):
    changes = [("a.sql", b"x\n-- a/b\n", b"x\n++ b/c\n"), ("new", None, b"n\n"), ("gone", b"g\n", None)]
    content, locations = shown_diff("\n".join(unified_diff(*change) for change in changes), tmp_path)
    assert [(part.old_text, part.new_text) for part in content] == [
        ("x\n-- a/b\n", "x\n++ b/c\n"),
        (None, "n\n"),
        ("g\n", ""),
    ]
    assert [(at.path, at.line) for at in locations] == [
        (str(tmp_path / name), line) for name, line in (("a.sql", 2), ("new", 1), ("gone", 1))
    ]
    [_, note], _ = shown_diff(unified_diff("big", b"", b"line\n" * 60_000), tmp_path)
    assert "The diff is cut" in note.content.text


def test_the_check_and_the_sources_are_shown(connect, model, root):
    model.replies = [EDIT, DONE]
    client = connect("--yes", "--check", "grep 82 app.py", "--max-steps", 2)
    client.prompt(TASK)
    assert [update["status"] for update in client.updates if update.get("kind") == "execute"] == ["failed", "failed"]
    assert "**Not done.**" in client.said and "The check failed." in client.said and "Changed" not in client.said

    model.replies = ["Final Answer: PORT is 80."]
    client = connect("--guidance", "full")
    client.prompt("What is PORT in ", {"type": "resource_link", "name": "a", "uri": (root / "app.py").as_uri()}, "?")
    assert "PORT = 80" in str(model.completions[-1]) and f"({(root / 'app.py').as_uri()}#L1)" in client.said
