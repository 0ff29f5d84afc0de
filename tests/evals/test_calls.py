import json

import pytest
from support.command_line import at, edge_agent, new_user
from support.scripted import GRAMMAR, Scripted, action, final
from support.standin import StandIn

from edge_agent import ReActAgent, UsageError
from edge_agent.evals import run_task
from edge_agent.evals.calls import fault_in_calls, stand_ins
from edge_agent.evals.suites import load_lines
from edge_agent.evals.tasks import WantedCall

TOOL = {"name": "fly", "description": "Book a flight.", "parameters": {"type": "object", "properties": {"to": {}}}}
ITEM = {
    "id": "a",
    "kind": "simple",
    "task": "Fly to Rome",
    "tools": [TOOL],
    "calls": [{"name": "fly", "args": {"to": ["Rome"]}}],
}


def load(folder, item):
    (folder / "suite.jsonl").write_text(json.dumps(item))
    return load_lines(folder / "suite.jsonl")[0]


@pytest.mark.parametrize(
    ("allowed", "given", "fits"),
    [
        ({"to": ["New York, NY"]}, {"to": "new york ny"}, True),
        ({"to": ["Rome"]}, {"to": "Oslo"}, False),
        ({"to": ["Rome"]}, {}, False),
        ({"to": ["Rome", ""]}, {}, True),
        ({}, {"to": "Rome"}, False),
        ({"n": [1.0]}, {"n": 1}, True),
        ({"n": [1]}, {"n": True}, False),
        ({"n": [1]}, {"n": "1"}, False),
        ({"n": [[1, 2]]}, {"n": [2, 1]}, False),
        ({"n": [{"a": [1], "b": ["", 2]}]}, {"n": {"a": 1}}, True),
    ],
)
def test_arguments_are_held_against_the_values_that_count(allowed, given, fits):
    assert (not fault_in_calls([WantedCall(name="f", args=allowed)], [("f", given)])) == fits


def test_calls_count_in_any_order_but_each_only_once():
    wanted = [WantedCall(name="f", args={"n": [1, 2]}), WantedCall(name="f", args={"n": [1]})]
    assert not fault_in_calls(wanted, [("f", {"n": 1}), ("f", {"n": 2})])
    assert fault_in_calls(wanted, [("f", {"n": 2}), ("f", {"n": 2})])


@pytest.mark.parametrize(("calls", "replies", "solved"), [(1, 1, True), (1, 0, False), (0, 0, True), (0, 1, False)])
def test_an_item_is_judged_by_its_calls(tmp_path, calls, replies, solved):
    task = load(tmp_path, ITEM | {"calls": ITEM["calls"] * calls})
    brain = Scripted(*[action("fly", to="Rome")] * replies, final("I could not."), capabilities=GRAMMAR)
    assert run_task(task, lambda root, prompt: ReActAgent(brain, stand_ins(task, root)).stream(prompt)).solved == solved


@pytest.mark.parametrize(
    "fault", [{"tools": []}, {"task": ""}, {"calls": 3}, {"tools": [TOOL | {"parameters": {"type": 1}}]}]
)
def test_a_faulty_item_is_refused_with_its_line(tmp_path, fault):
    with pytest.raises(UsageError, match="line 1"):
        load(tmp_path, ITEM | fault)


def test_the_command_takes_a_suite_of_calls(tmp_path, monkeypatch):
    suite = new_user(tmp_path, monkeypatch) / "calls.jsonl"
    suite.write_text("\n".join(json.dumps(item) for item in (ITEM, ITEM | {"id": "b", "calls": []})))
    with StandIn(action("fly", to="Rome"), final("Booked."), action("fly", to="Rome"), final("Booked.")) as server:
        summary = json.loads(edge_agent("eval", "--suite", str(suite), "--json", *at(server)).stdout)
    assert (summary["solved"], summary["tasks"]) == (1, 2)
