"""SQL over tables as people save them, written as small models write it."""

import datetime
import json
import os

import duckdb
import pytest
from support.documents import write_workbook
from support.workspaces import put

from edge_agent.errors import ToolError
from edge_agent.tools import tables
from edge_agent.tools.tables import answers, loading
from edge_agent.tools.workspace import Workspace

SALES = """date,region,Unit Price,qty,group
2024-01-15,North,1200.50,1,a
2024-02-20,South,10.25,2,b
2024-02-21,North,-5.5,7,a
"""


@pytest.fixture
def ask(root):
    put(root, {"sales.csv": SALES})

    def ask(sql, path="sales.csv"):
        try:
            return tables.query(Workspace(root), path, sql)
        except ToolError as error:
            return f"ERROR: {error}"

    return ask


def value(result):
    assert not result.startswith("ERROR"), result
    return result.split("\n")[1]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ('SELECT SUM("Unit Price") FROM data', "1205.25"),
        ("```sql\nSELECT SUM(`Unit Price`) FROM `sales`;\n```", "1205.25"),
        ("select sum(unit_price) from sales.csv", "1205.25"),
        ("select sum(Unit Price) from 'sales.csv'", "1205.25"),
        ("select sum([Unit Price]) from table", "1205.25"),
        ("select sum('Unit Price')", "1205.25"),
        ("select sum(sales.qty) as unit_price from sales order by unit_price", "10"),
        ("select sum(s.qty) from sales s where s.region = 'north'", "8"),
        ('select sum(qty) from data where region = "NORTH"', "8"),
        ('select sum(qty) from data where region in ("north", "East")', "8"),
        ("select sum(qty) from data where region like 'nor%' and region not like 'S%'", "8"),
        ("select sum(qty) from data where date like '2024-02%'", "9"),
        ('select sum(qty) from data where date between "2024-02-01" and "2024-02-20"', "2"),
        ("select sum(qty) from data where strftime('%m', date) = '02'", "9"),
        ("select sum(qty) from data where substr(date, 1, 7) = '2024-02' and left(date, 4) = '2024'", "9"),
        ("select sum(qty) from data where date_format(date, '%Y-%m') = '2024-02' and year(date) = 2024", "9"),
        ("select sum(qty) from data where extract(month from date) = 2", "9"),
        ("select datediff(max(date), min(date)), julianday(max(date)) - julianday(min(date)) from data", "37 | 37"),
        ("select group, sum(qty) from data where group = 'a' group by group order by 2 desc", "a | 8"),
        ("select top 1 qty from data order by qty desc", "7"),
        ("select qty from data order by qty limit 1, 1", "2"),
        ("with sales as (select 5 as qty from data limit 1) select sales.qty from sales", "5"),
        ("select 'from sales; `unit_price`' from data -- it's", "from sales; `unit_price`"),
        ("select qty / 2, qty * 0.1::double from data where qty = 7", "3.5 | 0.7"),
    ],
)
def test_sql_that_can_mean_only_one_thing(ask, sql, expected):
    assert value(ask(sql)) == expected


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("select sum(price) from data", 'Write "Unit Price"'),
        ("select * from data where region = North", "single quotes: 'North'"),
        ("select * from orders", "Write FROM data"),
        ("select region, max(qty) from data", "GROUP BY region"),
        ("select * from data where qty = max(qty)", "(SELECT MAX(x) FROM data)"),
        ("select max(sum(qty)) from data", "ORDER BY 2 DESC"),
        ("select sum(region) from data", "region is text"),
        ("select * from data where date = 'March'", "LIKE '2024-03%'"),
        ("select region from data where month(date) = 'March'", "Write a number"),
        ("select sum(region), max(`group`) from data", "ERROR: region is text"),
        ("how many rows", "SELECT COUNT(*) FROM data"),
        ("", "one SELECT"),
        ("select average(qty) from data", "does not exist"),
    ],
)
def test_an_error_says_what_to_write(ask, sql, advice):
    result = ask(sql)
    assert result.startswith("ERROR") and advice in result and 'region TEXT, "Unit Price" REAL' in result


@pytest.mark.parametrize("what", ["*", "sum(qty)", "count(*)", "count(*) as orders"])
def test_no_match_says_so_and_shows_the_values(ask, what):
    assert ask(f"select {what} from data where region = 'N'").endswith("No row matched.\nregion: 'North', 'South'")


def test_a_long_result_says_that_it_is_cut(ask):
    assert "[The first 50 of 300 rows." in ask("select qty from data, range(100)")


def test_it_only_reads_and_only_its_file(root, ask):
    put(root, {"other.csv": "a\nhidden\n"})
    for sql in (
        f"from read_csv('{root}/other.csv')",
        f"from read_text('{root}/other.csv')",
        f"from glob('{root}/*')",
        f"copy data to '{root}/sales.csv'",
        f"select 1; copy data to '{root}/out.csv'",
        f"attach '{root}/out.db'",
        "delete from data",
        "set enable_external_access = true",
    ):
        assert ask(sql).startswith("ERROR") and "hidden" not in ask(sql), sql
    assert sorted(path.name for path in root.iterdir()) == ["other.csv", "sales.csv"]
    assert (root / "sales.csv").read_text() == SALES
    settings = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
    assert value(ask("select " + " or ".join(f"current_setting('{name}')" for name in settings))) == "False"
    put(root, {".env": "A=1"})
    assert "secrets" in ask("from data", ".env") and "outside" in ask("from data", "../x.csv")


def test_limits(ask, monkeypatch):
    assert "memory" in ask("select count(distinct repeat(range::text, 200)) from range(100000000)")
    monkeypatch.setattr(answers, "MAX_QUERY_SECONDS", 1)
    assert "more than 1 seconds" in ask("select sum(hash(range)) from range(1000000000000)")


def test_keys_are_masked_before_a_cut(root, ask, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", key := "sk-0123456789abcdef")
    put(root, {"k.csv": f"a,b\n{'x' * 290}{key},{'x' * 90}{key}\n"})
    for shown in (ask("from data", "k.csv"), ask("select error(a) from data", "k.csv")):
        assert "[key]" in shown and "sk-" not in shown
    assert "sk-" not in tables.describe(Workspace(root), "k.csv")


SAVED = {
    "plain": "name,amount\na,1200.5\nb,-3\n",
    "semicolons": "\ufeffname;amount\r\na;1.200,5\r\nb;-3\r\n",
    "hint": "sep=|\nname|amount\na|1200.5\nb|-3",
    "tabs": 'name\tamount\r"a" x\t1 200,5\rb\t\u22123\r',
    "title": "Sales, by name\nQ1\n\nname;amount;x\n\na;1200,5;\n;;\nb;-3;y\n\n",
    "facts": "Report,Sales\nYear,2024\n\nname,amount\na,1200.5\nb,-3\n",
    "money": 'name , amount \na, "$1,200.50"\nb,($3.00)\n',
    "missing": "name,amount\na,1200.5\nc,n/a\nb,-3\nd,\n",
    "total": "name,amount\na,1200.5\nb,-3\nTotal,1197.5\n\nExported on: Monday\n",
    "Summe": "name;x;amount\na;k;1200,5\nb;l;-3\nSumme;;1197,5\n",
    "header again": "name,amount\na,1200.5\nname,amount\nb,-3\n",
    "line in a cell": 'name,amount,\n"a\nz",1200.5,\nb,-3,\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(root, ask, form):
    put(root, {"it's [1].CSV": SAVED[form]})
    assert value(ask("select sum(amount), count(amount) from data", "it's [1].CSV")) == "1197.5 | 2"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name;amount\na;1.234\n", "thousands or decimals"),
        ("name;amount\na;1.5\nb;2,5\n", "mixes decimal marks"),
        ("name,amount\na,$1\nb,€2\n", "mixes $ and €"),
        ("name,amount\na,1\nb,2 kg\n", "'2 kg'"),
        ("name,amount\na,1\nb,2\nc,2,5\n", "row 4 has more cells"),
        ("name,amount\na,1,5\nb,2,5\n", "row 2 has more cells"),
        ('name,amount\n"a,1\nb,2\n', "row 2 has an unmatched quote"),
        ("name,amount\nthé,1\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("name,amount\n".encode("utf-16"), "UTF-16"),
        ("\n\n", "empty"),
    ],
)
def test_what_is_unclear_is_named(root, ask, content, cause):
    put(root, {"t.csv": content})
    result = ask("select sum(amount) from data", "t.csv")
    assert result.startswith("ERROR") and cause in result


@pytest.mark.parametrize(
    ("content", "sql", "expected"),
    [
        ("d\n01/02/2024\n13/02/2024\n", "min(d)", "2024-02-01"),
        ("d\n01/02/24\n02/13/24\n", "min(d)", "2024-01-02"),
        ("d\n01.02.2024 10:30\n", "min(d)", "2024-02-01 10:30:00"),
        ("name,city\nAnn,Oslo\nCy van der Berg,\n", "count(*)", "2"),
        ("id,name,n\n1,a,5\n2,b,6\n3,,\n", "count(*)", "3"),
        ("m,n\nJan,100\nFeb,200\nMar,300\nApr,600\n", "sum(n)", "1200"),
        ("m;n\nJan;10,5\nFeb;2\nGesamt;12,5\n", "sum(n)", "12.5"),
        ("r,item,n\nN,a,1\nN Total,,1\nS,c,4\nS,d,5\nS Total,,9\nGrand Total,,10\n", "sum(n)", "10"),
        ("day,firm,note,n\n2024-01-01,BP,x,1\n2024-01-02,Total,,2\n", "sum(n)", "3"),
        ("order id,n\n7,1\n", "max(order id)", "7"),
        ("t\n2024-01-31T12:00:00Z\n", "count(*) filter (t between '2024-01-01' and '2024-01-31')", "1"),
        ("zip\n01234\n99999\n", "min(zip)", "01234"),
        ("a,1\nb,2\n", "sum(column2)", "3"),
        ("land,2023,2024\na,1,2\n", 'sum("2024")', "2"),
        ("id,n\n1,10\n2,20\n3,30\n", "sum(n)", "60"),
        ("firm,n\nShell,1\nBP,5\nTotal,2\n", "sum(n)", "8"),
        ("a;n\nx;1.234\n", "sum(number(n, ','))", "1234"),
        ("a,n\nx,200\ny,timeout\nz,200\n", "count(*) filter (n_text = 'timeout')", "1"),
        ("a,n\ncafe\u0301,1\n", "sum(n) filter (a = 'CAFÉ')", "1"),
    ],
)
def test_columns(root, ask, content, sql, expected):
    put(root, {"t.csv": content})
    assert value(ask(f"select {sql} from data", "t.csv")) == expected


def test_a_result_says_what_it_rests_on(root, ask):
    put(root, {"t.csv": "d,n\n01/02/2024,1\n03/04/2024,2\nTotal,3\n"})
    result = ask("select max(d) from data", "t.csv")
    assert "day or month first" in result and "Left out as a total or footnote: the row 'Total | 3'" in result


def test_a_large_table(root, ask):
    rows = "a;1,5;x" + "x" * 90 + "\r\n"
    half = rows * (loading.SMALL_BYTES // len(rows))
    start, count = "\ufeffTitle\r\n\r\nname;amount;note\r\n", 2 * half.count("\n")
    put(root, {"t [1].csv": f"{start}{half};;\r\n\r\nb;1.000,5;\r\nc;N/A;\r\n{half}Summe;999999;\r\n"})
    assert (
        value(ask("select count(amount), sum(amount) from data", "t [1].csv"))
        == f"{count + 1} | {count * 1.5 + 1000.5}"
    )
    for row, cause in {"b;1.5;": "holds 1.5, which is no number", "b;1;2;3": "does not fit"}.items():
        put(root, {"t.csv": f"{start}{half}{row}\r\n{half}"})
        assert cause in ask("select sum(amount) from data", "t.csv")
    assert tables.describe(Workspace(root), "t [1].csv").startswith(f"Table data ({count + 2} rows): name TEXT")


RECORDS = [{"n": 1, "user": {"name": "Ann"}}, {"n": 2.5, "user": {"name": "Bo"}}]
LINES = "".join(json.dumps(record) + "\r\n\r\n" for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", "\ufeff" + json.dumps(RECORDS, indent=1)),
        ("t.json", json.dumps({"page": 1, "items": RECORDS})),
        ("t.json", json.dumps({"links": [{"to": 1}], "data": RECORDS})),
        ("t.json", json.dumps(dict(zip("ab", [{**RECORDS[0], "n": 1.0}, RECORDS[1]], strict=True)))),
        ("t.jsonl", LINES),
        ("t.log", LINES),
    ],
)
def test_json(root, ask, name, content):
    put(root, {name: content})
    assert value(ask("select sum(n), max(user.name) from data", name)) == "3.5 | Bo"


def test_strings_in_json_are_typed_as_cells_are(root, ask):
    records = [
        {"n": "1,200.50", "ok": True, "day": "21.02.2024", "c0": " Zoe\u0308"},
        {"n": 2, "ok": False, "day": "01.03.2024", "c0": None},
        {"n": "n/a", "ok": True},
    ]
    put(root, {"t.json": json.dumps(records)})
    sql = "select sum(n), sum(ok), min(day), sum(n) filter (c0 = 'zoë' and ok) from data"
    assert value(ask(sql, "t.json")) == "1202.5 | 2 | 2024-02-21 | 1200.5"


@pytest.mark.parametrize(("start", "between", "end"), [("", "\n", ""), ("[", ",", "]"), ('{"items": [', ",", "]}")])
def test_a_late_fraction_in_large_json_is_not_rounded(root, ask, start, between, end):
    records = [json.dumps({"n": 1, "note": "x" * 100})] * 50_000 + ['{"n": 0.5, "new": 1}']
    put(root, {"t.json": start + between.join(records) + end})
    assert value(ask("select sum(n) from data", "t.json")) == "50000.5"


def test_parquet(root, ask):
    duckdb.execute(f"copy (select range as n, now() as t from range(5)) to '{root}/t.parquet'")
    assert value(ask("select sum(n) from t", "t.parquet")) == "10"
    assert "(5 rows)" in tables.describe(Workspace(root), "t.parquet")


@pytest.mark.parametrize("name", ["t.json", "t.parquet", "t.xlsx"])
def test_damage_is_named(root, ask, name):
    put(root, {name: '[{"a": 1}, {'})
    assert ask("from data", name).startswith(f"ERROR: '{name}' cannot be read as a table")


def test_workbook(root, ask):
    costs = [["Budget 2024"], [], ["item", "cost", "due"], ["rent", 1.125, datetime.date(2024, 3, 1)], ["tea", 2]]
    sheets = {"Empty": [], "Costs": [*costs, ["Total", "=SUM(B4:B5)"]], "Q2 plan": [["n", "m"], [5, "=A2"]]}
    write_workbook(root / "b.xlsx", **sheets)
    result = ask("select sum(cost), max(due) from data", "b.xlsx")
    assert value(result) == "3.125 | 2024-03-01" and 'Other tables in this file: "Q2 plan"' in result
    assert value(ask("select sum(n) from q2_plan", "b.xlsx")) == "5"
    assert value(ask("select sum(cost * n) from Costs, `Q2 plan`", "b.xlsx")) == "15.625"
    assert "no saved result" in ask("select sum(m) from q2_plan", "b.xlsx")


def test_logs(root, ask):
    app = b'2024-03-01 10:00:00,1 INFO "up \xff ms=5\r\n\n2024-03-01 11:00:00,2 ERROR no INFO, ms=7\n  File x\n'
    web = '10.0.0.1 - - [01/Mar/2024:10:00:00 +0000] "GET /a HTTP/1.1" 404 12 "-" "curl"\n'
    put(root, {"app.log": app, "access.log.1": web})
    assert value(ask("select line_number, hour(time), ms from data where level = 'error'", "app.log")) == "3 | 11 | 7"
    assert value(ask("select count(*) from data where line like '%info%'", "app.log")) == "2"
    assert value(ask("select ip, path, status, bytes from data", "access.log.1")) == "10.0.0.1 | /a | 404 | 12"


def test_describe(root, ask):
    assert tables.describe(Workspace(root), "sales.csv").split("\n") == [
        'Table data (3 rows): date DATE, region TEXT, "Unit Price" REAL, qty INT, "group" TEXT',
        "2024-01-15 | North | 1200.5 | 1 | a",
        "2024-02-20 | South | 10.25 | 2 | b",
        "2024-02-21 | North | -5.5 | 7 | a",
        "region: 'North', 'South'",
        "\"group\": 'a', 'b'",
    ]
    assert tables.columns(Workspace(root), "sales.csv") == ["date", "region", "Unit Price", "qty", "group"]
    assert all(map(tables.is_table, ["a.CSV", "a.log.1", "a.xlsx"])) and not tables.is_table("a.logic.py")


def test_a_column_with_gaps_is_pointed_out(root):
    (root / "loans.csv").write_text("book,returned\n" + "".join(f"b{n},{n}\n" for n in range(30)) + "late,\n")
    told = tables.describe(Workspace(root), "loans.csv")
    assert "returned: NULL in some rows" in told and "book: NULL" not in told


@pytest.mark.parametrize(
    "stamp", ["2024-03-01 06:00", "2024-03-01", "[2024-03-01]", "[01/Mar/2024 06:00:00]", "01.03.2024 06:00"]
)
def test_a_logs_time_needs_no_seconds_and_its_measures_are_numbers(root, ask, stamp):
    put(root, {"a.log": f"{stamp} heat=9.5C wait=2s\n{stamp} heat=11C wait=30ms\n"})
    assert value(ask("select max(heat), max(wait) from data where month(time) = 3", "a.log")) == "11 | 30ms"


@pytest.mark.parametrize("column", ["weight", "number(weight)"])
def test_a_column_of_measures_in_one_unit_holds_numbers(root, ask, column):
    put(root, {"a.csv": "pot;weight;shelf\nvase;9,5 kg;1B\nurn;12\u00a0kg;2B\njug;;2B\n"})
    assert ask(f"select sum({column}), max(shelf) from data", "a.csv").split("\n")[1:3] == [
        "21.5 | 2B",
        "weight is in kg.",
    ]


@pytest.mark.parametrize("test", ["= 'north'", "like '%north%'", "ILIKE 'Nor%'"])
def test_a_value_in_the_wrong_column_gets_the_query_that_finds_it(ask, test):
    mended = ask(f'select sum(qty) from data where "group" {test}').partition("Try: ")[2]
    assert value(ask(mended)) == "8"
    assert "Try" not in ask(f"select sum(qty) from data where region {test} and qty > 9")


def test_a_unit_that_changes_late_in_a_log_leaves_the_values_as_text(root, ask):
    put(root, {"a.log": "wait=30ms\n" * 300 + "wait=2s\n"})
    assert value(ask("select wait from data where line_number = 301", "a.log")) == "2s"


def test_a_part_of_a_value_gets_the_mended_query(root, ask):
    put(root, {"power.csv": "month,kwh\n2023-12,5\n2024-01,7\n2024-02,9\n"})
    advice = ask("SELECT SUM(kwh) FROM data WHERE month = '2024'", "power.csv").rpartition("Try: ")[2]
    assert value(ask(advice, "power.csv")) == "16"


@pytest.mark.parametrize(("last", "has_column"), [("30 ms", True), ("2s", False)])
def test_a_logs_durations_are_a_column_if_all_are_in_milliseconds(root, ask, last, has_column):
    put(root, {"app.log": f"INFO GET /a 10ms\nINFO GET /b (20ms)\nINFO GET /c took {last}\n"})
    assert (ask("SELECT SUM(duration_ms) FROM data", "app.log") == "sum(duration_ms)\n60") == has_column


def test_a_system_logs_time_lies_in_the_year_before_it_was_written(root, ask):
    put(root, {"a.log": "Dec 30 23:59:01 pi cron[7]: started\nJan  2 00:01:00 pi cron[7]: ended\n"})
    os.utime(root / "a.log", (1_736_000_000, 1_736_000_000))  # in January 2025
    _, times, note = ask("select min(time), max(time) from data", "a.log").split("\n")
    assert times == "2024-12-30 23:59:01 | 2025-01-02 00:01:00" and "no years" in note


@pytest.mark.parametrize("start", ["2025-03-01 10:00:00 WARN ", "Mar  1 10:00:00 pi gate[7]: ", "[01.03.2025 10:00] "])
def test_a_logs_kinds_of_line_and_its_measures_are_columns(root, ask, start):
    lines = ["door=yard DENIED fob=31", "post C7: charge ended, used 2.5 kWh", "charge ended, used 4 kWh"] * 3
    put(root, {"a.log": "".join(f"{start}{line}\n" for line in lines)})
    assert value(ask("select count(*) from data where event = 'DENIED'", "a.log")) == "3"
    assert value(ask("select sum(kwh) from data where event = 'charge ended'", "a.log")) == "19.5"
    assert value(ask("select sum(kwh) from data where post = 'C7'", "a.log")) == "7.5"
