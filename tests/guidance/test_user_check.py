import sys

import psutil
import pytest
from support.gbnf import allows
from support.scripted import GRAMMAR, Scripted, action, final, of_type, plant

from edge_agent import ReActAgent, Tools, UsageError, record
from edge_agent.guidance import Guidance
from edge_agent.guidance.failures import Failure
from edge_agent.guidance.forms import EDIT, block
from edge_agent.runs import find_run, resume, undo
from edge_agent.tools import command

CHECK = f"{sys.executable} -m unittest"
FILES = {
    "calc.py": "def total(a, b):\n    return a - b\n\n\ndef label():\n    return 'sum'\n",
    "other.py": "def unrelated():\n    return 1\n",
    "test_calc.py": "import unittest\n\nfrom calc import label, total\n\n\nclass T(unittest.TestCase):\n"
    "    def test_total(self):\n        self.assertEqual(total(2, 3), 5)\n\n"
    "    def test_label(self):\n        self.assertTrue(label())\n",
}
TASK = "The tests fail. Fix the bug."


def edit(new, old="a - b", path="calc.py"):
    return action("edit_file", path=path, old=old, new=new)


@pytest.fixture
def play(tmp_path):
    def play(*replies, task=TASK, max_steps=8, **options):
        play.brain = Scripted(*replies)
        play.agent = ReActAgent(play.brain, Tools(tmp_path), max_steps=max_steps)
        return list(record(play.agent, task, **{"check": CHECK} | options))

    plant(tmp_path, FILES)
    play.files = lambda: {file.name: file.read_text() for file in tmp_path.iterdir()}
    return play


def test_a_failure_leads_to_the_code_under_test_and_a_fix_is_confirmed(play):
    events = play(edit("a + b"), final("Fixed."))
    prompt = play.brain.requests[0].messages[-1]["content"]
    assert prompt.startswith("calc.py") and "-1 != 5" in prompt and "Traceback" not in prompt
    assert [check.verdict for check in of_type(events, "check")] == ["failed", "passed"]
    assert events[-1].done and events[-1].answer.startswith("Changed calc.py. The check passes.")


def test_each_try_starts_from_clean_files_and_differs(play, tmp_path):
    events = play(edit("a * b"), final("Fixed."), edit("b - a"), edit("a + b"), final("Fixed."))
    assert events[-1].done and play.files() == FILES | {"calc.py": FILES["calc.py"].replace("-", "+")}
    third = play.brain.requests[3]
    assert "a * b" in third.messages[-1]["content"] and "b - a" in third.messages[-1]["content"] and third.temperature
    assert undo(find_run(events[0].run_id)) == ["calc.py"] and play.files() == FILES


def test_a_failed_line_is_not_offered_in_the_next_try_nor_after_it_was_tried_twice(tmp_path):
    program = "def total(a, b):\n    result = a - b\n    return result\n\n\nlabel = str\n"
    tests = FILES["test_calc.py"].replace("label()", "label(1)")
    wrong = block(EDIT, "calc.py", "    return result", "    return result + 1")
    right = block(EDIT, "calc.py", "    result = a - b", "    result = a + b")
    brain = Scripted(wrong, final("Fixed."), wrong, right, final("Fixed."), capabilities=GRAMMAR)
    tools = Tools(plant(tmp_path, {"calc.py": program, "test_calc.py": tests}))
    agent = ReActAgent(brain, tools, check=CHECK, guidance=Guidance(proofread=False))
    assert list(agent.stream(TASK))[-1].done and allows(brain.requests[0], wrong)
    for request in brain.requests[2:4]:
        assert allows(request, right) and not allows(request, wrong)


def test_the_model_is_not_asked_for_a_last_word_when_every_try_failed(play):
    last = play(edit("a * b"), final("Fixed."), edit("b - a"), edit("a // b"), max_steps=4)[-1]
    assert len(play.brain.requests) == 4 and play.files() == FILES
    assert last.answer == "No file was changed: no try passed the check." and not last.done


def test_the_first_try_may_take_several_edits(play):
    assert play(edit("a - -b + 1"), edit("", old=" + 1"), final("Fixed."))[-1].check == "passed"


@pytest.mark.parametrize("old", ["a * b", "not there"])
def test_a_first_fix_is_given_up_when_its_second_edit_mends_nothing(play, old):
    events = play(edit("a * b"), edit("a // b", old=old), edit("a + b"), final("Fixed."))
    assert events[-1].done and play.files()["calc.py"] == FILES["calc.py"].replace("-", "+")


def test_a_check_that_never_failed_is_said_to_prove_no_fix(play):
    assert not play(edit("a + b"), final("Fixed."))[-1].warnings
    last = play(edit("'Sum'", old="'sum'"), final("Fixed."), task="label is broken, fix the bug")[-1]
    assert last.done and "passed before the change too" in last.warnings[0]


def test_an_answer_on_a_failing_check_is_held_to_one_sentence(tmp_path):
    brain = Scripted(edit("a * b"), final("Fixed."), capabilities=GRAMMAR)
    ReActAgent(brain, Tools(plant(tmp_path, FILES)), check=CHECK, max_steps=3).run(TASK)
    assert allows(brain.requests[1], final("I could not fix it.")) and not allows(brain.requests[1], final("Fixed."))


def test_edits_that_undo_each_other_are_no_success(play):
    there, back = edit("'Sum'", old="'sum'"), edit("'sum'", old="'Sum'")
    last = play(there, back, final("Done."), task="Change the label text to Sum", check=None)[-1]
    assert not last.done and "undid each other" in last.warnings[0]


def test_long_test_names_and_listed_source_leave_room_for_the_error():
    failed = "".join(f"FAILED tests/{'deep/' * 30}test_a.py::TestA::test_b[{n}]\n" for n in range(3))
    assert (
        Failure(f"    - a docstring's item\nE   assert 1 == 2\n{failed}").summary == "Failed: test_b\nE assert 1 == 2"
    )


@pytest.mark.parametrize("max_steps", [1, 2, 5])
def test_if_nothing_passes_the_files_go_back(play, max_steps):
    last = play(edit("a * b"), final("Fixed."), max_steps=max_steps)[-1]
    assert (last.done, last.check, last.changed) == (False, "failed", []) and play.files() == FILES
    assert last.answer.startswith("No file was changed")


@pytest.mark.parametrize("max_steps", [1, 2, 8])
def test_keep_leaves_the_last_try(play, max_steps):
    last = play(edit("a * b"), final("Fixed."), keep=True, max_steps=max_steps)[-1]
    assert find_run(None, play.agent.tools.root).status == "unfinished"
    assert not last.done and last.changed == ["calc.py"] and "a * b" in play.files()["calc.py"]


def test_changing_the_test_is_no_fix_unless_the_user_names_it(play):
    cheat = edit("skip_total", old="test_total", path="test_calc.py")
    assert not play(cheat, final("Fixed."))[-1].done and play.files() == FILES
    assert play(cheat, final("Fixed."), files=["test_calc.py"])[-1].done


@pytest.mark.parametrize(("new", "verdict"), [("'Sum'", "no_worse"), ("''", "failed")])
def test_a_test_that_failed_before_may_go_on_failing_but_no_other(play, new, verdict):
    last = play(edit(new, old="'sum'"), final("Done."), task="Change the label text to Sum", max_steps=2)[-1]
    assert last.check == verdict and last.done is (verdict == "no_worse") and "test_total" in "".join(last.warnings)


@pytest.mark.parametrize(
    ("other_test", "task", "is_done"),
    [
        ("total(3, 4) == 7", "adding 2 and 3 gives the wrong answer, fix the bug", False),
        ("total(3, 4) == 7", "test_total fails, fix the bug", True),
        ("label() == 'Sum'", "adding 2 and 3 gives the wrong answer, fix the bug", True),
    ],
)
def test_a_fix_is_not_confirmed_while_a_test_of_the_same_function_fails(tmp_path, other_test, task, is_done):
    tests = f"{FILES['test_calc.py']}\n    def test_other(self):\n        assert {other_test}\n"
    plant(tmp_path, FILES | {"test_calc.py": tests})
    brain = Scripted(edit("a * b - 1"), final("Fixed."))
    *_, last = ReActAgent(brain, Tools(tmp_path), check=CHECK, guidance="full").stream(task)
    assert (last.check, last.changed, last.done, last.unconfirmed) == ("no_worse", ["calc.py"], is_done, not is_done)


@pytest.mark.parametrize(
    ("task", "verdict"),
    [("make adding work for 2 and 3", "failed"), ("let the addition take an optional third number", "no_worse")],
)
def test_a_change_that_a_failing_test_runs_in_vain_is_no_success(tmp_path, task, verdict):
    plant(tmp_path, FILES | {"test_calc.py": FILES["test_calc.py"].replace("test_total", "test_issue_7")})
    agent = ReActAgent(Scripted(edit("a * b"), final("Fixed.")), Tools(tmp_path), check=CHECK, guidance="full")
    *_, last = agent.stream(task)
    assert (last.check, last.done, bool(last.changed)) == (verdict, False, verdict == "no_worse")


def test_a_stopped_run_resumes_with_its_check_and_without_the_tries_that_were_taken_back(play):
    run_id = play(edit("a * b"), final("Fixed."), max_steps=1)[0].run_id
    agent = ReActAgent(Scripted(edit("a + b"), final("Fixed.")), play.agent.tools)
    *_, last = resume(agent, find_run(run_id))
    assert last.done and last.check == "passed"


def test_a_command_that_is_not_there_is_refused_before_any_model_call(play):
    with pytest.raises(UsageError, match="no-such-program"):
        play(final("x"), check="no-such-program")
    assert not play.brain.requests


def test_the_check_gets_no_keys_and_its_whole_group_ends_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    ran = command.run_command("trap '' INT; sleep 60 & echo $! ${OPENAI_API_KEY:-none}; wait", tmp_path, 1)
    child, key = ran.output.split()
    assert (ran.limit, key) == ("1 seconds", "none")
    try:
        psutil.Process(int(child)).wait(5)
    except psutil.TimeoutExpired:
        assert psutil.Process(int(child)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        pass


def test_the_check_is_stopped_at_its_limit_of_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "MEMORY_BYTES", 50_000_000)
    greedy = f"{sys.executable} -c \"import time; x = b'x' * 10**8; time.sleep(60)\""
    assert "memory" in command.run_command(greedy, tmp_path, 30).limit


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("FAILED tests/test_a.py::test_b - assert 1 == 2", "tests/test_a.py::test_b"),
        ("FAIL: test_b (test_a.T.test_b)", "test_b (test_a.T.test_b)"),
        ("    not ok 2 - adds up", "adds up"),
        ("✖ adds up (1.5ms)", "adds up"),
        ("--- FAIL: TestAdd (0.00s)", "TestAdd"),
        ("test a::adds ... FAILED", "a::adds"),
    ],
)
def test_the_common_runners_failures_are_told_apart(line, name):
    assert Failure(f"noise\n{line}\nFAILED (failures=1)\n").tests == {name}


def test_a_change_that_breaks_the_check_is_given_up_at_its_second_edit(play, tmp_path):
    plant(tmp_path, {"calc.py": FILES["calc.py"].replace("-", "+")})
    replies = edit("''", "'sum'"), edit("None", "''"), edit("'all'", "'sum'"), final("Finished.")
    events = play(*replies, task="Change the label to 'all'")
    assert [check.verdict for check in of_type(events, "check")] == ["passed", "failed", "failed", "passed"]
    assert events[-1].done and "'all'" in play.files()["calc.py"]


def test_the_error_that_kept_a_node_test_from_loading_is_told():
    output = "# ReferenceError: test is not defined\n#     at Object.<anonymous>\nnot ok 1 - a.test.js\n  error: 'x'\n"
    assert "ReferenceError: test is not defined" in Failure(output).summary
