import io
from pathlib import Path

import pytest
from rich.console import Console
from support.command_line import DONE, EDIT, Terminal, at, edge_agent, write_config
from support.standin import HANG, StandIn, chunk, error, sse

from edge_agent.cli.markdown import Answer
from edge_agent.common.token_count import estimate_messages

CHANGE = "Change the port to 81 in app.py"


def chat(server, *lines, flags=()):
    return edge_agent("chat", *at(server), *flags, stdin="\n".join(lines))


def contents(body):
    return [message["content"] for message in body["messages"]]


def test_plain_chat_remembers_until_it_is_reset():
    with StandIn("**one**", "<think>hm</think>two", "three") as server:
        result = chat(server, "first", "", "/system Be brief.", "/etc/hosts is what?", "/reset", "third")
    assert result.stdout == "**one**\nBe brief.\ntwo\nThe conversation is forgotten.\nthree\n"
    assert contents(server.completions[1]) == ["Be brief.", "first", "**one**", "/etc/hosts is what?"]
    assert contents(server.completions[2]) == ["Be brief.", "third"]


@pytest.mark.parametrize("mode", [(), ("--agent",)])
def test_a_long_chat_stays_within_the_window_and_keeps_the_latest_turn(mode):
    with StandIn("Final Answer: " + "word " * 60) as server:
        result = chat(server, *(f"Question {n}?" for n in range(30)), flags=("--window", 1024, *mode))
    assert result.returncode == 0 and "forgotten" in result.stderr
    assert max(estimate_messages(body["messages"]) for body in server.completions) < 1024
    assert all(f"Question {n}?" in "".join(contents(body)) for n, body in enumerate(server.completions[1:]))


def test_context_shows_what_was_sent():
    with StandIn(DONE) as server:
        result = chat(server, "/context", "/agent on", "Why?", "/context", flags=("--window", 2048))
    assert "nothing has been sent" in result.stdout and "13 of 2048 tokens used" in result.stdout
    assert all(f"--- {m['role']}\n{m['content']}\n" in result.stdout for m in server.completions[0]["messages"])


def test_switching_back_ends_and_surviving_failures():
    with StandIn(error(400, "not now"), "from one") as one, StandIn("from two", model="two") as two:
        write_config(f"[backends.two]\nbase_url = '{two.url}'")
        lines = ["a", "/backend tow", "/modle", "b", "/backend two", "c", "/model big", "d", "/exit", "e"]
        result = chat(one, *lines)
    assert all(text in result.stderr for text in ("not now", "Did you mean 'two'", "Did you mean '/model'"))
    assert [body["model"] for body in two.completions] == ["two", "big"] and result.returncode == 1
    assert contents(two.completions[0]) == ["b", "from one", "c"]


def test_agent_dir_undo_and_save(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with StandIn(EDIT, DONE) as server:
        lines = ["/tools", f"/agent dir '{workspace}'", CHANGE, "Why?", "/undo", "/undo", "And now?"]
        result = chat(server, *lines, "/save my chat.md", "/save my chat.md", "/help", flags=["--yes"])
    assert all(text in result.stdout for text in ("edit_file(", "Restored app.py", "no changes to undo", "/context"))
    assert (workspace / "app.py").read_bytes() == b"PORT = 80\r\n" and "File exists" in result.stderr
    assert CHANGE in contents(server.completions[-2]) and CHANGE not in contents(server.completions[-1])
    assert f"{CHANGE}\n\n## Answer (undone)\n\ndone" in (tmp_path / "my chat.md").read_text()


def test_on_a_narrow_terminal_ctrl_c_cancels_the_turn_and_keeps_the_chat(workspace, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    replies = [EDIT, sse(chunk(content="Thought: hmm"), HANG), "Final Answer: **Bold** \x1b]0;x\x07 reply"]
    with StandIn(*replies) as server, Terminal("chat", "--agent", *at(server), columns=30) as terminal:
        terminal.answer("agent>", CHANGE)
        terminal.answer("[a]lways:", "y")
        terminal.expect("hmm")
        terminal.type("\x03")
        terminal.expect("/undo puts them back")
        terminal.answer("agent>", "/undo")
        terminal.expect("Restored app.py")
        terminal.answer("agent>", "/help")
        terminal.expect("/reset \n  forget the conversation\n")
        terminal.answer("agent>", "hy sk-0123456789?\x01W")  # Ctrl-A goes to the start of the line
        terminal.expect("Bold \\x1b]0;x\\x07 reply")
        terminal.expect("agent>")
        terminal.type("\x04")
        assert terminal.status() == 0
    assert "\x1b]0" not in terminal.raw and (workspace / "app.py").read_bytes() == b"PORT = 80\r\n"
    assert "+Why [key]?" in next(Path.home().rglob("history-v1")).read_text()


@pytest.mark.parametrize(
    "text", ["See __init__.py, *.py or *.md", "List<int> and <b>", "one\ntwo", "C:\\_x &lt; &#x202e;", "<div>\nx"]
)
def test_markdown_loses_nothing_of_an_answer_about_code(text):
    console = Console(file=io.StringIO())
    console.print(Answer(text))
    assert console.file.getvalue() == text + "\n"
