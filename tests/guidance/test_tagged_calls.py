"""With only the user's tools, a model that was trained on <tool_call> tags is asked in that form."""

import json
import random
from dataclasses import replace

import pytest
from support import gbnf
from support.gbnf import allows
from support.scripted import GRAMMAR, Scripted, action, final, of_type
from support.xgrammar_engine import matcher

from edge_agent import ReActAgent, Tools

TAGS = replace(GRAMMAR, native_tools=True, call_tags=True)
TASK = "How is the weather in Oslo and Rome?"


def weather(city: str, days: int = 1) -> str:
    """Tell the weather.

    city: Its English name.
    """
    return f"Sunny in {city}"


def tagged(*cities):
    calls = (json.dumps({"name": "weather", "arguments": {"city": city}}) for city in cities)
    return "\n".join(f"<tool_call>\n{call}\n</tool_call>" for call in calls)


def run(root, *replies, only=("weather",), capabilities=TAGS, **options):
    brain = Scripted(*replies, capabilities=capabilities)
    events = list(ReActAgent(brain, Tools(root, extra=[weather], only=only), **options).stream(TASK))
    return brain.requests, events


def results(events):
    return [seen.text for seen in of_type(events, "observation")]


def test_the_first_request_is_the_plain_one_under_a_grammar(tmp_path):
    (request, *_), _ = run(tmp_path, "No.")
    assert [message["content"] for message in request.messages] == ["", TASK]
    assert [tool["function"]["name"] for tool in request.tools] == ["weather"]
    assert "Its English name" in json.dumps(request.tools)
    assert allows(request, tagged("Oslo")) and allows(request, "No tool of mine tells that.")
    assert not allows(request, tagged(5)) and not allows(request, tagged("Oslo").replace("weather", "rain"))


def test_an_optional_argument_may_be_null_and_then_has_its_default(tmp_path):
    reply = tagged("Oslo").replace('"Oslo"', '"Oslo", "days": null')
    (request, _), events = run(tmp_path, reply, "Sunny.")
    assert allows(request, reply) and not allows(request, tagged(None))
    assert results(events) == ["Sunny in Oslo"]


def test_several_calls_run_once_each_and_the_answer_needs_no_label(tmp_path):
    reply = tagged("Oslo", "</tool_call>\n<tool_call>Rome", "Oslo")
    (first, second), events = run(tmp_path, reply, "Sunny in both.")
    assert allows(first, reply)
    assert results(events) == ["Sunny in Oslo", "Sunny in </tool_call>\n<tool_call>Rome"]
    assert second.messages[-2] == {"role": "assistant", "content": reply}
    assert second.messages[-1]["content"].startswith("Observation: Sunny in Oslo")
    assert (events[-1].answer, events[-1].done) == ("Sunny in both.", True)


@pytest.mark.parametrize("cities", [("Oslo",), ("Oslo", "Rome")])
def test_calls_after_a_remark_run(tmp_path, cities):
    (_, second), events = run(tmp_path, f"Let me look.\n{tagged(*cities)}", "Sunny.")
    assert results(events) == [f"Sunny in {city}" for city in cities]
    assert second.messages[-2]["content"].endswith(tagged(*cities))


@pytest.mark.parametrize("cities", [("Oslo",), ("Oslo", "Rome")])
def test_calls_before_a_remark_run(tmp_path, cities):
    _, events = run(tmp_path, f"So:\n{tagged(*cities)}\nThat will tell us.", "Sunny.")
    assert results(events) == [f"Sunny in {city}" for city in cities]


def test_a_call_that_was_just_made_runs_again_only_if_the_model_insists(tmp_path):
    _, events = run(tmp_path, tagged("Oslo", "Rome"), tagged("Oslo"), "Sunny.")
    assert results(events) == ["Sunny in Oslo", "Sunny in Rome"]
    _, events = run(tmp_path, *[tagged("Oslo")] * 3, "Sunny.")
    assert results(events) == ["Sunny in Oslo"] * 2


def test_the_labelled_form_is_still_read(tmp_path):
    _, events = run(tmp_path, action("weather", city="Oslo"), final("Sunny."))
    assert (results(events), events[-1].answer) == (["Sunny in Oslo"], "Sunny.")


def test_a_call_that_is_cut_off_is_not_an_answer(tmp_path):
    _, events = run(tmp_path, tagged("Oslo")[:-20], tagged("Oslo"), "Sunny.")
    assert [nudge.reason for nudge in of_type(events, "nudge")] == ["no_step"]


def test_the_closing_request_allows_no_call(tmp_path):
    (_, closing), events = run(tmp_path, tagged("Oslo"), "Sunny.", max_steps=1)
    assert allows(closing, "Sunny.") and not allows(closing, tagged("Rome"))
    assert events[-1].answer == "Sunny."


def test_a_typed_answer(tmp_path):
    brain = Scripted(tagged("Oslo"), '["Oslo"]', capabilities=TAGS)
    agent = ReActAgent(brain, Tools(tmp_path, extra=[weather], only=["weather"]))
    assert agent.run(TASK, output=list[str]) == ["Oslo"]
    assert allows(brain.requests[1], '["Oslo"]') and not allows(brain.requests[1], "Oslo")


@pytest.mark.parametrize(
    "options", [{"only": None}, {"protocol": "text"}, {"guidance": "light"}, {"capabilities": GRAMMAR}], ids=str
)
def test_otherwise_the_steps_keep_their_labels(tmp_path, options):
    (request, *_), _ = run(tmp_path, final("No."), **options)
    assert not request.tools and "Action Input:" in request.messages[0]["content"]


@pytest.mark.parametrize("policy", [(), ("plan-first", "bullets")])
def test_whatever_the_grammar_allows_is_a_step_for_xgrammar_too(tmp_path, policy):
    (request, *_), _ = run(tmp_path, "No.", policy=policy, capabilities=replace(TAGS, prefill=False))
    draw, matches = random.Random(0), matcher(request.grammar)
    sentences = [gbnf.Grammar(request.grammar).sample(draw) for _ in range(20)]
    assert all(map(matches, sentences)) and any("<tool_call>" in sentence for sentence in sentences)
    for sentence in sentences:
        _, events = run(tmp_path, sentence, policy=policy, max_steps=1)
        assert not any(nudge.reason == "no_step" for nudge in of_type(events, "nudge")), sentence
        assert bool(of_type(events, "step")) == sentence.endswith("</tool_call>"), sentence


@pytest.mark.parametrize("capabilities", [TAGS, GRAMMAR], ids=["tagged", "labelled"])
@pytest.mark.parametrize(("figure", "is_cut"), [("{}1 degrees", True), ("sunny, says {:c}", False)])
def test_an_answer_that_invents_a_long_result_is_cut_off(tmp_path, capabilities, figure, is_cut):
    answer = ", ".join(figure.format(day) for day in range(97, 123))
    reply = answer if capabilities is TAGS else final(answer)
    _, (*_, ending) = run(tmp_path, tagged("Oslo"), reply, capabilities=capabilities)
    assert (ending.answer.endswith(answer), ending.unsupported) == (not is_cut, is_cut)
