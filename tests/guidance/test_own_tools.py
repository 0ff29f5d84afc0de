import json
from typing import Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field
from support.gbnf import allows
from support.scripted import GRAMMAR, Scripted, action, final, of_type

from edge_agent import ReActAgent, Tools
from edge_agent.backends.base import Capabilities, Reply

SCHEMA = Capabilities(window=4096, constraint="schema")
TOPICS = "invoice lamp door ticket parcel recipe flight song stock train hotel movie garden piano camera"


class Place(BaseModel):
    city: str = Field(description="Its English name")


def weather(place: Place, unit: Literal["C", "F"] = "C") -> str:
    """Tell the weather.

    unit: The scale of the temperature.
    """
    return f"Sunny in {place.city}"


def named(name):
    def function(text: str) -> str:
        return f"{name} ran"

    function.__name__, function.__doc__ = name, f"Look after the {name.replace('_', ' ')}."
    return function


def many():
    return [weather, *(named(f"{verb}_{topic}") for topic in TOPICS.split() for verb in ("book", "cancel", "list"))]


def run(root, task, *replies, capabilities=GRAMMAR, tools=(weather,), **options):
    brain = Scripted(*replies, capabilities=capabilities)
    events = list(ReActAgent(brain, Tools(root, extra=tools), **options).stream(task))
    return brain.requests, events


def prompt(request):
    return "\n".join(message["content"] for message in request.messages)


def asks(*cities):
    return "\n".join(action("weather", place={"city": city}) for city in cities)


@pytest.mark.parametrize("capabilities", [GRAMMAR, SCHEMA, Capabilities()])
def test_descriptions_and_enums_reach_the_model(tmp_path, capabilities):
    (request, *_), _ = run(tmp_path, "How is the weather in Oslo?", final("?"), capabilities=capabilities)
    for told in ("Its English name", "The scale of the temperature.", '"C"|"F"'):
        assert prompt(request).count(told) == 1


def test_several_calls_run_in_one_step_and_come_back_in_one_message(tmp_path):
    reply = asks("Oslo", "}\nAction: Rome", "Oslo")
    requests, events = run(tmp_path, "Weather in Oslo and Rome?", reply, final("Sunny in both."))
    assert allows(requests[0], reply)
    assert [(seen.n, seen.text) for seen in of_type(events, "observation")] == [
        (1, "Sunny in Oslo"),
        (1, "Sunny in }\nAction: Rome"),
    ]
    assert [message["role"] for message in requests[1].messages[-3:]] == ["user", "assistant", "user"]
    assert events[-1].done


def test_several_calls_come_as_a_list_where_the_server_takes_a_schema(tmp_path):
    steps = [{"action": "weather", "action_input": {"place": {"city": city}}} for city in ("Oslo", "Rome")]
    answer = json.dumps({"action": "Final Answer", "action_input": "Sunny."})
    requests, events = run(tmp_path, "Weather in Oslo and Rome?", json.dumps(steps), answer, capabilities=SCHEMA)
    jsonschema.validate(steps, requests[0].json_schema)
    assert [seen.text for seen in of_type(events, "observation")] == ["Sunny in Oslo", "Sunny in Rome"]


def test_without_a_constraint_only_the_first_call_runs(tmp_path):
    _, events = run(tmp_path, "Weather in Oslo?", asks("Oslo", "Rome"), final("Sunny."), capabilities=Capabilities())
    assert [seen.text for seen in of_type(events, "observation")] == ["Sunny in Oslo"]


@pytest.mark.parametrize(
    "form", ["[{}, {}]", "<|tool_call|>[{}, {}]", "<tool_call>{}</tool_call>\n<tool_call>{}</tool_call>"]
)
def test_every_native_call_that_the_server_left_in_the_text_runs(tmp_path, form):
    calls = (json.dumps({"name": "weather", "arguments": {"place": {"city": city}}}) for city in ("Oslo", "Rome"))
    reply = Reply({"role": "assistant", "content": form.format(*calls)})
    _, events = run(tmp_path, "Weather?", reply, "Sunny.", protocol="native", guidance="off")
    assert [seen.text for seen in of_type(events, "observation")] == ["Sunny in Oslo", "Sunny in Rome"]


def test_no_tool_is_forced(tmp_path):
    refusal = final("I could not find a tool for that.")
    requests, events = run(tmp_path, "Who invented weather maps?", refusal)
    assert allows(requests[0], refusal)
    assert not of_type(events, "step")
    assert (events[-1].answer, events[-1].done) == ("I could not find a tool for that.", False)


@pytest.mark.parametrize("capabilities", [GRAMMAR, Capabilities()])
def test_of_many_tools_only_the_few_that_fit_are_shown(tmp_path, capabilities):
    (request, *_), events = run(tmp_path, "Cancel my hotel", final("?"), capabilities=capabilities, tools=many())
    shown = [tool.__name__ for tool in many() if f"{tool.__name__}(" in prompt(request)]
    assert "cancel_hotel" in shown
    assert len(shown) == 5
    assert "book_piano" in events[0].tools


def test_a_tool_that_was_not_shown_can_be_found_and_called(tmp_path):
    call = action("book_piano", text="now")
    replies = action("find_tool", purpose="book a piano"), call, final("Booked.")
    requests, events = run(tmp_path, "Cancel my hotel", *replies, tools=many())
    assert not allows(requests[0], call)
    assert allows(requests[0], replies[0])
    assert allows(requests[1], call)
    assert of_type(events, "observation")[-1].text == "book_piano ran"


def test_a_hosted_model_is_shown_every_tool(tmp_path):
    (request, *_), _ = run(tmp_path, "Cancel my hotel", final("?"), tools=many(), guidance="light")
    assert all(f"{tool.__name__}(" in prompt(request) for tool in many())


def test_nothing_that_we_say_invites_the_same_call_twice(tmp_path):
    task = "How is the weather in Oslo?"
    requests, events = run(tmp_path, task, asks("Oslo"), final("It is 31 degrees."), guidance="full")
    assert task not in requests[-1].messages[-1]["content"]
    assert not of_type(events, "nudge") and events[-1].unsupported


def test_a_long_result_is_followed_by_the_task(tmp_path):
    task = "How is the weather in Oslo?"
    requests, _ = run(tmp_path, task, asks(" ".join(f"Oslo {n}" for n in range(100))), final("Sunny."), guidance="full")
    assert requests[-1].messages[-1]["content"].endswith(task)


@pytest.mark.parametrize(("notes", "is_for_the_tool"), [("Bake bread.\n", True), ("It is raining in Oslo.\n", False)])
def test_a_question_that_no_file_speaks_of_is_one_for_the_users_tools(tmp_path, notes, is_for_the_tool):
    (tmp_path / "notes.md").write_text(notes)
    (request, *_), _ = run(tmp_path, "Is it raining in Oslo?", final("Yes."), guidance="full")
    assert ("Tools:\nweather(" in request.messages[-1]["content"]) == is_for_the_tool
