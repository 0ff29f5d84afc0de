"""Which table a question is shown, and what it is told of it."""

import re
from dataclasses import replace

import pytest
from support.guided import play
from support.scripted import GRAMMAR, Scripted, final, of_type, plant

from edge_agent import Guidance, ReActAgent, Tools
from edge_agent.backends.base import Reply
from edge_agent.events import Tokens
from edge_agent.guidance.plain_sql import sql_block

GIVE_UP = final("I could not.")


def till(month):
    return "day,drink,cups\n" + "".join(
        f"2025-{month:02}-{n:02},{'tea' if n % 2 else 'cocoa'},{n}\n" for n in range(1, 9)
    )


MONTHS = {f"till/2025-{month:02}.csv": till(month) for month in (1, 2, 3)}
TWINS = {"bar/sales.csv": till(1), "kiosk/sales.csv": till(2)}
TEA = "How many cups of tea did we sell in total?"


def described(events):
    return {look.input["path"]: look.text for look in of_type(events, "look") if look.action == "query"}


def test_a_file_for_each_month_is_one_table(tmp_path):
    query = sql_block("SELECT SUM(cups) FROM till_2025 WHERE drink = 'tea'")
    events, _ = play(tmp_path, MONTHS, TEA, query, final("48 cups."))
    assert list(described(events)) == ["till/2025-*.csv"]
    assert of_type(events, "observation")[0].text == "sum(cups)\n48" and events[-1].done


@pytest.mark.parametrize("task", [TEA.replace("total", "total in February"), f"{TEA} See till/feb.csv"])
def test_a_task_that_names_one_of_them_gets_that_one(tmp_path, task):
    files = {f"till/{name}.csv": till(month) for month, name in enumerate(("jan", "feb", "mar"), 1)}
    assert list(described(play(tmp_path, files, task, GIVE_UP)[0])) == ["till/feb.csv"]


def test_files_that_cover_the_same_days_are_not_added_up(tmp_path):
    shown = described(play(tmp_path, dict.fromkeys(MONTHS, till(1)), TEA, GIVE_UP)[0])
    assert shown and set(shown) <= set(MONTHS)


def test_a_long_table_in_a_note_is_offered(tmp_path):
    note = "# Till\n\n| day | drink | cups |\n|---|---|---|\n" + till(1).partition("\n")[2].replace(",", " | ")
    query = sql_block("SELECT SUM(cups) FROM till WHERE drink = 'tea'")
    events, _ = play(tmp_path, {"till.md": note}, TEA, query, final("16 cups."))
    assert of_type(events, "observation")[0].text == "sum(cups)\n16" and events[-1].done


def test_codes_come_with_what_a_note_says_they_mean(tmp_path):
    files = {
        "till.csv": till(1).replace("tea", "T").replace("cocoa", "HC"),
        "README.md": "Drinks in the till:\n\nT = tea\nHC = hot chocolate\n",
    }
    assert "'HC' (hot chocolate), 'T' (tea)" in described(play(tmp_path, files, TEA, GIVE_UP)[0])["till.csv"]


def test_a_rare_value_that_the_task_speaks_of_is_shown_as_it_is_written(tmp_path):
    rows = "".join(f"Guest {chr(97 + n)}x,{n}\n" for n in range(20)) + "Okafor R.,3\n" * 4
    events, _ = play(
        tmp_path, {"tabs.csv": f"guest,cups\n{rows}"}, "How many cups did Rita Okafor have in total?", GIVE_UP
    )
    assert "guest has 'Okafor R.'" in described(events)["tabs.csv"]


def test_a_question_that_a_note_answers_is_shown_no_table(tmp_path):
    files = MONTHS | {"opening.md": "# Opening\n\nThe spare key hangs behind the boiler.\n"}
    events, requests = play(tmp_path, files, "Where is the spare key?", final("Behind the boiler."))
    assert not described(events) and "behind the boiler" in requests[0].messages[-1]["content"]


def polled(root, reply, **options):
    brain = Scripted(reply, GIVE_UP, capabilities=replace(GRAMMAR, token_odds=True))
    return list(ReActAgent(brain, Tools(plant(root, TWINS), kit="full"), **options).stream(TEA)), brain.requests


@pytest.mark.parametrize("path", TWINS)
def test_between_equal_tables_the_model_picks(tmp_path, path):
    def pick(request):
        letter = re.search(rf"(?m)^(\w)\) Table {path}", request.messages[-1]["content"])[1]
        return Reply({"role": "assistant", "content": letter}, Tokens(100, 0, 1), token_odds={letter: 0.99})

    assert list(described(polled(tmp_path, pick)[0])) == [path]


@pytest.mark.parametrize(("reply", "polls"), [("Hard to say.", True), (GIVE_UP, False)])
def test_without_a_pick_both_are_shown(tmp_path, reply, polls):
    events, requests = polled(tmp_path, reply, guidance=Guidance(poll=polls))
    assert set(described(events)) == set(TWINS) and bool(requests[0].token_odds) == polls
