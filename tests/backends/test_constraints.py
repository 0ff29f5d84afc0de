"""What we send to constrain a reply, read by vLLM's real grammar engine and by a JSON Schema validator."""

import json
import random

import pytest
from jsonschema import Draft202012Validator
from pydantic import create_model
from support import gbnf
from support.scripted import Scripted, action, final, plant
from support.xgrammar_engine import matcher

from edge_agent import ReActAgent, Tools
from edge_agent.backends.base import Capabilities
from edge_agent.guidance.envelopes import envelopes
from edge_agent.guidance.gbnf import Grammar

FILES = {"app.ini": '[web]\nport = 80\nname = "a\\b é"\n', "lib.py": "def add(a):\n\treturn a\n"}


def tag(name: str, **labels: str) -> str:
    """Tag a thing."""
    return name


def grammar_of(schema):
    grammar = Grammar()
    return grammar.render(grammar.value(schema, schema))


@pytest.mark.parametrize("policy", [(), ("plan-first", "bullets")])
@pytest.mark.parametrize("task", ["Which port is used?", "Set the port to 81 in app.ini", "Make add in lib.py double"])
def test_xgrammar_reads_a_runs_grammars_as_we_mean_them(tmp_path, task, policy):
    steps = action("grep", pattern="port"), action("read_file", path="lib.py"), final("80")
    brain = Scripted(*steps, capabilities=Capabilities(4096, "grammar"))
    list(ReActAgent(brain, Tools(plant(tmp_path, FILES), extra=[tag]), policy=policy, max_steps=3).stream(task))
    draw, calls = random.Random(0), 0
    for request in brain.requests:
        matches, ours = matcher(request.grammar), gbnf.Grammar(request.grammar)
        for sentence in (ours.sample(draw) for _ in range(30)):
            assert matches(sentence), sentence
            calls += "Action Input:" in sentence
        assert not matches(action("no_such_tool"))
    assert calls


def test_a_control_character_does_not_swallow_the_hex_digits_after_it():
    text = "".join(f"{chr(code)}Ac0" for code in range(1, 32)) + '"\\'
    source = Grammar().render([text])
    assert matcher(source)(text) and gbnf.Grammar(source).accepts(text)


OPEN = {"type": "object", "properties": {}, "additionalProperties": True}
NAMED = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}


@pytest.mark.parametrize(
    ("schema", "allowed", "refused"),
    [
        (OPEN, [{}, {"k": [1], "j": None}], [[]]),
        ({**OPEN, "additionalProperties": {}}, [{"k": 1}], []),
        ({**NAMED, "additionalProperties": True}, [{"a": 1}, {"a": 1, "k": "x", "j": 2}], [{"k": 1}]),
        ({**NAMED, "patternProperties": {"^x": {}}}, [{"a": 1, "x1": 2}], []),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, [{}, {"k": 1}], [{"k": "x"}]),
        ({"properties": {"o": {"type": "object", "properties": {}}}}, [{"o": {"k": 1}}], [{"k": 1}]),
        ({"type": "object", "properties": {}}, [{}], [{"k": 1}]),
        (NAMED, [{"a": 1}], [{"a": 1, "k": 1}]),
    ],
)
def test_an_open_object_takes_any_keys(schema, allowed, refused):
    for matches in (gbnf.Grammar(grammar_of(schema)).accepts, matcher(grammar_of(schema))):
        assert all(matches(json.dumps(value)) for value in allowed)
        assert not any(matches(json.dumps(value)) for value in refused)


def test_a_tool_with_kwargs_takes_any_keys(tmp_path):
    schema = Tools(tmp_path, extra=[tag]).specs[-1].parameters
    assert gbnf.Grammar(grammar_of(schema)).accepts('{"name": "a", "colour": "red"}')


def test_each_tool_keeps_its_own_definitions():
    def holding(**fields):
        return create_model("Arguments", item=(create_model("Item", **fields), ...)).model_json_schema()

    older = {
        "properties": {"pattern": {"$ref": "#/definitions/X"}, "again": {"$ref": "#/properties/pattern"}},
        "definitions": {"X": {"type": "boolean"}},
    }
    tree = {"properties": {"n": {"type": "integer"}, "next": {"$ref": "#"}}}
    choices = {"buy": holding(price=(int, ...)), "file": holding(title=(str, ...)), "older": older, "tree": tree}
    valid = Draft202012Validator(envelopes(choices.items(), thought=False)).is_valid
    for name, good, bad in [
        ("buy", {"item": {"price": 1}}, {"item": {"title": "x"}}),
        ("file", {"item": {"title": "x"}}, {"item": {"price": 1}}),
        ("older", {"pattern": True, "again": False}, {"pattern": 1}),
        ("tree", {"next": {"n": 1}}, {"next": {"n": "x"}}),
    ]:
        assert valid({"action": name, "action_input": good}) and not valid({"action": name, "action_input": bad})
