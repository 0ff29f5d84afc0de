import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel, Field
from support.scripted import Scripted, action, final, of_type, plant

import edge_agent
from edge_agent import BackendError, Policy, ReActAgent, Tools, UsageError
from edge_agent.backends.base import Reply
from edge_agent.events import Tokens, from_dict, to_dict
from edge_agent.protocols.text import parse_step

READ = action("read_file", path="a.txt")


@pytest.fixture
def tools(tmp_path):
    return Tools(plant(tmp_path, {"a.txt": "alpha\nbeta\n"}))


def bare(*replies):
    def complete(messages):
        complete.calls.append(messages)
        return replies[min(len(complete.calls), len(replies)) - 1]

    complete.calls = []
    return complete


def test_an_observation_goes_back_as_a_user_message(tools):
    complete, lines = bare("Thought: look\n" + READ, final("alpha")), []
    assert ReActAgent(complete, tools, log=lines.append).run("First word?") == "alpha"
    assert [message["role"] for message in complete.calls[0]] == ["system", "user"]
    assert complete.calls[1][-1] == {"role": "user", "content": "Observation: 1: alpha\n2: beta"}
    assert lines[:3] == ["[step 1]", "Thought: look", 'Action: read_file {"path": "a.txt"}']


def test_the_system_prompt_is_the_exported_one(tools):
    complete = bare(final("x"))
    ReActAgent(complete, tools).run("Hello?")
    filled = edge_agent.REACT_SYSTEM.format(tools=edge_agent.tool_docs(), names=", ".join(edge_agent.tool_names()))
    assert complete.calls[0][0]["content"] == filled


def test_a_step_event_carries_its_whole_record(tools):
    brain = Scripted(Reply({"role": "assistant", "content": READ}, Tokens(10, 20, 5)), final("alpha"))
    events = list(ReActAgent(brain, tools, guidance="off").stream("First word?"))
    (seen,) = of_type(events, "observation")
    assert (seen.prompt, seen.action, seen.input) == ("First word?", "read_file", {"path": "a.txt"})
    assert (seen.text, seen.tokens) == ("1: alpha\n2: beta", Tokens(10, 20, 5))
    assert events[-1].total_tokens == Tokens(10, 20, 5) + events[-1].tokens
    assert [from_dict(to_dict(event)) for event in events] == events


def test_a_tool_error_and_a_reply_without_a_step_go_back_to_the_model(tools):
    complete = bare(action("read_fil", path="a.txt"), "Hmm.", final("ok"))
    events = list(ReActAgent(complete, tools).stream("Hello?"))
    assert [event.type for event in events] == ["start", "step", "observation", "nudge", "final"]
    assert complete.calls[1][-1]["content"].startswith("Observation: ERROR")
    assert complete.calls[2][-1]["content"].startswith("Observation: Your reply held no whole step")


@pytest.mark.parametrize("closing", [final("alpha, I think"), "alpha, I think"])
def test_a_spent_budget_gives_a_marked_best_answer(tools, closing):
    complete = bare(READ, action("grep", pattern="a"), closing)
    answer = ReActAgent(complete, tools, max_steps=2).run("First word?")
    assert answer.startswith("alpha, I think") and "best answer" in answer
    assert len(complete.calls) == 3 and complete.calls[2][-1]["content"].startswith("Observation: ")


def test_a_call_in_the_closing_reply_is_not_run(tools):
    brain = bare(READ, action("write_file", path="b.txt", content="x"))
    *_, last = ReActAgent(brain, tools, max_steps=1).stream("Go on")
    assert (last.exhausted, last.n) == (True, 1) and not (tools.root / "b.txt").exists()


def test_a_whole_call_is_not_run_if_its_reply_hit_the_token_limit(tools):
    cut = Reply({"role": "assistant", "content": action("write_file", path="b.txt", content="x")}, truncated=True)
    events = list(ReActAgent(Scripted(cut, final("no")), tools, guidance="off").stream("Create b.txt"))
    assert of_type(events, "nudge")[0].reason == "cut_off" and not (tools.root / "b.txt").exists()


def test_an_invented_observation_stays_out_of_the_history(tools):
    complete = bare(READ + "\nObservation: gamma\nFinal Answer: gamma", final("alpha"))
    assert ReActAgent(complete, tools).run("First word?") == "alpha"
    assert "gamma" not in str(complete.calls[1])


def test_the_stop_condition_can_be_swapped(tools):
    brain = bare(READ, final("enough"))
    *_, last = ReActAgent(brain, tools, stop=lambda seen: "beta" in seen[-1].text).stream("Hello?")
    assert (last.answer, last.exhausted) == ("enough", True)


def test_a_back_end_failure_is_an_event_and_run_raises_it(tools):
    agent = ReActAgent(Scripted(BackendError("it is down")), tools)
    assert list(agent.stream("Hello?"))[-1].message == "it is down"
    with pytest.raises(BackendError, match="it is down"):
        agent.run("Hello?")


@pytest.mark.parametrize(("task", "cause"), [(" ", "empty"), ("x" * 100_001, "100,000")], ids=["empty", "long"])
def test_a_task_out_of_bounds_is_refused(tools, task, cause):
    with pytest.raises(UsageError, match=cause):
        ReActAgent(bare(final("x")), tools).run(task)


def test_a_key_reaches_neither_prompt_nor_event(tools, monkeypatch):
    key = "sk-test-0123456789abcdef"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    plant(tools.root, {"a.txt": f"token = {key}\n"})
    brain = Scripted(READ, final("done"))
    events = list(ReActAgent(brain, tools).stream(f"Is {key} the token in a.txt?"))
    assert key not in str(events) + str(brain.requests)
    echoing = bare(f"Thought: {key}\n" + action("grep", pattern=key), final(key))
    assert key not in str(list(ReActAgent(echoing, tools).stream("Hello?")))


def test_policies_combine_and_auditor_is_enforced_by_the_tool_table(tools):
    complete = bare(action("edit_file", path="a.txt", old="alpha", new="x"), final("- no"))
    events = list(
        ReActAgent(complete, tools, policy=["auditor", "bullets", Policy("Be brief.")]).stream("Change alpha")
    )
    assert events[0].tools == ["read_file", "grep", "search_files"]
    assert all(word in complete.calls[0][0]["content"] for word in ("auditor", "bullet", "Be brief."))
    assert (tools.root / "a.txt").read_text() == "alpha\nbeta\n"
    assert tools.dispatch("write_file", {"path": "b.txt", "content": "x"}) == "Created b.txt."


class Count(BaseModel):
    lines: int = Field(gt=0)


@pytest.mark.parametrize("good", [final('{"lines": 2}'), '{"lines": 2}', final('```json\n{"lines": 2}\n```')])
def test_a_typed_answer_is_retried_until_it_is_valid(tools, good):
    complete = bare(final("two"), final('{"lines": 0}'), good)
    assert ReActAgent(complete, tools).run("How many lines?", output=Count) == Count(lines=2)
    assert "greater than 0" in complete.calls[2][-1]["content"]


def test_a_typed_answer_that_never_comes_is_an_error(tools):
    with pytest.raises(BackendError, match="required type"):
        ReActAgent(bare(final("two")), tools, max_steps=2).run("How many?", output={"type": "integer"})


def test_parse_step():
    assert parse_step(READ) == ("action", "read_file", {"path": "a.txt"})
    assert parse_step(final("x")) == ("final", "x")
    assert parse_step("Thought: x") is None


def test_the_loop_can_be_read_in_one_sitting():
    assert len(Path(edge_agent.agent.__file__).read_text().splitlines()) < 150


def test_importing_loads_nothing_heavy():
    code = "import sys; from edge_agent import ReActAgent, Tools; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pydantic", "openai", "httpx2", "numpy", "rich", "jsonschema", "fastapi"}
