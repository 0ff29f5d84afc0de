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
from edge_agent.guidance.forms import ADD, CREATE, EDIT, INSERT, REMOVE, REWRITE, block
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
            call = re.match(r"(?:Thought: .*\n\n?)?Action: (\w+)\nAction Input: (.*)", sentence)
            if re.match(rf"(?:Thought: .*\n\n?)?(?:{EDIT}|{INSERT}|{REMOVE}|{REWRITE}|{ADD}|{CREATE}) ", sentence):
                continue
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


def test_a_guess_narrows_only_the_first_step(tmp_path):
    write, read = action("write_file", path="a", content="b"), action("read_file", path="lib.py")
    first, second = requests_for(tmp_path, TASKS[0], read, final("80"))
    assert allows(first, read) and allows(first, action("order", item={"size": "s"})) and not allows(first, write)
    assert allows(second, write)


def test_a_task_for_an_added_tool_is_shown_no_files(tmp_path):
    call = action("order", item={"size": "s"})
    first, _ = requests_for(tmp_path, "Can you order a small Widget?", call, final("Ordered."))
    assert allows(first, call) and "```" not in first.messages[-1]["content"]


def test_a_first_edit_quotes_what_was_shown_and_giving_up_is_legal(tmp_path):
    first, second = requests_for(tmp_path, TASKS[1], final("I could not do this."), final("No."))
    assert allows(first, block(EDIT, "app.ini", "port = 80", "x"))
    assert not allows(first, block(EDIT, "app.ini", "port=80", "x"))
    assert allows(first, final("I could not do this.")) and not allows(first, final("Done."))
    assert allows(second, action("edit_file", path="lib.py", old="x", new="y")) and allows(second, final("No."))
