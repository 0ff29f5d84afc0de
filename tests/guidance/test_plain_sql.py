"""Queries as plain SQL, and what becomes of an answer that does not come from one."""

import random

import duckdb
import pytest
from support.gbnf import Grammar, allows
from support.guided import play
from support.scripted import GRAMMAR, Scripted, action, final, of_type, plant
from support.xgrammar_engine import matcher

from edge_agent import ReActAgent, Tools
from edge_agent.guidance import Guidance, gbnf
from edge_agent.guidance.plain_sql import sql_block
from edge_agent.guidance.sql_grammar import select_from
from edge_agent.guidance.support import unseen_values

TRIPS = "day,driver,to,km\n" + "".join(
    f"2025-03-{n + 1:02},{'Ann' if n % 3 else 'Bo'},{'FROM trips' if n == 4 else 'Leeds'},{10 + n}\n" for n in range(28)
)
FILES = {"car/trips.csv": TRIPS}
TOTAL = "How many km did Bo drive in total?"
SUM = "SELECT SUM(km) FROM trips WHERE driver = 'Bo'"


def ask(root, *replies, task=TOTAL, files=FILES):
    return play(root, files, task, *replies)


def test_a_block_becomes_a_query_of_its_file(tmp_path):
    events, requests = ask(tmp_path, sql_block(SUM), final("235 km."))
    [query] = of_type(events, "observation")
    assert query.input == {"path": "car/trips.csv", "sql": SUM.replace("trips", "data")}
    assert query.text == "sum(km)\n235" and events[-1].done and events[-1].sources[0].query == query.input["sql"]
    assert "Table trips (28 rows)" in requests[0].messages[-1]["content"]


def test_a_query_may_go_on_in_a_new_line(tmp_path):
    reply = sql_block("SELECT SUM(km) \nFROM trips\nWHERE driver = 'Bo'\n  AND km > 0\nLIMIT 1;")
    events, requests = ask(tmp_path, reply, final("235 km."))
    assert allows(requests[0], reply) and events[-1].done
    assert events[-1].sources[0].query == "SELECT SUM(km) FROM data WHERE driver = 'Bo' AND km > 0 LIMIT 1"


def test_text_in_a_query_stays_as_it_is(tmp_path):
    events, _ = ask(tmp_path, sql_block("SELECT km FROM trips WHERE \"to\" LIKE '% FROM trips'"), final("None."))
    assert of_type(events, "observation")[0].input["sql"] == "SELECT km FROM data WHERE \"to\" LIKE '% FROM trips'"


@pytest.mark.parametrize(
    ("sql", "is_allowed"),
    [
        (SUM, True),
        ("SELECT driver, SUM(km) FROM trips GROUP BY driver HAVING COUNT(*) > 2 ORDER BY SUM(km) DESC LIMIT 1", True),
        ('SELECT "to" FROM trips WHERE km = (SELECT MAX(km) FROM trips) AND month(day) IN (3, 4)', True),
        ("SELECT 100.0 * SUM(CASE WHEN driver = 'O''Neil' THEN 1 ELSE 0 END) / COUNT(*) FROM trips", True),
        ("SELECT SUM(miles) FROM trips", False),
        ("SELECT SUM(km) FROM sales", False),
        ("SELECT SUM(driver) FROM trips", False),
        ("SELECT MAX(SUM(km)) FROM trips", False),
        ("SELECT km FROM trips WHERE km = MAX(km)", False),
        ("SELECT month(driver) FROM trips", False),
    ],
)
def test_the_first_query_keeps_to_the_table(tmp_path, sql, is_allowed):
    first = ask(tmp_path, final("I could not."))[1][0]
    assert allows(first, sql_block(sql)) == is_allowed
    assert matcher(first.grammar)(sql_block(sql).removeprefix(first.prefill)) == is_allowed


def test_every_sentence_of_the_grammar_parses_as_sql():
    columns = {"day": "DATE", "Unit Price": "REAL", "order": "TEXT", 'a"b': "INT"}
    grammar, draw = Grammar(gbnf.Grammar().render([select_from("t", columns)])), random.Random(1)
    sentences = {grammar.sample(draw, depth=22) for _ in range(100)}  # its size grows exponentially with the depth left
    assert len(sentences) > 20 and all(len(duckdb.extract_statements(sql)) == 1 for sql in sentences)


def test_after_one_query_any_other_can_be_written(tmp_path):
    free = action("query", path="car/trips.csv", sql="WITH a AS (FROM data) SELECT km FROM a")
    first, second = ask(tmp_path, sql_block(SUM), final("235 km."))[1]
    assert not allows(first, free) and allows(second, free)


def test_files_of_one_name_are_told_apart(tmp_path):
    files = {"2024/trips.csv": TRIPS, "2025/trips.csv": TRIPS}
    task = "How many km in total in 2024/trips.csv and in 2025/trips.csv?"
    replies = (sql_block(f"SELECT SUM(km) FROM {name}") for name in ("trips", "trips_2"))
    events, _ = ask(tmp_path, *replies, final("658 each."), task=task, files=files)
    assert {step.input["path"] for step in of_type(events, "observation")} == set(files)


def test_nested_fields_are_queried_by_a_call(tmp_path):
    files = {"trips.jsonl": "".join(f'{{"driver": {{"name": "Bo"}}, "km": {n}}}\n' for n in range(30))}
    first = ask(tmp_path, final("I could not."), files=files)[1][0]
    assert allows(first, action("query", path="trips.jsonl", sql="SELECT SUM(km) FROM data WHERE driver.name = 'Bo'"))
    assert "```sql" not in str(first.messages) and "Table sales" not in str(first.messages)


def test_with_the_switch_off_the_call_is_held_to_the_shown_tables(tmp_path):
    brain = Scripted(final("I could not."), capabilities=GRAMMAR)
    ReActAgent(brain, Tools(plant(tmp_path, FILES), kit="full"), guidance=Guidance(plain_sql=False)).run(TOTAL)
    calls = [action("query", path=path, sql="SELECT SUM(km) FROM data") for path in ("car/trips.csv", "sales.csv")]
    assert [allows(brain.requests[0], reply) for reply in (*calls, sql_block(SUM))] == [True, False, False]


@pytest.mark.parametrize(
    ("sql", "answer", "fault"),
    [
        ("SELECT km + 0 FROM trips WHERE driver = 'Bo'", "10 km.", "only one of the rows"),
        ("SELECT SUM(km) FROM trips", "Ann.", "not in the result"),
        ("SELECT SUM(km * 0.37) FROM trips", "243.46.", "uses 0.37"),
        ("SELECT SUM(km) FROM trips WHERE day = '1999-03-01'", "I found no trips.", "looked for 1999"),
    ],
)
def test_a_doubtful_answer_goes_back_once_and_is_then_unsupported(tmp_path, sql, answer, fault):
    events, requests = ask(tmp_path, sql_block(sql), final(answer))
    [nudge] = of_type(events, "nudge")
    assert fault in nudge.text and events[-1].unsupported and fault in events[-1].warnings[-1]
    assert allows(requests[2], sql_block(SUM)) and not allows(requests[2], final(answer))


def test_a_look_up_by_a_code_is_shown_only_the_rows_that_have_it(tmp_path):
    flats = "unit,tenant\n" + "".join(f"MW{100 + n},person{chr(97 + n)}\n" for n in range(26))
    shown = ask(tmp_path, final("personh."), task="who lives in MW107", files={"flats.csv": flats})[1][0].messages[-1]
    assert "MW107,personh" in shown["content"] and "MW108," not in shown["content"]


def test_a_factor_from_the_task_is_no_doubt(tmp_path):
    priced, task = sql_block("SELECT SUM(km * 0.37) FROM trips"), "What is the total cost, at 37 cents a km?"
    events, _ = ask(tmp_path, priced, final("243.46 euros."), task=task)
    assert not of_type(events, "nudge") and events[-1].done


@pytest.mark.parametrize(("name", "is_done"), [("Cy", True), ("Dee", False)])
def test_finding_no_row_counts_only_for_what_the_task_asked(tmp_path, name, is_done):
    query = sql_block(f"SELECT SUM(km) FROM trips WHERE driver = '{name}'")
    events, _ = ask(tmp_path, query, final("I found no trips."), task="How many km did Cy drive in total?")
    assert events[-1].done == is_done


def test_giving_up_after_failed_queries_is_not_done(tmp_path):
    events, _ = ask(tmp_path, action("query", path="car/trips.csv", sql="SELECT x FROM data"), final("I cannot tell."))
    assert events[-1].unsupported


def test_the_values_that_the_task_says_are_listed_where_not_all_fit(tmp_path):
    rows = (",".join(f"{name}{chr(97 + n % 6)}{'x' * 15}" for name in "abc") + f",{n}\n" for n in range(30))
    task, files = f"How many km in total for cb{'x' * 15}?", {"trips.csv": "a,b,c,km\n" + "".join(rows)}
    shown = ask(tmp_path, final("I could not."), task=task, files=files)[1][0].messages[-1]["content"]
    assert "\nc: 'ca" in shown and "\nb: 'ba" not in shown


@pytest.mark.parametrize(
    ("answer", "shown", "is_borne_out"),
    [
        ("13.77 euros", "Hazelnuts;35;13,77", True),
        ("3.318,80 Euro", "3318.8", True),
        ("6.77 hours", "6.77083333", True),
        ("1,501 ms", "1501.357", True),
        ("600 seconds, or 10 minutes", "ttl=600", True),
        ("600 seconds, or 15 minutes", "ttl=600", False),
        ("10 minutes", "ttl=600", False),
        ("6.78 hours", "6.77083333", False),
        ("7 shifts", "6.9", False),
        ("version 2.1.3", "2.1", False),
    ],
)
def test_a_number_may_be_rounded_converted_or_have_the_other_decimal_mark(answer, shown, is_borne_out):
    assert (not unseen_values(answer, shown)) == is_borne_out
