"""A query that adds a condition to its question, or leaves one out, does not stand."""

import pytest
from support.guided import play
from support.scripted import final, of_type

from edge_agent.guidance.plain_sql import sql_block

TRIPS = "trip,day,driver,km,note\n" + "".join(
    f"T{100 + n},2025-0{3 + n % 2}-{n + 1:02},{'Ann' if n % 3 else 'Bo'},{10 + n},{'late' * (n == 1)}\n"
    for n in range(28)
)
TOTAL, IN_MARCH = "How many km did Bo drive in total?", "How many km did Bo drive in March in total?"
SUM = "SELECT SUM(km) FROM trips WHERE driver = 'Bo'"
COPIED = "SELECT (10 + 13) FROM trips"


@pytest.mark.parametrize(
    ("task", "sql", "advice"),
    [
        (IN_MARCH, SUM, "lacks the condition month(day) = 3"),
        (IN_MARCH, f"{SUM} AND dayname(day) = 'MAR'", "month(day) = 3"),
        (TOTAL.replace("Bo", "Ann"), "SELECT SUM(km) FROM trips", "lacks the condition driver = 'Ann'"),
        (TOTAL, COPIED, "reads no column"),
        ("How many km are two trips of 40 and 13 km in total?", "SELECT 40 + 13 FROM trips LIMIT 1", None),
        (TOTAL, SUM, None),
        ("How many km did Bo drive on trip 103 in total?", f"{SUM} AND trip = 'T103'", None),
        (TOTAL, f"{SUM} AND note IS NULL", None),
        (IN_MARCH, f"{SUM} AND day < '2025-04-01'", None),
        (TOTAL, "SELECT driver, SUM(km) FROM trips GROUP BY driver", None),
    ],
)
def test_a_missing_condition_is_doubted(tmp_path, task, sql, advice):
    events, _ = play(tmp_path, {"trips.csv": TRIPS}, task, sql_block(sql), final("That is the sum."))
    nudges = [nudge.text for nudge in of_type(events, "nudge")]
    assert (advice in nudges[0] and events[-1].unsupported) if advice else not nudges
    assert advice or len(of_type(events, "observation")) == 1


@pytest.mark.parametrize(("second", "answer", "is_done"), [(SUM, "235 km.", True), (COPIED, "23 km.", False)])
def test_copied_numbers_stay_in_doubt_until_a_query_reads_a_column(tmp_path, second, answer, is_done):
    replies = sql_block(COPIED), final("23 km."), sql_block(second), final(answer)
    events, _ = play(tmp_path, {"trips.csv": TRIPS}, TOTAL, *replies)
    assert events[-1].done == is_done


def test_a_query_that_finds_no_empty_cell_runs_again_without_that_condition(tmp_path):
    replies = sql_block(f"{SUM} AND day IS NULL"), final("13 km."), final("235 km.")
    events, _ = play(tmp_path, {"trips.csv": TRIPS}, TOTAL, *replies)
    assert of_type(events, "observation")[1].text == "sum(km)\n235" and events[-1].done


def test_a_table_that_is_named_after_the_month_needs_no_condition(tmp_path):
    events, _ = play(tmp_path, {"march/trips.csv": TRIPS}, IN_MARCH, sql_block(SUM), final("235 km."))
    assert events[-1].done and not of_type(events, "nudge")


def test_a_log_that_is_saved_as_text_is_offered_as_a_table(tmp_path):
    log = "".join(f"[2025-07-{n + 1:02} 10:00:00] INFO pump {'started' if n % 4 else 'stalled'}\n" for n in range(28))
    sql = sql_block("SELECT COUNT(*) FROM export WHERE event = 'pump stalled'")
    events, _ = play(tmp_path, {"export.txt": log}, "how many times did the pump stall?", sql, final("7 times."))
    assert of_type(events, "observation")[0].text == "count(*)\n7" and events[-1].done


def test_a_name_that_no_result_holds_is_doubted(tmp_path):
    events, _ = play(
        tmp_path,
        {"trips.csv": TRIPS},
        "who drove the most km in total?",
        sql_block("SELECT SUM(km) FROM trips"),
        final("Ann, with 658 km."),
    )
    assert events[-1].unsupported


def test_an_answer_that_is_one_of_several_rows_gets_their_sum(tmp_path):
    files = {"trips.csv": "driver,way\n" + "".join(f"Bo,{n} km\n" for n in range(11, 40))}
    events, _ = play(tmp_path, files, TOTAL, sql_block("SELECT way FROM trips"), final("11 km."), final("725 km."))
    assert "725 | 25 | 11 | 39" in of_type(events, "observation")[1].text and events[-1].done


GUESTS = ["Roe, Ann", "Lind, Jo", "Lind, Bo", *(f"Guest {chr(97 + n)}x" for n in range(14))]
TABS = "guest,waiter,remark,cups\n" + "".join(
    f'"{GUESTS[n % 17]}",{("Cy", "Dee", "", "", "Cy")[n % 5]},near window {chr(97 + n % 26)}y,{n}\n' for n in range(51)
)
CUPS = "SELECT SUM(cups) FROM tabs WHERE "


@pytest.mark.parametrize(
    ("task", "sql", "result"),
    [
        ("for Ann Roe", f"{CUPS}guest = 'Ann Roe'", "51"),
        ("for Mrs Roe", f"{CUPS}guest = 'A Roe'", "51"),
        ("for Kim Roe", f"{CUPS}guest = 'Kim Roe'", "No row matched."),
        ("for Lind", f"{CUPS}guest = 'Lind'", "No row matched."),
        ("for Ann Roe", f"{CUPS}guest = 'Roe, Ann' AND remark = 'near window ay'", "51"),
        ("for Ann Roe near a window", f"{CUPS}guest = 'Roe, Ann' AND remark = 'near window ay'", "0"),
        ("for Ann Roe", f"{CUPS}guest = 'Roe, Ann' AND remark LIKE '%T103%'", "51"),
        ("at the most", "SELECT MAX(cups) FROM tabs", "50 | Guest nx | Cy | near window yy"),
        ("at the least", "SELECT MIN(cups) FROM tabs WHERE waiter = 'Dee' OR cups > 9", "1 | Lind, Jo | Dee"),
        ("at the most", "SELECT MAX(cups) FROM tabs WHERE cups > 99", "No row matched."),
        ("by the slowest waiter", "SELECT waiter FROM tabs GROUP BY waiter ORDER BY MAX(cups) % 48 LIMIT 1", "Cy"),
    ],
)
def test_a_slip_in_the_first_query_is_put_right(tmp_path, task, sql, result):
    task = f"How many cups were poured in total {task}?"
    events, _ = play(tmp_path, {"tabs.csv": TABS}, task, sql_block(sql), final("I could not."))
    assert any(line.startswith(result) for line in of_type(events, "observation")[0].text.split("\n")[:2])


@pytest.mark.parametrize(("when", "total"), [("", "45"), (" in April", "5"), (" last month", "5")])
def test_a_month_counts_only_if_the_task_speaks_of_one(tmp_path, when, total):
    rows = "".join(f"{month},{name},5\n" for month in ["April", *["June"] * 8] for name in ("Bo", "Ann"))
    task, sql = f"How many km did Bo drive in total{when}?", sql_block(f"{SUM} AND Month = 'April'")
    events, _ = play(tmp_path, {"trips.csv": f"Month,driver,km\n{rows}"}, task, sql, final("I could not."))
    assert of_type(events, "observation")[0].text == f"sum(km)\n{total}"


KILN = {"kiln firing.log": "".join(f"2025-03-{n:02} 06:00 temp 9{n}.5C\n" for n in range(10, 29))}
HOTTEST = "What was the highest temp of the kiln firing?"


def test_a_log_is_not_searched_for_its_own_name(tmp_path):
    sql = sql_block("SELECT MAX(temp) FROM kiln_firing WHERE line LIKE '%firing%'")
    events, _ = play(tmp_path, KILN, HOTTEST, sql, final("I found no rows."), final("928.5C."))
    assert "928.5" in of_type(events, "observation")[1].text and events[-1].done


def test_a_value_from_the_shown_rows_is_no_answer_to_a_query_that_found_nothing(tmp_path):
    events, _ = play(
        tmp_path, KILN, HOTTEST, sql_block("SELECT temp FROM kiln_firing WHERE temp < 0"), final("910.5C.")
    )
    assert events[-1].unsupported and "No row matched" in events[-1].warnings[-1]
