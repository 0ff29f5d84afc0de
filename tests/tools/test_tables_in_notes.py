"""Tables that stand in a note or in several files, and what their writers leave to the reader."""

import os

import pytest
from support.workspaces import put

from edge_agent.errors import ToolError
from edge_agent.tools import tables
from edge_agent.tools.workspace import Workspace

RIDES = [(f"{n} May", name, 10 * n) for n, name in enumerate(["Ann", "Bo", "Ann", "Cy", "Bo", "Ann"], 1)]
MARKDOWN = "| day | rider | km |\n|---|:--|--:|\n" + "".join(f"| {d} | **{r}** | {km} |\n" for d, r, km in RIDES)
LAYOUTS = {
    "markdown": MARKDOWN,
    "bars": "day | rider | km\n" + "".join(f"{d} | {r} | {km}\n" for d, r, km in RIDES),
    "aligned": "day     rider   km\n" + "-" * 18 + "\n" + "".join(f"{d:8}{r:8}{km}\n" for d, r, km in RIDES),
    "dashes": "day - rider - km\n" + "".join(f"- {d} - {r} - {km}\n" for d, r, km in RIDES),
}
BY_ANN = "SELECT SUM(km) FROM data WHERE rider = 'Ann'"
MONTHS = {f"till/2025-0{n}.csv": f"day,cups\n2025-0{n}-01,{n}\n2025-0{n}-20,{10 * n}\n" for n in (1, 2, 3)}


@pytest.fixture
def ask(root):
    def ask(files, sql, path=None):
        put(root, files)
        return tables.query(Workspace(root), path or next(iter(files)), sql).split("\n")[1:]

    return ask


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_table_in_a_note_is_summed(ask, layout, start, ending):
    note = f"{start}# Rides\n\nKept by Bo, who rides less.\n\n{LAYOUTS[layout]}\nAsk Ann about June.\n"
    assert ask({"Rides.MD": note.replace("\n", ending).encode()}, BY_ANN) == ["100"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_space_that_does_not_break_is_a_space(ask, layout):
    assert ask({"rides.txt": LAYOUTS[layout].replace(" ", "\u00a0").encode()}, BY_ANN) == ["100"]


def test_tables_with_one_header_are_one_and_keep_their_headings(ask):
    files = {"rides.md": f"## Road\n\n{MARKDOWN}\n## Track\n\n{MARKDOWN}"}
    assert ask(files, BY_ANN) == ["200"] and ask(files, f"{BY_ANN} AND section = 'Track'") == ["100"]


def test_a_line_that_is_no_row_is_named(ask):
    note = LAYOUTS["dashes"].replace("- 4 May", "Ann did 7 more that week\n- 4 May")
    total, remark = ask({"rides.txt": note}, BY_ANN)
    assert total == "100" and "'Ann did 7 more that week'" in remark


def test_an_empty_cell_of_an_aligned_table_shifts_no_other(ask):
    note = LAYOUTS["aligned"].replace("Cy", "  ")
    assert ask({"rides.txt": note}, "SELECT km FROM data WHERE rider IS NULL") == ["40"]


def test_prose_with_commas_stays_lines(ask):
    note = "We met, talked, and left.\n" * 8
    assert ask({"minutes.txt": note}, "SELECT COUNT(*) FROM data WHERE line LIKE '%talked%'") == ["8"]


@pytest.mark.parametrize(("path", "title"), [("rides-2024.md", "Rides"), ("rides.md", "Rides in 2024")])
def test_a_day_without_a_year_gets_that_of_the_name_or_title(ask, path, title):
    day, remark = ask({path: f"# {title}\n\n{MARKDOWN}"}, "SELECT MAX(day) FROM data")
    assert day == "2024-05-06" and "taken to be 2024" in remark


@pytest.mark.parametrize(
    ("path", "days"), [("rides-2024-25.csv", ("1 May", "2 May")), ("rides-2024.csv", ("30 Dec", "2 Jan"))]
)
def test_no_year_is_filled_in_where_there_may_be_two(ask, path, days):
    assert ask({path: "day,km\n" + "".join(f"{day},5\n" for day in days)}, "SELECT day FROM data")[:2] == list(days)


@pytest.mark.parametrize("day", ["12 Sep 24", "12-Sep-24", "Sep 12, 24", "12 September 2024", "24/09/24"])
def test_a_year_of_two_digits_is_of_our_time(ask, day):
    assert ask({"rides.csv": f'day,km\n"{day}",5\n'}, "SELECT year(day), month(day) FROM data")[0] == "2024 | 9"


@pytest.mark.parametrize(
    ("heading", "cells", "sql", "total"),
    [
        ("load", ["12 kg", "3kg", "5"], "SUM(load)", "20"),
        ("load", ["2 hrs", "1 hour", "3 h"], "SUM(load)", "6"),
        ("bottles", ["12", "3 btl", "5"], "SUM(bottles)", "20"),
        ("load", ["12 kg", "3 l", "5 kg"], "SUM(load_kg), SUM(load_l)", "17 | 3"),
    ],
)
def test_measures_add_up_by_their_unit(ask, heading, cells, sql, total):
    table = f"item,{heading}\n" + "".join(f"clay,{cell}\n" for cell in cells)
    assert ask({"stock.csv": table}, f"SELECT {sql} FROM data")[0] == total


@pytest.mark.parametrize("cells", [["12 kg", "3 l", "5 kg"], ["7B", "8B", "9B"], ["1", "2", "500 g"]])
def test_mixed_units_and_codes_are_never_added_up(ask, cells):
    with pytest.raises(ToolError, match="is text"):
        ask({"stock.csv": "item,load\n" + "".join(f"clay,{cell}\n" for cell in cells)}, "SELECT SUM(load) FROM data")


def test_a_reading_in_a_log_is_a_column(ask):
    log = "".join(f"2025-03-0{n} 06:00 cellar temp 1{n}.5C by jo@example.org\n" for n in range(1, 7))
    assert ask({"cellar.log": log}, "SELECT MAX(temp), MIN(email) FROM data") == ["16.5 | jo@example.org"]


def test_a_star_stands_for_the_files_of_one_folder(ask):
    files = MONTHS | {"till/old/2025-04.csv": "day,cups\n2025-04-01,1000\n"}
    sql = "SELECT file, SUM(cups) FROM data GROUP BY file ORDER BY 2"
    assert ask(files, sql, "till/*.csv") == ["2025-01.csv | 11", "2025-02.csv | 22", "2025-03.csv | 33"]


def test_columns_are_matched_by_name(ask):
    files = MONTHS | {"till/2025-04.csv": "Cups;Day\n4;2025-04-01\n"}
    assert ask(files, "SELECT SUM(cups) FROM data", "till/*.csv") == ["70"]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"till/staff.csv": "name,hours\nAnn,3\n"}, "staff.csv has other columns"),
        ({"till/2025-04.csv": ""}, "in 2025-04.csv, it is empty"),
        ({f"till/{n}.csv": "day,cups\n" for n in range(100)}, "over 100 files"),
    ],
)
def test_files_that_are_no_one_table_are_refused(ask, more, cause):
    with pytest.raises(ToolError, match=cause):
        ask(MONTHS | more, "SELECT SUM(cups) FROM data", "till/*.csv")


def test_a_star_reaches_nothing_outside(ask, root):
    (outside := root.parent / "2025-09.csv").write_text("day,cups\n2025-09-01,1000\n")
    put(root, MONTHS)
    os.symlink(outside, root / "till/2025-09.csv")
    assert ask({}, "SELECT SUM(cups) FROM data", "till/*.csv") == ["66"]
    with pytest.raises(ToolError):
        ask({}, "SELECT SUM(cups) FROM data", "../*.csv")
