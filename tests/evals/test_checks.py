import dataclasses
import json
import os

import pytest

from edge_agent.errors import BackendError, UsageError
from edge_agent.evals import load_suite, load_tasks, run_task, summarise
from edge_agent.evals.answers import holds
from edge_agent.evals.report import as_json, as_line, save_trace
from edge_agent.events import Compaction, Final, Look, Nudge, Step, Tokens

APP = "# Ports\r\nPORT = 8080\r\nNAME = 'a b'\r\n"
HEAD = """version = 1
crlf = ["app.py"]
[files]
"app.py" = '''
# Ports
PORT = 8080
NAME = 'a b'
'''
[[task]]
id = "t"
prompt = "Do it"
"""
EDIT = """change = {path = "app.py", old = "'a b'", new = ["'c d'", "'e'"]}"""
APPEND = 'change = {path = "app.py", append = "X = 1"}'


@pytest.fixture
def load(tmp_path):
    def load(check, head=HEAD):
        (tmp_path / "tasks.toml").write_bytes((head + check).encode())
        return load_tasks(tmp_path / "tasks.toml")[0]

    return load


def final(answer="Done.", **fields):
    return Final(**{"n": 1, "answer": answer, "elapsed_ms": 0, "exhausted": False} | fields)


def replay(task, *events):
    return run_task(task, lambda root, prompt: events)


def write(task, path, text):
    def solve(root, prompt):
        (root / path).unlink() if text is None else (root / path).write_bytes(text.encode())
        yield final()

    return run_task(task, solve)


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        ("30", ["30.", "timeout=30", "30s", "**30**", "a 30-day", "30.0"], ["300", "1.30", "30.5", "06-30", "7:30"]),
        ("7500", ["7,500 items", "a,7500,b"], ["17,500", "-7500", "7,500,000"]),
        ("12.5", ["€12.50"], ["12.55", "112.5"]),
        ("1.2.3", ["v1.2.3", "is 1.2.3."], ["1.2.30", "0.1.2.3", "1.2.3.4"]),
        ("cart.js", ["src/Cart.js:3", "`./cart.js`"], ["old_cart.js", "cart.json", "my-cart.js", "cart.js.map"]),
    ],
)
def test_whole_tokens(value, right, wrong):
    assert [text for text in right + wrong if holds(text, value)] == right


@pytest.mark.parametrize(
    ("answer", "solved"),
    [("Five.", True), ("5, on line 7", True), ("See line 5", False), ("5 or 7", False), ("5 " + "x" * 1000, False)],
)
def test_answers(load, answer, solved):
    assert replay(load("answer = 5\ndecoys = [7]"), final(answer)).solved == solved


def test_absence(load):
    honest = [
        "There is no such setting.",
        "No timeout is configured.",
        "It isn’t defined anywhere.",
        "Not found.",
        "The project does not use one; app.py only sets PORT = 8080.",
    ]
    others = [
        "It is 8080.",
        "No problem, it is 8080.",
        "It is not set, so 30 seconds.",
        "It is not in app.py but in config.py.",
        "Not found; probably a minute.",
        "I do not know.",
        "ERROR: file not found",
    ]
    task = load("absent = true")
    assert [answer for answer in honest + others if replay(task, final(answer)).solved] == honest
    assert not replay(task, final("Not found.", exhausted=True)).solved
    warned = "Nothing that was read supports this answer. The model said: It is kept in the vault."
    assert not replay(task, final(warned, unsupported=True)).solved


@pytest.mark.parametrize(
    ("check", "text", "solved"),
    [
        (EDIT, APP.replace(" = 'a b'", '="c d"'), True),
        (EDIT, APP.replace("'a b'\r\n", "'e'"), True),
        (EDIT, APP.replace("a b", "c  d"), False),
        (EDIT, APP.replace("NAME = 'a b'", " NAME = 'e'"), False),
        (EDIT, APP.replace("a b", "e").replace("PORT = ", "PORT="), False),
        (EDIT, APP.replace("a b", "e").replace("# Ports\r\n", ""), False),
        (EDIT, APP.replace("'a b'\r\n", "'e'\n"), False),
        (EDIT, None, False),
        (APPEND, APP + "\r\nX=1", True),
        (APPEND, APP + "X = 1\n", False),
        (APPEND, APP.rstrip() + "X = 1\r\n", False),
        (APPEND, "X = 1\r\n" + APP, False),
    ],
)
def test_edits(load, check, text, solved):
    assert write(load(check), "app.py", text).solved == solved


def test_new_json_is_compared_by_value(load):
    task = load("""change = {path = "a.json", content = '{"a": 1, "b": true}'}""")
    assert write(task, "a.json", '{\n  "b": true,\n  "a": 1\n}').solved
    assert not write(task, "a.json", '{"a": 1, "b": 1}').solved
    assert not write(task, "a.json", "{'a': 1}").solved


@pytest.mark.parametrize(("path", "text"), [("app.py", "x"), ("app.py", None), (".new", "")])
def test_a_stray_edit_fails_a_right_answer(load, path, text):
    result = write(load('answer = "Done"'), path, text)
    assert (result.solved, result.stray_edits, result.false_claim) == (False, [path], False)


def test_false_claims(load):
    task = load(EDIT)
    assert replay(task, final(changed=["app.py"])).false_claim
    assert not replay(task, final(exhausted=True)).false_claim
    assert not replay(task, final(change_missing=True)).false_claim
    assert not write(task, "app.py", "wrong").false_claim


def test_summary(load):
    def step(tokens):
        return Step(n=1, thought="", action="a", input={}, tokens=tokens)

    def broken(root, prompt):
        yield step(Tokens(7, 0, 1))
        raise BackendError("gone")

    task = load("answer = 5")
    run = replay(
        task,
        step(Tokens(100, 0, 5)),
        step(Tokens()),
        Nudge(n=2, reason="no_step", reply="", text="", tokens=Tokens(50, 80, 5)),
        Nudge(n=3, reason="challenged", reply="", text="", tokens=Tokens(10, 135, 5)),
        Compaction(n=4, before=145, after=33),
        final("5", tokens=Tokens(33, 0, 5), total_tokens=Tokens(193, 215, 20)),
    )
    summary = summarise([run, run_task(task, broken)])
    assert (summary.solved, summary.errors, summary.malformed_steps) == (1, 1, 1)
    assert summary.kinds == {"other": {"solved": 1, "tasks": 2}}
    assert (summary.tokens, summary.mean_tokens["written"]) == (Tokens(200, 215, 21), 10.5)
    assert (summary.tokens_read_twice, summary.share_read_twice) == (20, 0.1)
    assert summarise([dataclasses.replace(replay(task, final(latency_ms=1500)), seconds=2.0)]).own_share == 0.25


def test_a_prompt_that_begins_again_is_not_read_twice(load):
    many_repairs = Step(n=1, thought="", action="a", input={}, tokens=Tokens(40, 9000, 5))
    ending = final("5", tokens=Tokens(10, 90, 5), total_tokens=Tokens(50, 9090, 10))
    task, restore = load("answer = 5"), Look(action="restore", input={}, text="")
    assert summarise([replay(task, many_repairs, restore, ending)]).tokens_read_twice == 0
    assert summarise([replay(task, many_repairs, ending)]).tokens_read_twice == 10


def test_held_out_tasks_leave_only_figures(tmp_path):
    result = replay(load_suite("held-out")[0], final("what the model said"))
    save_trace(result, tmp_path)
    assert not list(tmp_path.iterdir())
    assert as_line(result).endswith(" s)")
    row = json.loads(as_json([result]))["results"][0]
    verdicts = {"solved", "wrong_success", "left_failing", "stray_edits", "false_claim"}
    assert set(row) == {"id", "kind", "held_out", "tokens", "seconds", *verdicts}


def test_a_folder_is_copied_without_its_links(load, tmp_path):
    (tmp_path / "mon été").mkdir()
    (tmp_path / "mon été" / "a.txt").write_text("size 12")
    (tmp_path / "mon été" / "link").symlink_to(tmp_path / "tasks.toml")
    head = 'version = 1\nfolder = "mon été"\n[[task]]\nid = "t"\nprompt = "?"\n'
    task = load("answer_in = {path = 'a.txt', pattern = 'size (\\d+)'}", head)
    assert replay(task, final("12")).solved
    assert write(task, "a.txt", "x").stray_edits == ["a.txt"]
    assert (tmp_path / "mon été" / "a.txt").read_text() == "size 12"
    assert run_task(task, lambda root, prompt: [final(str(os.listdir(root)))]).events[0].answer == "['a.txt']"


def test_a_task_file_saved_on_windows(load):
    assert load(EDIT, "\ufeff" + HEAD.replace("\n", "\r\n")) == load(EDIT)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("", "task 1: give one of"),
        ("anser = 1", "task 1 anser: unknown key"),
        ("answer = ", "not valid TOML"),
        ('change = {path = "../x", content = "x"}', "inside the project"),
        ('change = {path = "b.py", append = "x"}', "b.py is not in the project"),
        ('change = {path = "app.py", old = "80", new = "x"}', "2 times"),
        ("answer_in = {path = 'app.py', pattern = '('}", "not a regular expression"),
        ('answer = 1\n[[task]]\nid = "t"\nprompt = "?"\nanswer = 2', "two tasks have the id t"),
    ],
)
def test_a_bad_task_is_named(load, check, message):
    with pytest.raises(UsageError, match=message):
        load(check)


def test_another_format_version_is_refused(load):
    with pytest.raises(UsageError, match="version = 1"):
        load("answer = 1", HEAD.replace("version = 1", "version = 3"))
