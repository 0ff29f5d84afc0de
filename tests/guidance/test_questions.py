"""What a question is shown, and what becomes of an answer that the model made up."""

import pytest
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent.common.token_count import estimate
from edge_agent.guidance.repeats import is_looping
from edge_agent.guidance.support import stands_with

SHOP = {
    "README.md": "# Shop\n\nRecords of the pottery.\n",
    "data/a.csv": "potter,hours\n" + "".join(f"p{n},{n % 7}\n" for n in range(60)),
    "data/b.csv": "glaze,litres,supplier\n" + "".join(f"g{n},{n % 5},s{n % 3}\n" for n in range(60)),
    "data/c.csv": "kiln,peak\n" + "".join(f"k{n},{1000 + n}\n" for n in range(60)),
}
NOTES = {f"notes/n{n}.md": f"The kiln of shed s{n}x is swept by the potter on duty.\n" * 12 for n in range(40)}


def described(events):
    return [look.input["path"] for look in of_type(events, "look") if look.action == "query"]


@pytest.mark.parametrize(
    ("task", "path"),
    [("How many litres did we buy in total?", "data/b.csv"), ("What is the average number of hours?", "data/a.csv")],
)
def test_a_table_is_picked_by_its_columns(tmp_path, task, path):
    events, _ = play(tmp_path, SHOP, task, final("I could not tell."))
    assert described(events) == [path]


def test_a_question_over_rows_in_another_language_gets_its_table_from_the_search_in_english(tmp_path):
    search = action("find", text="total litres of glaze")
    files = SHOP | {f"notes/n{n}.md": "Wir haben Tee.\n" for n in range(20)}
    events, _ = play(tmp_path, files, "Wie viele Flaschen haben wir insgesamt gekauft?", search, final("I could not."))
    assert not described(events) and "data/b.csv:\nTable b (60 rows)" in of_type(events, "observation")[0].text


def test_a_question_is_shown_more_where_no_passage_stands_out_and_a_change_is_not(tmp_path):
    asked, changed = (
        estimate(play(tmp_path, NOTES, task, final("x"), mode=mode)[1][0].messages[-1]["content"])
        for task, mode in [("Who sweeps the kiln?", "ask"), ("Fix who sweeps the kiln", "change")]
    )
    assert changed < 700 and 900 < asked < 1350


def test_a_made_up_answer_becomes_a_search_and_then_only_an_answer_is_on_offer(tmp_path):
    files = NOTES | {"rota.ini": "broom_interval_days = 9\n"}
    guess, answer = final("The broom interval is 450 days."), final("Every 9 days.")
    events, requests = play(tmp_path, files, "How often is the kiln swept?", guess, answer)
    [search] = of_type(events, "observation")
    assert search.input == {"text": "The broom interval is days."} and "broom_interval_days = 9" in search.text
    assert "Action" not in requests[1].prefill + requests[1].grammar
    assert events[-1].done and str(events[-1].sources[0]) == "rota.ini:1"


def test_a_long_made_up_answer_is_searched_for_by_its_telling_words(tmp_path):
    guess = final("The broom interval is 450 days, and it is the broom that is to be used in the shed.")
    events, _ = play(tmp_path, NOTES, "How often is the kiln swept?", guess, final("I could not."))
    assert of_type(events, "observation")[0].input == {"text": "broom interval days shed"}


def test_a_guessed_number_is_not_borne_out_by_standing_somewhere_in_what_the_search_found(tmp_path):
    files = NOTES | {"shop.py": "order({'pots': 450})  # put it in the box for the broom interval\n"}
    events, _ = play(tmp_path, files, "How often is the kiln swept?", final("The broom interval is 450 days."))
    assert "450" in of_type(events, "observation")[0].text and events[-1].unsupported


@pytest.mark.parametrize(
    ("line", "stands"),
    [("LOCK_TIMEOUT = 5", True), ("waits 5 seconds", True), ("timeout = 5.0", True), ("timeout = 50\nx = 5", False)],
)
def test_a_number_stands_with_a_word_of_the_answer(line, stands):
    assert stands_with("5", "The lock timeout is 5 seconds.", line) == stands


def test_after_a_second_search_a_question_must_be_answered(tmp_path):
    searches = [action("find", text=text) for text in ("broom", "brush")]
    _, requests = play(tmp_path, NOTES, "Who sweeps the kiln?", *searches, final("The potter on duty."))
    assert ["find" in request.grammar for request in requests] == [True, True, False]


PARAGRAPH = " ".join(f"Step s{n} follows." for n in range(40))


@pytest.mark.parametrize(
    ("text", "loops"),
    [(PARAGRAPH, False), (PARAGRAPH * 2, True), ("```\n" + PARAGRAPH * 3, False), ("```\n" + PARAGRAPH * 5, True)],
    ids=["prose once", "prose twice", "code three times", "code five times"],
)
def test_a_loop_of_any_length_is_seen(text, loops):
    assert is_looping(text) == loops


@pytest.mark.parametrize("task", ["Name a planet.", "Recommend a parser.", "Say goodbye.", "Define latency."])
def test_an_order_that_asks_for_words_is_done_without_a_change(tmp_path, task):
    events, _ = play(tmp_path, {}, task, *[final("Here you are.")] * 3)
    assert events[-1].done


def test_a_table_may_be_called_by_its_folder_and_name(tmp_path):
    asking = action("query", path="data/b.csv", sql="SELECT SUM(litres) FROM data_b")
    events, _ = play(tmp_path, SHOP, "How many litres did we buy in total?", asking, final("120"))
    assert of_type(events, "observation")[0].text.endswith("120")


@pytest.mark.parametrize(("column", "is_done"), [("peak", True), ("warmth", False)])
def test_an_answer_is_a_guess_if_no_query_worked(tmp_path, column, is_done):
    query = action("query", path="data/c.csv", sql=f"SELECT min({column}) FROM data")
    events, _ = play(tmp_path, SHOP, "What is the lowest peak of all kilns?", query, final("1000"))
    assert events[-1].done == is_done and ("No query worked" in events[-1].answer) != is_done


@pytest.mark.parametrize(
    ("task", "first"),
    [("When is the waste collected?", "2025-03-11"), ("When is the waste collected from the yard?", "2025-01-14")],
)
def test_of_dated_notes_that_say_as_much_the_newer_leads(tmp_path, task, first):
    files = {
        "notes/2025-01-14.md": "Waste is collected from the yard on Mondays.\n",
        "notes/2025-03-11.md": "Present: Ann, Bo and Cy. The car park is full. Waste is now collected on Thursdays.\n",
    }
    events, _ = play(tmp_path, files, task, final("I could not tell."))
    assert of_type(events, "look")[0].input["path"] == f"notes/{first}.md"
