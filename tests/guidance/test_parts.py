"""A request for several edits is taken one part at a time."""

import random
import sys

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import GRAMMAR, Scripted, final, of_type, plant

from edge_agent import Guidance, ReActAgent, Tools
from edge_agent.guidance.clauses import clauses_of
from edge_agent.guidance.forms import EDIT, block
from edge_agent.guidance.parts import parts_of

FINISHED = final("Finished.")
FILES = {"app.ini": "port = 80\nworkers = 2\n", "rules.md": "# Rules\n\nA firing costs 12 pounds.\n"}
TASK = "Change the port to 81. Also set the cost of a firing to 15 pounds."
PORT = block(EDIT, "app.ini", "port = 80", "port = 81")
PRICE = block(EDIT, "rules.md", "A firing costs 12 pounds.", "A firing costs 15 pounds.")


def asked(request):
    return next(m["content"] for m in reversed(request.messages) if "Task: " in m["content"]).partition("Task: ")[2]


def contents(root):
    return {path: (root / path).read_text() for path in FILES}


@pytest.mark.parametrize(
    ("task", "count"),
    [
        (TASK, 2),
        ("Three things:\n- set the port to 81\n- rename load to read\n- delete old.txt", 3),
        ("Change the port from 80 to 81", 1),
        ("Add a function mean(values), which returns the average, and raises ValueError for an empty list", 1),
        ("Move choir practice to Tuesday, because the hall is booked. Leave the other days alone.", 1),
        ('Set the greeting to "Hello. Set your port, and add a user"', 1),
        ("Set the port to 81. " * 60, 1),
    ],
)
def test_a_request_is_cut_into_its_edits(task, count):
    assert len(parts_of(task)) == count


def test_cutting_loses_no_word():
    rng = random.Random(1)
    pieces = ["set it", " to 3", ", ", ". ", " and ", "\n", '"', "`", "(", ")", ": ", "add x", "é", "\ud800"]
    for _ in range(300):
        task = "".join(rng.choices(pieces, k=rng.randrange(12)))
        assert "".join(clauses_of(task)) == task
        assert list(filter(str.isalnum, "".join(p.text for p in parts_of(task)))) == list(filter(str.isalnum, task))


def test_each_part_is_put_to_the_model_alone(tmp_path):
    events, requests = play(tmp_path, FILES, TASK, PORT, PRICE, FINISHED)
    assert "firing" not in asked(requests[0]) and "port" not in asked(requests[1])
    assert [look.input["number"] for look in of_type(events, "look") if look.action == "part"] == [1, 2]
    assert events[-1].done and events[-1].changed == list(FILES) and len(requests) == 2


@pytest.mark.parametrize(("replies", "left"), [((PORT, final("I could not.")), "firing"), ((FINISHED, PRICE), "port")])
def test_a_part_without_a_change_is_named(tmp_path, replies, left):
    events, _ = play(tmp_path, FILES, TASK, *replies, final("I could not."))
    assert not events[-1].done and any("this part" in warning and left in warning for warning in events[-1].warnings)


def test_a_change_that_holds_two_parts_is_not_asked_for_again(tmp_path):
    both = block(EDIT, "app.ini", "port = 80\nworkers = 2", "port = 81\nworkers = 6")
    events, requests = play(tmp_path, FILES, "Change the port to 81. Also set the workers to 6.", both, FINISHED)
    assert events[-1].done and len(requests) == 1


def checked(root, condition, *replies):
    script = f"port, rules = (open(path).read() for path in {list(FILES)})\nassert {condition}\n"
    check = f"{sys.executable} {plant(root, {'verify.py': script}) / 'verify.py'}"
    events, _ = play(root / "project", FILES, TASK, *replies, check=check)
    return events, [event.verdict for event in of_type(events, "check")]


def test_the_check_waits_for_the_last_part(tmp_path):
    events, verdicts = checked(tmp_path, "('81' in port) == ('15' in rules)", PORT, PRICE, FINISHED)
    assert verdicts == ["passed", "passed"] and events[-1].done


@pytest.mark.parametrize("replies", [(PORT, PRICE), (PORT,), (FINISHED, PRICE)])
def test_a_failed_check_puts_back_every_part(tmp_path, replies):
    events, verdicts = checked(tmp_path, "'80' in port and '12' in rules", *replies, final("I could not."))
    assert "failed" in verdicts and contents(tmp_path / "project") == FILES and not events[-1].done


def test_a_run_whose_steps_end_in_the_first_part_tells_of_both(tmp_path):
    brain = Scripted(PORT, FINISHED, capabilities=GRAMMAR)
    *_, last = ReActAgent(brain, Tools(plant(tmp_path, FILES), kit="full"), max_steps=1).stream(TASK)
    assert last.changed == ["app.ini"] and not last.done and any("firing" in warning for warning in last.warnings)


def test_with_the_switch_off_the_task_is_taken_whole(tmp_path):
    brain = Scripted(PORT, PRICE, FINISHED, capabilities=GRAMMAR)
    ReActAgent(brain, Tools(plant(tmp_path, FILES), kit="full"), guidance=Guidance(parts=False)).run(TASK)
    assert asked(brain.requests[0]) == TASK


def test_a_part_that_went_in_circles_does_not_limit_the_next(tmp_path):
    copy = block(EDIT, "app.ini", "port = 80", "port = 80")
    _, requests = play(tmp_path, FILES, TASK, copy, copy, final("I could not."), PRICE, FINISHED)
    assert "firing" in asked(requests[3]) and allows(requests[3], PRICE)


def test_a_pair_of_quotations_is_never_cut():
    assert clauses_of('add "tin" and "zinc" and sort them') == ['add "tin" and "zinc" ', "and sort them"]
