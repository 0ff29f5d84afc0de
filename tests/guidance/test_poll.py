"""Where several lines fit a task, the model's pick from a list counts too, and a change among equals is doubted."""

import re
from dataclasses import replace

import pytest
from support.gbnf import allows
from support.scripted import GRAMMAR, Scripted, final, of_type, plant

from edge_agent import Guidance, ReActAgent, Tools
from edge_agent.backends.base import Reply
from edge_agent.errors import ContextOverflow
from edge_agent.events import Tokens
from edge_agent.guidance.forms import EDIT, block

FILLER = {f"kiln/part{n}.py": f"def part{n}():\n    return 'shelf {n}'\n" for n in range(60)}
KILNS = {f"{name}.ini": f"[firing]\nsoak_minutes = {n}\n" for n, name in enumerate(("ada", "bea", "cyd", "dot"), 20)}
TASK, FINISHED = "Set the soak to 35 minutes", final("Finished.")


def picking(text):
    def reply(request):
        letter = re.search(rf"(?m)^(\w)\) {text}$", request.messages[-1]["content"])[1]
        return Reply({"role": "assistant", "content": letter}, Tokens(200, 0, 1), token_odds={letter: 0.99})

    return reply


def edit_of(path):
    return block(EDIT, path, KILNS[path].split("\n")[1], "soak_minutes = 35")


def play(root, task, *replies, files=KILNS | FILLER, has_odds=True, **options):
    brain = Scripted(*replies, capabilities=replace(GRAMMAR, token_odds=has_odds))
    return list(ReActAgent(brain, Tools(plant(root, files), kit="full"), **options).stream(task)), brain.requests


@pytest.mark.parametrize(("path", "line"), [("bea.ini", "soak_minutes = 21"), ("dot.ini", "soak_minutes = 23")])
def test_only_the_picked_line_is_offered(tmp_path, path, line):
    events, requests = play(tmp_path, TASK, picking(line), edit_of(path), FINISHED)
    assert (requests[0].max_tokens, requests[0].token_odds > 0) == (1, True)
    assert [name for name in KILNS if allows(requests[1], edit_of(name))] == [path]
    assert events[-1].done and events[-1].changed == [path]


def test_a_poll_is_no_step_but_its_tokens_count(tmp_path):
    edit = Reply({"role": "assistant", "content": edit_of("cyd.ini")}, Tokens(50, 0, 5))
    events, _ = play(tmp_path, TASK, picking("soak_minutes = 22"), edit, max_steps=2)
    assert events[-1].done and events[-1].total_tokens == Tokens(250, 0, 6)
    assert not of_type(events, "token")


@pytest.mark.parametrize("reply", ["I would say the second.", ContextOverflow("too long")])
def test_without_a_pick_the_rivals_are_all_offered(tmp_path, reply):
    _, requests = play(tmp_path, TASK, reply, final("I could not."))
    assert all(allows(requests[1], edit_of(path)) for path in KILNS)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        (TASK, {"has_odds": False}),
        (TASK, {"guidance": Guidance(poll=False)}),
        (TASK, {"files": KILNS}),
        (TASK, {"files": {"ada.ini": KILNS["ada.ini"], **FILLER}}),
        ("How long is the soak?", {}),
        ("part7 crashes with a TypeError, fix the bug", {}),
    ],
)
def test_the_model_is_not_polled_in_vain(tmp_path, task, options):
    _, requests = play(tmp_path, task, final("I could not."), **options)
    assert requests and not any(request.token_odds for request in requests)


def test_no_key_reaches_the_list(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "k7" * 80)
    files = {path: text.replace("\nsoak_minutes = 2", f"\nsoak_minutes = {key} 2") for path, text in KILNS.items()}
    _, requests = play(tmp_path, TASK, final("I could not."), files=files | FILLER)
    assert requests[0].token_odds and "k7k7" not in str(requests[0].messages)


@pytest.mark.parametrize("is_done", [False, True], ids=["polled", "with no poll to go by"])
def test_a_change_at_one_of_several_equal_places_is_not_confirmed(tmp_path, is_done):
    torn = Reply({"role": "assistant", "content": "A"}, token_odds=dict.fromkeys("ABCDEFGH", 0.12))
    events, _ = play(tmp_path, TASK, *[torn] * (not is_done), edit_of("bea.ini"), FINISHED, has_odds=not is_done)
    assert events[-1].changed == ["bea.ini"] and events[-1].done == is_done
    assert any("Other places fit" in warning for warning in events[-1].warnings) != is_done
