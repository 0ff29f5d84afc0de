"""In a project of some size, a result that rests on little does not end as a success."""

import sys

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent.backends.base import Reply

PROJECT = {f"kiln/part{n}.py": f"def part{n}():\n    return 'shelf {n}'\n" for n in range(60)}
PROJECT["kiln/heat.py"] = "def peak_heat(cone):\n    return cone * 10\n"
MEND = action("edit_file", path="kiln/heat.py", old="* 10", new="* 100")
FINISHED = final("Finished.")
SYMPTOM = "The peak heat comes out ten times too low, so nothing melts. Please fix that bug."
QUESTION = "How is the peak heat worked out?"
INVENTED = final("A thermocouple samples the chamber, and a controller averages those readings against a stored curve.")


@pytest.mark.parametrize(
    ("task", "is_a_guess"),
    [
        (SYMPTOM, True),
        (SYMPTOM.replace("The peak heat", "peak_heat"), False),
        (SYMPTOM.replace("that bug", "that bug in heat.py"), False),
        (f'{SYMPTOM}\nTraceback (most recent call last):\n  File "kiln/heat.py", line 2\nValueError', False),
    ],
)
def test_a_fix_is_unconfirmed_unless_the_task_points_at_its_place(tmp_path, task, is_a_guess):
    ending = play(tmp_path, PROJECT, task, MEND, FINISHED)[0][-1]
    assert ending.changed == ["kiln/heat.py"] and ending.unconfirmed == is_a_guess != ending.done
    assert ending.answer.startswith("Not confirmed.") == is_a_guess


@pytest.mark.parametrize(("wanted", "is_confirmed"), [("== 600", True), ("> 0", False)])
def test_only_a_check_that_failed_before_confirms_a_fix(tmp_path, wanted, is_confirmed):
    check = f'{sys.executable} -c "from kiln.heat import peak_heat; assert peak_heat(6) {wanted}"'
    ending = play(tmp_path, PROJECT, SYMPTOM, MEND, FINISHED, check=check)[0][-1]
    assert ending.check == "passed" and ending.done == is_confirmed


@pytest.mark.parametrize(
    "task", [SYMPTOM, SYMPTOM.replace("The peak heat", "peak_heat"), "peak_heat is ten times too low, any idea?"]
)
def test_a_test_that_fails_as_it_did_before_confirms_no_fix(tmp_path, task):
    files = PROJECT | {"test_other.py": "def test_postage():\n    assert False\n"}
    check = f"{sys.executable} -m pytest -q -p no:cacheprovider test_other.py"
    ending = play(tmp_path, files, task, MEND, FINISHED, check=check)[0][-1]
    assert ending.check == "no_worse" and ending.changed and ending.unconfirmed


def test_a_fix_in_a_small_project_is_no_guess(tmp_path):
    assert play(tmp_path, {"kiln/heat.py": PROJECT["kiln/heat.py"]}, SYMPTOM, MEND, FINISHED)[0][-1].done


def test_an_answer_in_the_files_own_words_stands(tmp_path):
    events, _ = play(tmp_path, PROJECT, QUESTION, final("peak_heat multiplies the cone by 10."))
    assert events[-1].done and not of_type(events, "observation")


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_an_answer_in_other_words_becomes_a_search_and_is_then_marked(tmp_path, is_cut_off):
    first = Reply({"role": "assistant", "content": INVENTED}, truncated=is_cut_off)
    events, _ = play(tmp_path, PROJECT, QUESTION, first, INVENTED)
    assert [seen.action for seen in of_type(events, "observation")] == ["find"] and not of_type(events, "nudge")
    assert events[-1].unsupported and "thermocouple" in events[-1].answer


@pytest.mark.parametrize(("denial", "is_done"), [("I found no pyrometer.", True), ("I found no such code.", False)])
def test_an_invented_answer_about_an_absent_thing_must_become_a_denial(tmp_path, denial, is_done):
    invented = INVENTED.replace("thermocouple", "pyrometer")
    task = "Where is the pyrometer read for the peak heat?"
    events, requests = play(tmp_path, PROJECT, task, invented, invented, final(denial))
    assert allows(requests[2], final(denial)) and not allows(requests[2], invented)
    assert not allows(requests[2], action("find", text="pyrometer")) and events[-1].done == is_done


def test_a_flag_that_nothing_holds_is_named(tmp_path):
    ending = play(tmp_path, PROJECT, QUESTION, final("Pass --peak-heat."))[0][-1]
    assert not ending.done and "--peak-heat" in ending.warnings[0]


@pytest.mark.parametrize(("files", "is_done"), [(PROJECT, False), ({"kiln/heat.py": PROJECT["kiln/heat.py"]}, True)])
def test_new_behaviour_that_no_test_shows_is_unconfirmed(tmp_path, files, is_done):
    new = "    if cone is None:\n        raise TypeError(cone)\n    return"
    edit = action("edit_file", path="kiln/heat.py", old="    return", new=new)
    ending = play(tmp_path, files, "make peak_heat also raise a TypeError if cone is None", edit, FINISHED)[0][-1]
    assert ending.changed and ending.done == is_done and ending.unconfirmed != is_done


def test_a_long_explanation_is_marked_but_not_turned_into_a_denial(tmp_path):
    long = INVENTED.replace("thermocouple", "pyrometer") + " Each sample is smoothed before anything trusts it." * 5
    events, _ = play(tmp_path, PROJECT, "Explain how the pyrometer gives the peak heat", long, long)
    assert events[-1].unsupported and "smoothed" in events[-1].answer and not of_type(events, "nudge")


@pytest.mark.parametrize(("new", "is_done"), [("shelf nine", True), ("shelf nine, freshly painted", False)])
def test_a_new_wording_must_come_from_the_task(tmp_path, new, is_done):
    edit = action("edit_file", path="kiln/part9.py", old="shelf 9", new=new)
    ending = play(tmp_path, PROJECT, "change the text in part9.py to shelf nine", edit, FINISHED)[0][-1]
    assert ending.done == is_done and ("freshly, painted" in str(ending.warnings)) != is_done
