"""A model often writes the right lines with too much around them, or for the wrong place. They are still used."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import final

from edge_agent.guidance.forms import ADD, EDIT, INSERT, REMOVE, REWRITE, block

FINISHED = final("Finished.")
SOAK = "def soak(minutes):\n    total = minutes + 5\n    total *= 2\n    return total"
NEW_SOAK = SOAK.replace("+ 5", "+ 10")
TAIL = "\n\n\nLIMIT = 9\nprint(LIMIT)"
BUG = "soak adds 5 minutes too few, fix the bug"


def after(root, path, content, task, reply):
    play(root, {path: content}, task, reply, FINISHED)
    return (root / path).read_text()


@pytest.mark.parametrize("tail", ["\n...", "\n\nLIMIT = 9", "\n\nLIMIT = 9\n...", "\n...\nprint(LIMIT)"])
def test_what_is_copied_after_a_rewritten_function_is_dropped(tmp_path, tail):
    reply = block(REWRITE, "kiln.py", NEW_SOAK + tail)
    assert after(tmp_path, "kiln.py", f"{SOAK}{TAIL}\n", BUG, reply) == f"{NEW_SOAK}{TAIL}\n"


@pytest.mark.parametrize(
    "code",
    [
        f"{NEW_SOAK}\n\nLIMIT = 10",
        f"{NEW_SOAK}\n...\nLIMIT = 10",
        "def soak(minutes):\n    total = minutes + 10\n...",
        "def soak(minutes):\n    total = (minutes + 10\n...",
        "def soak(minutes):\n    total = minutes + 10\n...\n    return total",
    ],
)
def test_nothing_is_written_where_a_line_would_be_lost(tmp_path, code):
    assert after(tmp_path, "kiln.py", f"{SOAK}{TAIL}\n", BUG, block(REWRITE, "kiln.py", code)) == f"{SOAK}{TAIL}\n"


@pytest.mark.parametrize(
    ("tail", "is_allowed"),
    [("\n...", True), ("\n...\nLIMIT = 9", False), ("\n    ...\n    x = `a`\n`\n.b()", True), ("\n```\nx", False)],
)
def test_the_mark_for_left_out_lines_ends_the_block(tmp_path, tail, is_allowed):
    _, requests = play(tmp_path, {"kiln.py": f"{SOAK}\n"}, BUG, FINISHED)
    assert allows(requests[0], block(REWRITE, "kiln.py", NEW_SOAK + tail)) == is_allowed


def test_a_collection_that_is_copied_out_with_what_follows_is_merged(tmp_path):
    cones = 'CONES = {\n    "low": 4,\n}'
    more = cones.replace("4,", '4,\n    "high": 10,')
    reply = block(ADD, "kiln.py", f"{more}\n...\n{SOAK}")
    assert (
        after(tmp_path, "kiln.py", f"{cones}\n\n\n{SOAK}\n", "add a high cone of 10", reply) == f"{more}\n\n\n{SOAK}\n"
    )


KILN = """\
class Kiln:
    @property
    def heat(self):
        return self._heat

    @property
    def load(self):
        return self._load
"""
IS_HOT = "    def is_hot(self):\n        return self._heat > 900"


@pytest.mark.parametrize(
    "reply", [block(INSERT, "kiln.py", "    @property", f"    @property\n{IS_HOT}"), block(ADD, "kiln.py", IS_HOT)]
)
def test_a_new_property_gets_one_decorator_and_a_place_of_its_own(tmp_path, reply):
    exec(after(tmp_path, "kiln.py", KILN, "Add an is_hot property to Kiln", reply), names := {})
    kiln = names["Kiln"]()
    kiln._heat, kiln._load = 1000, 3
    assert (kiln.is_hot, kiln.heat, kiln.load) == (True, 1000, 3)


def test_a_method_stays_one(tmp_path):
    code = after(tmp_path, "kiln.py", KILN, "Add an is_hot method to Kiln", block(ADD, "kiln.py", IS_HOT))
    assert (code.count("@property"), IS_HOT in code) == (2, True)


def test_an_entry_that_would_break_the_end_of_the_file_goes_among_its_like(tmp_path):
    old = 'setup(\n    tags=[\n        "Clay :: 11",\n        "Clay :: 12",\n        "Other",\n    ],\n)\n'
    new = after(tmp_path, "setup.py", old, "add clay 13", block(ADD, "setup.py", '    "Clay :: 13"'))
    assert new == old.replace('12",', '12",\n        "Clay :: 13",')


def test_a_second_key_in_json_without_an_ending_replaces_the_first(tmp_path):
    reply = block(INSERT, ".kilnrc", '"cones": [4],', '  "cones": [4, 6],')
    old = '{\n  "cones": [4],\n  "soak": 20\n}\n'
    assert after(tmp_path, ".kilnrc", old, "add cone 6 to .kilnrc", reply) == old.replace("[4]", "[4, 6]")


def test_a_new_entry_starts_with_the_key_that_the_task_spells_out(tmp_path):
    files = {"package.json": '{\n  "scripts": {\n    "lint": "eslint",\n    "test": "tap"\n  }\n}\n'}
    _, requests = play(tmp_path, files, "add a lint:fix script", FINISHED)
    ways = (block(INSERT, "package.json", '"lint": "eslint",', f'"{key}": "x"') for key in ("lint:fix", "lint"))
    assert [allows(requests[0], way) for way in ways] == [True, False]


CLOSING = "# Closing\n- Cash up\n- Set alarm\n- Lock door\n"


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("add kiln off to the closing list", f"{CLOSING}- Kiln off\n"),
        ("add kiln off to the closing list, before the alarm", CLOSING.replace("- Set", "- Kiln off\n- Set")),
        ("in the closing list, replace lock door with kiln off", CLOSING.replace("Lock door", "Kiln off")),
    ],
)
def test_a_new_entry_does_not_overwrite_its_neighbour(tmp_path, task, expected):
    reply = block(EDIT, "closing.md", "- Lock door", "- Kiln off")
    assert after(tmp_path, "closing.md", CLOSING, task, reply) == expected


@pytest.mark.parametrize("line", ["[![Code style:", "black](https://a.example/b.svg)](https://a.example)"])
def test_a_wrapped_badge_goes_whole(tmp_path, line):
    rest = "# Kiln\n\n[![CI](https://c.example/d.svg)](https://c.example)\n"
    old = f"{rest}[![Code style:\nblack](https://a.example/b.svg)](https://a.example)\n"
    assert after(tmp_path, "README.md", old, "remove the black badge", block(REMOVE, "README.md", line)) == rest


@pytest.mark.parametrize("comma", ",;")
@pytest.mark.parametrize(("other", "row"), [("adult", "Bo,junior,Yes"), ("paid", "Bo,paid,No")])
def test_the_name_of_a_column_in_another_cell_marks_that_column(tmp_path, comma, other, row):
    old = f"name,class,Paid\nAl,{other},Yes\nBo,junior,No\n".replace(",", comma)
    reply = block(EDIT, "members.csv", "Bo,junior,No", "Bo,paid,No").replace(",", comma)
    new = after(tmp_path, "members.csv", old, "mark Bo as paid", reply)
    assert new.splitlines() == [*old.splitlines()[:2], row.replace(",", comma)]


def test_the_quotes_of_a_marked_row_stay(tmp_path):
    old = '"name","class","Paid"\n"Ash, Al","adult","Yes"\n"Birch, Bo","junior","No"\n'
    reply = block(EDIT, "members.csv", '"Birch, Bo","junior","No"', '"Birch, Bo",paid,"No"')
    assert after(tmp_path, "members.csv", old, "mark Bo as paid", reply) == old.replace('"No"', '"Yes"')


@pytest.mark.parametrize(
    ("path", "code", "reply", "expected"),
    [
        (
            "kiln.py",
            "def soak(\n    minutes,\n):\n    return minutes\n",
            block(INSERT, "kiln.py", "):", '"""How long."""'),
            'def soak(\n    minutes,\n):\n    """How long."""\n    return minutes\n',
        ),
        (
            "kiln.js",
            "function soak(minutes) {\n  return minutes\n}\n",
            block(EDIT, "kiln.js", "function soak(minutes) {", "/**\n * How long.\n */"),
            "/**\n * How long.\n */\nfunction soak(minutes) {\n  return minutes\n}\n",
        ),
    ],
)
def test_a_docstring_is_begun_for_the_model(tmp_path, path, code, reply, expected):
    _, requests = play(tmp_path, {path: code}, "add a docstring to soak", reply, FINISHED)
    assert allows(requests[0], reply) and not allows(requests[0], block(ADD, path, code))
    assert (tmp_path / path).read_text() == expected
    _, requests = play(tmp_path, {}, "add an example to the docstring of soak", FINISHED)
    assert allows(requests[0], block(ADD, path, code))
