"""What the model wrote with low odds is marked: an answer as unsupported, and an edit as not confirmed."""

import math
from dataclasses import replace

import pytest
from support.scripted import GRAMMAR, Scripted, plant

from edge_agent import Guidance, ReActAgent, Tools
from edge_agent.backends.base import Reply
from edge_agent.guidance import forms

KILN = {"kiln.py": "SOAK_MINUTES = 20\n"}
FILLER = {f"kiln/part{n}.py": f"def part{n}():\n    return 'shelf {n}'\n" for n in range(60)}
TASK = "How long is the soak?"


def ending(root, odds, task=TASK, files=KILN | FILLER, has_odds=True, **options):
    def reply(request):
        tokens = [("Final", -9), (" Answer", 0), (":", 0), *((word, math.log(odds)) for word in (" 20", " minutes"))]
        said = {"role": "assistant", "content": "".join(token for token, _ in tokens)}
        return Reply(said, written_odds=tuple(tokens) * request.written_odds)

    brain = Scripted(reply, capabilities=replace(GRAMMAR, token_odds=has_odds))
    *_, last = ReActAgent(brain, Tools(plant(root, files), kit="full"), **options).stream(task)
    return last


@pytest.mark.parametrize(("odds", "is_done"), [(0.95, True), (0.7, True), (0.6, False)])
def test_the_answer_and_its_source_stay_and_the_label_does_not_count(tmp_path, odds, is_done):
    last = ending(tmp_path, odds)
    assert (last.answer, [source.path for source in last.sources]) == ("20 minutes", ["kiln.py"])
    assert (last.done, last.unsupported, any("unsure" in w for w in last.warnings)) == (is_done, *[not is_done] * 2)


@pytest.mark.parametrize(
    "options",
    [
        {"files": KILN},
        {"files": {f"note{n}.md": f"Shelf {n}.\n" for n in range(60)} | {"kiln.md": "Soak for 20 minutes.\n"}},
        {"has_odds": False},
        {"guidance": Guidance(challenge=False)},
        {"material": "The soak takes 20 minutes."},
        {"task": "Wie lange dauert der Soak laut kiln.py?"},
    ],
)
def test_elsewhere_the_odds_do_not_count(tmp_path, options):
    assert ending(tmp_path, 0.1, **options).done


def block(odds, thought=""):
    sql = [(token, math.log(odds)) for token in (" SUM(kg)", " FROM", " clay", "\n```")]
    said = {"role": "assistant", "content": f"{thought}```sql\nSELECT SUM(kg) FROM clay\n```\n"}
    return Reply(said, written_odds=(*sql, ("\n", -9)))


CALL = 'Action: query\nAction Input: {"path": "clay.csv", "sql": "SELECT SUM(kg) AS total FROM data"}'


@pytest.mark.parametrize(
    ("queries", "is_done"),
    [
        ([block(0.95)], True),
        ([block(0.8)], False),
        ([block(0.8, "Thought: Add.\n")], False),
        ([block(0.8), CALL], True),
    ],
)
def test_after_a_query_the_odds_of_the_last_one_count_and_not_those_of_the_answer(tmp_path, queries, is_done):
    answer = Reply({"role": "assistant", "content": "Final Answer: 30"}, written_odds=((" 30", -9),))
    brain = Scripted(*queries, answer, capabilities=replace(GRAMMAR, token_odds=True))
    tools = Tools(plant(tmp_path, {"clay.csv": "kind,kg\nred,10\nwhite,20\n"}), kit="full")
    *_, last = ReActAgent(brain, tools).stream("What is the total kg in clay.csv?")
    assert (last.answer, last.done, len(last.warnings)) == ("30", is_done, not is_done)
    assert brain.requests[0].written_odds


def test_no_odds_are_asked_for_where_they_would_not_count(tmp_path):
    brain = Scripted("Final Answer: 20 minutes", capabilities=replace(GRAMMAR, token_odds=True))
    ReActAgent(brain, Tools(plant(tmp_path, {"kiln.md": "Soak for 20 minutes.\n"}), kit="full")).run(TASK)
    assert not brain.requests[0].written_odds


@pytest.mark.parametrize(
    ("of_old", "of_new", "files", "is_done"),
    [(1, 0.5, FILLER, True), (1, 0.4, FILLER, False), (0.01, 1, FILLER, True), (1, 0.1, {}, True)],
)
def test_of_an_edit_the_odds_of_all_its_new_text_count(tmp_path, of_old, of_new, files, is_done):
    def edit(request):
        start, between, end = forms.block(forms.EDIT, "kiln.py", "@", "@").split("@")
        tokens = [
            ("SOAK_MINUTES = 20", of_old),
            (between, 0.1),
            ("SOAK_MINUTES", of_new),
            (" = 35", of_new),
            (end, 0.1),
        ]
        odds = tuple((token, math.log(share)) for token, share in tokens) * request.written_odds
        return Reply({"role": "assistant", "content": start + "".join(token for token, _ in tokens)}, written_odds=odds)

    brain = Scripted(edit, "Final Answer: Finished.", capabilities=replace(GRAMMAR, token_odds=True))
    agent = ReActAgent(brain, Tools(plant(tmp_path, KILN | files), kit="full"), guidance=Guidance(poll=False))
    *_, last = agent.stream("Set SOAK_MINUTES to 35")
    assert (last.changed, last.done, last.answer.startswith("Not confirmed")) == (["kiln.py"], is_done, not is_done)
