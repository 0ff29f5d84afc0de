"""Steps that a small model gets nearly right, and that the runtime completes from what it knows of the files."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent.guidance.forms import ADD, CREATE, EDIT, INSERT, REMOVE, block
from edge_agent.guidance.parts import parts_of

FINISHED, GAVE_UP = final("Finished."), final("I could not.")
FILLER = {f"kiln/part{n}.py": f"def part{n}():\n    return 'shelf {n}'\n" for n in range(60)}
BOT = """\
updates:
  - kind: actions
    schedule:
      interval: monthly
  - kind: npm
    schedule:
      interval: monthly
"""
BADGES = "# Kiln\n\n![Tests](https://a.test/badge.svg)\n![coverage](https://b.test/badge.svg)\n\nFires pots.\n"


@pytest.mark.parametrize(
    ("task", "count"),
    [
        ("the logo looks like 1999. swap it for logo-new.svg", 1),
        ("nobody uses the csv export, get rid of it", 1),
        ("spring cleaning: bump the version to 2.1, and remove the travis badge", 2),
        ('fix this, and add a guard:\n  File "a.py", line 3, in f\nKeyError: 1', 1),
    ],
)
def test_a_reason_is_no_edit_and_no_edit_is_lost(task, count):
    parts = parts_of(task)
    assert len(parts) == count and ("2.1" in task) == ("2.1" in parts[0].aim)


def test_keys_that_lead_into_a_nest_set_the_value_that_is_there(tmp_path):
    edit = block(EDIT, "bot.yml", "  - kind: npm", "  - kind: npm\n   schedule:\n     interval: weekly")
    play(tmp_path, {"bot.yml": BOT}, "set the npm interval to weekly", edit, FINISHED)
    assert (tmp_path / "bot.yml").read_text() == BOT.removesuffix("monthly\n") + "weekly\n"


@pytest.mark.parametrize(
    ("new", "left"),
    [("# removed", ""), ("glaze = ''", ""), ("glaze = matt", "glaze = matt\n")],
)
def test_a_stub_in_place_of_a_line_removes_it(tmp_path, new, left):
    edit = block(EDIT, "kiln.ini", "glaze = matt gloss", new)
    play(tmp_path, {"kiln.ini": "[a]\nglaze = matt gloss\nheat = 9\n"}, "remove the gloss glaze line", edit, FINISHED)
    assert (tmp_path / "kiln.ini").read_text() == f"[a]\n{left}heat = 9\n"


def test_a_line_that_the_task_says_less_of_cannot_be_removed_first(tmp_path):
    _, requests = play(tmp_path, {"README.md": BADGES}, "remove the coverage badge line", GAVE_UP, GAVE_UP)
    tests, coverage = (block(REMOVE, "README.md", line) for line in BADGES.splitlines()[2:4])
    assert allows(requests[0], coverage) and not allows(requests[0], tests)


def test_a_section_of_settings_never_loses_its_heading_alone(tmp_path):
    settings = "[lint]\nrun = ruff\n\n[bench]\nrun = timer\n"
    removal = block(REMOVE, "tox.ini", "[bench]")
    play(tmp_path, {"tox.ini": settings}, "remove the bench section with its timer", removal, FINISHED)
    assert (tmp_path / "tox.ini").read_text() == "[lint]\nrun = ruff\n"


@pytest.mark.parametrize(
    ("listed", "step"),
    [
        ('keywords = [\n  "clay",\n  "heat",\n]', block(INSERT, "pot.toml", '  "heat",', '  "glaze",')),
        ('keywords = ["clay"]', block(EDIT, "pot.toml", 'keywords = ["clay"]', 'keywords = ["clay", "glaze"]')),
    ],
)
def test_an_addition_to_a_named_list_can_only_go_there(tmp_path, listed, step):
    files = {"pot.toml": f'name = "pot"\n{listed}\nlicense = "MIT"\n', **FILLER}
    events, requests = play(tmp_path, files, "add glaze to the keywords", step, FINISHED)
    assert allows(requests[0], step) and not allows(requests[0], block(INSERT, "pot.toml", 'license = "MIT"', "x"))
    assert events[-1].done and (tmp_path / "pot.toml").read_text().count('"glaze"') == 1


def test_a_line_is_not_added_below_itself(tmp_path):
    twice = action("edit_file", path="list.md", old="- sea salt", new="- sea salt\n- sea salt")
    events, _ = play(tmp_path, {"list.md": "- sea salt\n"}, "add sugar to the list", twice, GAVE_UP, GAVE_UP)
    assert "already there" in of_type(events, "observation")[0].text and not events[-1].changed


@pytest.mark.parametrize(("new", "is_made"), [("peak_heat", True), ("peak_heats", False)])
def test_a_rename_to_a_name_that_the_task_lacks_is_refused_once(tmp_path, new, is_made):
    rename = action("rename", old="peakHeat", new=new)
    events, _ = play(tmp_path, {"a.py": "peakHeat = 1\n"}, "rename peakHeat in snake case", rename, rename, FINISHED)
    assert of_type(events, "observation")[0].error != is_made and events[-1].unconfirmed != is_made


@pytest.mark.parametrize(
    ("task", "to"),
    [
        ("rename the notes file in the docs to guide.md", "docs/guide.md"),
        ("move docs/notes.md to guide.md", "guide.md"),
        ("move the notes to the top folder as guide.md", "guide.md"),
    ],
)
def test_a_file_that_only_gets_a_new_name_stays_in_its_folder(tmp_path, task, to):
    play(tmp_path, {"docs/notes.md": "Hi.\n"}, task, action("move_file", path="docs/notes.md", to="guide.md"), FINISHED)
    assert (tmp_path / to).exists()


@pytest.mark.parametrize(
    ("more", "is_mended"),
    [
        (" and update whatever refers to it", True),
        (" and update the references", True),
        (" and fix the links", True),
        ("", False),
    ],
)
def test_mentions_of_a_moved_file_are_mended_if_more_than_the_move_is_asked(tmp_path, more, is_mended):
    files = {"NOTES.md": "Hi.\n", "index.md": "See NOTES.md.\n"}
    move = action("move_file", path="NOTES.md", to="GUIDE.md")
    events, requests = play(tmp_path, files, f"rename NOTES.md to GUIDE.md{more}", move, FINISHED)
    assert ("See GUIDE.md." in requests[-1].messages[-1]["content"]) == is_mended == events[-1].change_missing


@pytest.mark.parametrize(("name", "is_held"), [("glaze.test.js", True), ("run.js", False)])
def test_a_new_file_goes_beside_those_of_its_sort(tmp_path, name, is_held):
    files = {"index.js": "1\n", "test/clay.test.js": "2\n"}
    _, requests = play(tmp_path, files, f"create a new file {name} for the tests", GAVE_UP, GAVE_UP)
    assert allows(requests[0], block(CREATE, f"test/{name}", "x"))
    assert allows(requests[0], block(CREATE, name, "x")) != is_held


@pytest.mark.parametrize(
    ("start", "completed"),
    [
        ('"""Pots."""\n\nimport re\n', '"""Pots."""\n\nimport re\nfrom pathlib import Path\nimport os\n'),
        ('"""Pots."""\n\nX = 1\n', '"""Pots."""\n\nfrom pathlib import Path\nimport os\n\nX = 1\n'),
        ('#!/bin/py\n"""Pots."""\nX = 1\n', '#!/bin/py\n"""Pots."""\n\nfrom pathlib import Path\nimport os\n\nX'),
    ],
)
def test_forgotten_imports_are_added(tmp_path, start, completed):
    files = {"pot.py": start, "other.py": "from pathlib import (\n    Path,\n    PurePath,\n)\n"}
    addition = block(ADD, "pot.py", "def here():\n    return Path(os.curdir)")
    events, _ = play(tmp_path, files, "add a function here() to pot.py", addition, FINISHED)
    assert (tmp_path / "pot.py").read_text().startswith(completed) and events[-1].done


def test_a_new_test_imports_what_it_tests_and_an_unknown_name_is_reported(tmp_path):
    files = {"src/kiln/heat.py": "def peak():\n    return 1\n"}
    test = block(CREATE, "test_heat.py", "def test_peak():\n    assert peak() == token.heat")
    events, _ = play(tmp_path, files, "create test_heat.py with a test of peak", test, FINISHED)
    assert (tmp_path / "test_heat.py").read_text().startswith("from kiln.heat import peak\n\ndef test_peak")
    assert "token in test_heat.py" in events[-1].warnings[0]


def test_a_question_is_shown_whole_sentences_of_a_long_comment(tmp_path):
    notes = "\n".join(f"    Note {n} is of no use." for n in range(8))
    docstring = f'    """\n    Fires.\n{notes}\n    If the door is ajar\n    it raises Draught.\n{notes}\n    """'
    files = {"kiln/fire.py": f"def fire():\n{docstring}\n    return 1\n{'#' * 900}\n", **FILLER}
    _, requests = play(tmp_path, files, "What happens if the door is ajar?", final("It raises Draught."))
    assert "it raises Draught." in (shown := requests[0].messages[-1]["content"]) and "Note 5" not in shown


@pytest.mark.parametrize(
    ("task", "is_whole"),
    [("remove the method that returns the shelf label", True), ("remove the label print from the method", False)],
)
def test_where_a_function_is_to_go_its_lines_are_not_offered(tmp_path, task, is_whole):
    code = "class A:\n    def tag(self):\n        print(self.label)\n        return self.shelf_label\n\n    x = 1\n"
    _, requests = play(tmp_path, {"a.py": code}, task, GAVE_UP, GAVE_UP)
    assert allows(requests[0], block(REMOVE, "a.py", "    def tag(self):"))
    assert allows(requests[0], block(REMOVE, "a.py", "        print(self.label)")) != is_whole


def test_a_key_between_the_imports_and_the_change_does_not_stop_the_change(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-0123456789abcdefghij")
    files = {"pot.py": f'import re\nKEY = "{key}"\nA = 1\nB = 2\n'}
    play(tmp_path, files, "set B in pot.py to os.curdir", block(EDIT, "pot.py", "B = 2", "B = os.curdir"), FINISHED)
    assert (tmp_path / "pot.py").read_text() == files["pot.py"].replace("B = 2", "B = os.curdir")


@pytest.mark.parametrize(("task", "path"), [("in the letters folder", "letters/may.txt"), ("about letters", "may.txt")])
def test_a_new_file_goes_into_the_folder_that_is_given_as_its_place(tmp_path, task, path):
    files = {"letters/april.txt": "Hi.\n", "todo.txt": "pegs\n"}
    first = play(tmp_path, files, f"create a new file may.txt {task} that says Hello", FINISHED)[1][0]
    assert allows(first, block(CREATE, path, "Hello")) and allows(first, block(CREATE, "may.txt", "Hello")) != (
        "/" in path
    )


def test_a_deletion_is_not_offered_files_that_share_no_word_with_the_task(tmp_path):
    files = {"old/spring menu draft.txt": "Soup.\n", "spreadsheet.txt": "Sums.\n"}
    first = play(tmp_path, files, "delete the spring menu draft file", FINISHED)[1][0]
    assert [allows(first, action("delete_file", path=path)) for path in files] == [True, False]


def test_a_new_release_starts_with_its_own_title(tmp_path):
    log = "# Changes\n\n## v1.1.0\n\n- Hotter.\n\n## v1.0.0\n\n- First.\n"
    first = play(tmp_path, {"CHANGELOG.md": log}, "add a changelog entry for 1.2.0: cools faster", GAVE_UP, GAVE_UP)[1]
    entries = (block(ADD, "CHANGELOG.md", f"## {title}\n\n- Cools faster.") for title in ("v1.2.0", "v1.1.0"))
    assert [allows(first[0], entry) for entry in entries] == [True, False]


def test_a_fix_of_code_cannot_start_at_a_docstring(tmp_path):
    lines = ['    """Returns the peak heat."""', "    return min(heats)"]
    files = {"kiln.py": "\n".join(["def peak(heats):", *lines, ""])}
    first = play(tmp_path, files, "peak() returns the wrong heat, fix the bug", GAVE_UP, GAVE_UP)[1][0]
    assert [allows(first, block(EDIT, "kiln.py", line, "    return max(heats)")) for line in lines] == [False, True]


def test_a_path_in_a_new_folder_asks_for_a_new_file(tmp_path):
    files = {"kiln.py": "def peak():\n    return 1\n"}
    first = play(tmp_path, files, "add examples/basic.py showing how to call peak", GAVE_UP, GAVE_UP)[1][0]
    assert allows(first, block(CREATE, "examples/basic.py", "peak()"))
    assert not allows(first, block(ADD, "kiln.py", "peak()"))


def test_a_member_is_not_renamed_to_its_two_words_joined(tmp_path):
    files = {"a.js": "const code = 1\nuse(code)\n"}
    rename = action("rename", old="code", new="errCode")
    events, _ = play(tmp_path, files, "err.code comes out in lower case, fix it", rename, GAVE_UP, GAVE_UP)
    assert (tmp_path / "a.js").read_text() == files["a.js"] and not events[-1].done
