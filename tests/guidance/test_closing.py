"""The model is not called to say that it has finished, and is offered no thought that it may not write."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import Scripted, final, plant

from edge_agent import Guidance, ReActAgent, Tools
from edge_agent.guidance.forms import EDIT, block

FILES = {"app.ini": "port = 80\nworkers = 2\n"}
CHANGE, WORDS = block(EDIT, "app.ini", "port = 80", "port = 81"), final("It was 80.")
TASK = "set the port to 81"


def test_a_change_that_leaves_nothing_to_do_takes_one_call(tmp_path):
    events, requests = play(tmp_path, FILES, TASK, CHANGE, WORDS)
    assert (len(requests), events[-1].done) == (1, True)
    assert events[-1].answer == "Changed app.ini. The change was not checked."


@pytest.mark.parametrize(
    "task", [f"{TASK} and tell me what it was", f"{TASK}. What was it before?", "What's the current port? Make it 81."]
)
def test_a_question_that_comes_with_it_is_answered_after_it(tmp_path, task):
    events, requests = play(tmp_path, FILES, task, CHANGE, WORDS)
    assert events[-1].answer == "Changed app.ini. The change was not checked.\nThe model said: It was 80."
    assert (len(requests), events[-1].done, events[-1].warnings) == (2, True, [])
    assert not allows(requests[1], block(EDIT, "app.ini", "workers = 2", "workers = 3"))


def test_a_question_about_something_else_gets_passages_of_its_own(tmp_path):
    files = FILES | {"rota.md": f"# Rota\n\nMo fires the kiln on Fridays.\n{'Sweep the floor. ' * 20}\n"}
    _, requests = play(tmp_path, files, f"Who fires the kiln on Fridays? Also {TASK} in app.ini", CHANGE, WORDS)
    assert ["Mo fires" in request.messages[-1]["content"] for request in requests] == [False, True]


def test_a_question_that_is_left_open_is_named(tmp_path):
    events, _ = play(tmp_path, FILES, f"{TASK} and tell me what it was", CHANGE, final("Finished."))
    assert events[-1].warnings == ["The question that came with the change was not answered. Ask it on its own."]


def test_without_the_runtimes_own_account_the_model_has_the_last_word(tmp_path):
    events, _ = play(tmp_path, FILES, TASK, CHANGE, WORDS, guidance=Guidance(challenge=False))
    assert events[-1].answer == "It was 80."


def test_a_typed_answer_is_still_asked_for(tmp_path):
    events, _ = play(tmp_path, FILES, TASK, CHANGE, final("80"), output=int)
    assert events[-1].value == 80


def test_a_thought_is_offered_only_to_a_model_that_is_free_to_write_one(tmp_path):
    _, requests = play(tmp_path, FILES, TASK, CHANGE)
    free = Scripted(WORDS)
    ReActAgent(free, Tools(plant(tmp_path, FILES))).run("What is the port?")
    assert ["Thought" in asked[0].messages[0]["content"] for asked in (requests, free.requests)] == [False, True]
