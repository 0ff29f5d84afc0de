import json
import random
import re
from typing import Literal

import jsonschema
import pytest
from pydantic import BaseModel
from support.gbnf import Grammar, allows
from support.scripted import GRAMMAR, Scripted, action, final, plant

from edge_agent import ReActAgent, Tools
from edge_agent.backends.base import Capabilities
from edge_agent.protocols.text import parse_step

FILES = {
    "app.ini": '[web]\nport = 80\nname = "a\\b é"\n',
    "lib.py": "def total(x):\n\treturn x\n",
    "main.py": "from lib import total\nprint(total(1))\n",
}
TASKS = [
    "Which port is used?",
    "Set the port to 81 in app.ini",
    "Add debug = 1 to app.ini",
    "Create notes/new.txt that says hello",
    "Rename total to add_up",
    "port 81",
]


class Node(BaseModel):
    note: str | None = None
    size: Literal["s", "m"]
    children: list["Node"] = []


def order(item: Node, count: int = 1, weights: tuple[float, bool] | None = None) -> str:
    """Order an item."""
    return "ordered"


def requests_for(root, task, *replies, capabilities=GRAMMAR, output=None, **options):
    brain = Scripted(*replies or [final("x")], capabilities=capabilities)
    list(ReActAgent(brain, Tools(plant(root, FILES), extra=[order]), **options).stream(task, output=output))
    return brain.requests


@pytest.mark.parametrize("policy", [(), ("plan-first", "bullets")])
@pytest.mark.parametrize("task", TASKS)
def test_every_sentence_of_a_grammar_is_a_valid_step(tmp_path, task, policy):
    specs = {spec.name: spec for spec in Tools(tmp_path, extra=[order]).specs}
    draw, kinds = random.Random(1), set()
    looking = action("grep", pattern="port"), action("read_file", path="lib.py")
    for request in requests_for(tmp_path, task, *looking, final("80"), policy=policy):
        grammar = Grammar(request.grammar)
        for _ in range(80):
            sentence = request.prefill + grammar.sample(draw)
            step = parse_step(sentence)
            call = re.match(r"(?:Thought: .*\n)?Action: (\w+)\nAction Input: (.*)", sentence)
            if call:
                assert step == ("action", call[1], json.loads(call[2]))
                specs[call[1]].validate(step[2])
            elif re.search(r"Final Answer:[\s-]*\w[^<]*$", sentence):  # not bare markup
                assert step[0] == "final", sentence
            kinds.add("action" if call else "final")
    assert kinds == {"action", "final"}


def test_a_typed_answer_is_constrained(tmp_path):
    request = requests_for(tmp_path, "Which size?", final('{"size": "s"}'), output=Node)[0]
    assert allows(request, final('{"size": "m", "children": [{"note": null, "size": "s"}]}'))
    assert not allows(request, final('{"size": "xl"}')) and not allows(request, final("small"))


def test_a_question_is_offered_no_write_and_only_real_files(tmp_path):
    request = requests_for(tmp_path, TASKS[0], final("80"))[0]
    assert allows(request, action("read_file", path="lib.py"))
    assert allows(request, action("order", item={"size": "s"}))
    assert not allows(request, action("read_file", path="made_up.py"))
    assert not allows(request, action("write_file", path="a", content="b"))


def test_a_task_for_an_added_tool_starts_with_it(tmp_path):
    call = action("order", item={"size": "s"})
    first, second = requests_for(tmp_path, "Can you order a small Widget?", call, final("Ordered."))
    assert allows(first, call) and not allows(first, final("No file mentions Widget."))
    assert first.messages[-1]["content"] == "Can you order a small Widget?" and allows(second, final("Ordered."))


def test_a_first_edit_must_quote_the_file_that_is_meant(tmp_path):
    request = requests_for(tmp_path, TASKS[1])[0]
    assert allows(request, action("edit_file", path="app.ini", old="[web]\nport = 80", new="x"))
    assert not allows(request, action("edit_file", path="app.ini", old="port=80", new="x"))
    assert not allows(request, action("edit_file", path="lib.py", old="return x", new="x"))
    assert not allows(request, final("Done."))


def test_a_new_file_goes_to_the_folder_that_is_named(tmp_path):
    (tmp_path / "docs").mkdir()
    request = requests_for(tmp_path, "We need a hi.txt in docs that says hi")[0]
    assert allows(request, action("write_file", path="docs/hi.txt", content="hi"))
    assert not allows(request, action("write_file", path="hi.txt", content="hi"))


def test_after_reading_any_write_is_possible(tmp_path):
    request = requests_for(tmp_path, TASKS[1], action("read_file", path="lib.py"), final("x"))[1]
    assert allows(request, action("edit_file", path="lib.py", old="x", new="y"))
    assert not allows(request, action("edit_file", path="main.py", old="x", new="y"))
    assert allows(request, action("write_file", path="other.txt", content="y"))


def test_a_rename_goes_on_to_each_file_that_has_the_name(tmp_path):
    first, second = (action("edit_file", path=p, old="total", new="add_up", all=True) for p in ("lib.py", "main.py"))
    requests = requests_for(tmp_path, TASKS[4], first, second, final("Done."))
    assert allows(requests[0], first) and allows(requests[1], second) and not allows(requests[1], final("Done."))
    assert allows(requests[2], final("Done.")) and not allows(requests[2], first)


def test_a_repeat_leads_to_a_request_that_rules_it_out(tmp_path):
    again = action("grep", pattern="zzz")
    requests = requests_for(tmp_path, TASKS[0], again, again, final("80"))
    assert allows(requests[1], again) and not allows(requests[2], again)


def test_a_server_without_grammars_gets_the_same_menu_as_a_schema(tmp_path):
    reply = json.dumps({"action": "Final Answer", "action_input": "80"})
    request = requests_for(tmp_path, TASKS[0], reply, capabilities=Capabilities(constraint="schema"))[0]
    valid = jsonschema.Draft202012Validator(request.json_schema).is_valid
    assert valid(json.loads(reply)) and valid({"action": "order", "action_input": {"item": {"size": "s"}}})
    assert not valid({"action": "write_file", "action_input": {"path": "a", "content": "b"}})
    assert request.grammar is None and valid(json.loads(request.messages[2]["content"]))


def test_a_recursive_typed_answer_survives_the_schema_envelope(tmp_path):
    answer = {"action": "Final Answer", "action_input": {"size": "s", "children": [{"size": "m"}]}}
    capabilities = Capabilities(constraint="schema")
    (request,) = requests_for(tmp_path, "Which?", json.dumps(answer), capabilities=capabilities, output=Node)
    jsonschema.validate(answer, request.json_schema)
