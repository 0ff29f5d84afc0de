"""Lines, methods and folders that come or go."""

import json

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final

from edge_agent.guidance.forms import ADD, CREATE, EDIT, INSERT, REMOVE, block
from edge_agent.guidance.repeats import is_looping

FINISHED = final("Finished.")
LIST = "# Glazes\n\n- celadon\n- tenmoku,\n  the dark one\n\n# Clays\n\n- stoneware\n"
KILN = "class Kiln:\n    def heat(self):\n        return 900\n\n\ndef cool(kiln):\n    return kiln.heat() / 2\n"
FOLDERS = dict.fromkeys(["drafts/may.md", "drafts/june.md", "final/may.md"], "text\n")


@pytest.mark.parametrize(
    ("after", "new", "before"),
    [
        ("- celadon", "- shino", "- tenmoku"),
        ("- celadon", "- celadon\n- shino", "- tenmoku"),
        ("- tenmoku,", "- shino", "\n# Clays"),
        ("# Glazes", "- shino", "- celadon"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_added_line_overwrites_nothing_and_cuts_no_entry(tmp_path, after, new, before, end):
    files = {"a.md": LIST.replace("\n", end)}
    play(tmp_path, files, "Add shino to the glazes", block(INSERT, "a.md", after, new), FINISHED)
    assert (tmp_path / "a.md").read_bytes().decode() == LIST.replace(before, f"- shino\n{before}").replace("\n", end)


@pytest.mark.parametrize(
    ("task", "reply", "result"),
    [
        ("Add a cone of 6", block(INSERT, "a.json", '"hours": 8', '"cone": 6'), {"heat": 9, "hours": 8, "cone": 6}),
        ("Remove the hours setting", block(REMOVE, "a.json", '"hours": 8'), {"heat": 9}),
        ("Remove the heat setting", block(REMOVE, "a.json", '"heat": 9,'), {"hours": 8}),
    ],
)
def test_json_keeps_its_commas_right(tmp_path, task, reply, result):
    play(tmp_path, {"a.json": '{\n  "heat": 9,\n  "hours": 8\n}\n'}, task, reply, FINISHED)
    assert json.loads((tmp_path / "a.json").read_text()) == result


def test_a_line_to_remove_that_stands_twice_is_asked_about(tmp_path):
    files = {"a.ini": "[gas]\nvent = yes\n[wood]\nvent = yes\n"}
    replies = block(REMOVE, "a.ini", "vent = yes"), block(REMOVE, "a.ini", "[wood]\nvent = yes"), FINISHED
    _, requests = play(tmp_path, files, "Remove the vent setting for timber in a.ini", *replies)
    assert "2 places" in requests[1].messages[-1]["content"]
    assert (tmp_path / "a.ini").read_text() == "[gas]\nvent = yes\n[wood]\n"


def test_only_the_likely_lines_are_offered_for_a_new_value(tmp_path):
    files = {"a.md": "# Rules\n\nWipe the wheel.\nSweep the floor.\nA firing costs 12 pounds.\n"}
    _, requests = play(tmp_path, files, "Change the cost of a firing to 15 pounds", FINISHED)
    assert allows(requests[0], block(EDIT, "a.md", "A firing costs 12 pounds.", "x"))
    assert not allows(requests[0], block(EDIT, "a.md", "Wipe the wheel.", "x"))


@pytest.mark.parametrize("task", ["Add Kiln.half(), like cool", "Add a method half to the kiln, like cool"])
def test_a_new_method_goes_into_its_class(tmp_path, task):
    play(tmp_path, {"a.py": KILN}, task, block(ADD, "a.py", "def half(self):\n    return 450"), FINISHED)
    assert (tmp_path / "a.py").read_text() == KILN.replace("900\n", "900\n\n    def half(self):\n        return 450\n")


def test_a_method_that_the_task_names_gets_that_name(tmp_path):
    _, requests = play(tmp_path, {"a.py": KILN}, "Add Kiln.half(), which returns half the heat", FINISHED)
    assert allows(requests[0], block(ADD, "a.py", "def half(self):\n    return 450"))
    assert not allows(requests[0], block(ADD, "a.py", "def half_heat(kiln):\n    return 450"))


@pytest.mark.parametrize(
    ("task", "path", "gone"),
    [
        ("Delete the drafts folder", "drafts/", ["drafts/june.md", "drafts/may.md"]),
        ("Delete the draft from June", "drafts/", []),
        ("Delete the drafts folder", "final/", []),
        ("Delete the drafts folder", ".", []),
    ],
)
def test_a_folder_is_deleted_only_if_the_task_means_all_of_it(tmp_path, task, path, gone):
    play(tmp_path, FOLDERS, task, action("delete_file", path=path), FINISHED)
    assert sorted(name for name in FOLDERS if not (tmp_path / name).exists()) == gone


def test_only_what_exists_is_offered_for_deletion(tmp_path):
    _, requests = play(tmp_path, FOLDERS, "Delete the drafts folder", FINISHED)
    paths = "drafts/", "drafts/may.md", "drafts.md"
    assert [allows(requests[0], action("delete_file", path=path)) for path in paths] == [True, True, False]


def test_a_stutter_is_cut_off_but_not_in_a_new_file():
    stutter = "kiln.heat() + kiln.cool() + " * 5
    assert is_looping(f"{EDIT} a.py:\n```\n{stutter}") and not is_looping(f"Create a.txt:\n```\n{stutter}")


def test_removing_the_first_line_of_a_function_removes_all_of_it(tmp_path):
    play(tmp_path, {"a.py": KILN}, "Remove the cool function", block(REMOVE, "a.py", "def cool(kiln):"), FINISHED)
    assert (tmp_path / "a.py").read_text() == "class Kiln:\n    def heat(self):\n        return 900\n"


JSON = '{\n  "bisque": {\n    "heat": 9,\n    "hours": 8\n  },\n  "glaze": {\n    "cone": 6\n  }\n}\n'


@pytest.mark.parametrize(
    ("path", "before", "after_line", "new", "after"),
    [
        ("a.json", JSON, '"heat": 9,', '"hours": 5,', JSON.replace("8", "5")),
        ("a.json", JSON, '"bisque": {', '"heat": 9,\n"hours": 5\n}', JSON.replace("8", "5")),
        ("a.ini", "[a]\nheat = 9\nhours = 8\n", "hours = 8", "heat = 5", "[a]\nheat = 5\nhours = 8\n"),
        ("a.ini", "[a]\nheat = 9\n[b]\nx = 1\n", "x = 1", "heat = 5", "[a]\nheat = 9\n[b]\nx = 1\nheat = 5\n"),
        ("a.yml", "a:\n  heat: 9\nb:\n  x: 1\n", "x: 1", "heat: 5", "a:\n  heat: 9\nb:\n  x: 1\n  heat: 5\n"),
        ("a.cfg", "heat =\n  Topic :: A\n", "Topic :: A", "Topic :: 5", "heat =\n  Topic :: A\n  Topic :: 5\n"),
        ("a.json", '[\n  "heat://a"\n]\n', '"heat://a"', '"heat://5"', '[\n  "heat://a",\n  "heat://5"\n]\n'),
        ("a.yml", "heat: 9\n---\nx: 1\n", "x: 1", "heat: 5", "heat: 9\n---\nx: 1\nheat: 5\n"),
        ("a.service", "Wants=heat\n", "Wants=heat", "Wants=5", "Wants=heat\nWants=5\n"),
    ],
)
def test_a_setting_replaces_its_namesake_in_the_same_block(tmp_path, path, before, after_line, new, after):
    play(tmp_path, {path: before}, f"Set the heat in {path}", block(INSERT, path, after_line, new), FINISHED)
    assert (tmp_path / path).read_text() == after


@pytest.mark.parametrize(("task", "is_done"), [("Delete the drafts", False), ("Delete the June drafts", True)])
def test_a_folder_that_was_only_partly_deleted_is_not_done(tmp_path, task, is_done):
    events, _ = play(tmp_path, FOLDERS, task, action("delete_file", path="drafts/june.md"), FINISHED)
    assert events[-1].done == is_done and (tmp_path / "drafts/may.md").exists()


def test_a_comment_is_not_offered_a_place_in_the_docs(tmp_path):
    files = {"a.py": KILN, "a.md": "See cool.\n"}
    _, requests = play(tmp_path, files, "Add a comment to cool", FINISHED, FINISHED, files=list(files))
    assert allows(requests[0], block(ADD, "a.py", "x")) and not allows(requests[0], block(ADD, "a.md", "x"))


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("PEAK = 9\nfire(PEAK)\n", "PEAK = 5", "PEAK = 5\nfire(PEAK)\n"),
        ("peak = 9\nfire(peak)\n", "peak = 5", "peak = 9\nfire(peak)\npeak = 5\n"),
        ("PEAK = [\n    9,\n]\n", "PEAK = 5", "PEAK = [\n    9,\n]\nPEAK = 5\n"),
    ],
)
def test_an_appended_constant_replaces_its_namesake_of_one_line(tmp_path, before, new, after):
    play(tmp_path, {"a.py": before}, "Set the peak in a.py", block(ADD, "a.py", new), FINISHED)
    assert (tmp_path / "a.py").read_text() == after


def test_removing_the_first_line_of_a_class_removes_nothing(tmp_path):
    play(tmp_path, {"a.py": KILN}, "Remove the kiln line", block(REMOVE, "a.py", "class Kiln:"), FINISHED, FINISHED)
    assert (tmp_path / "a.py").read_text() == KILN


def test_a_target_goes_with_its_only_command(tmp_path):
    files = {"Makefile": "fire:\n\tkiln --hot\n\nglaze:\n\tdip --blue\n"}
    play(tmp_path, files, "Remove the target that dips", block(REMOVE, "Makefile", "dip --blue"), FINISHED)
    assert (tmp_path / "Makefile").read_text() == "fire:\n\tkiln --hot\n"


def test_a_new_file_among_its_like_is_shown_how_they_start(tmp_path):
    files = {"test/kiln.test.js": "const test = require('node:test');\n" + "\n// more\n" * 200, "pot.js": "let a;\n"}
    _, requests = play(tmp_path, files, "Add test/pot.test.js with a test that a is 2", FINISHED)
    assert "require('node:test')" in requests[0].messages[-1]["content"]


def test_a_move_that_misses_the_name_that_the_task_gives_is_the_last(tmp_path):
    wrong = action("move_file", path="drafts/may.md", to="old/may.md")
    events, requests = play(tmp_path, FOLDERS, "Move the spring draft to april.md", wrong, FINISHED)
    assert len(requests) == 1 and events[-1].change_missing


@pytest.mark.parametrize(
    ("task", "is_made"),
    [
        ("Create a shelves.txt that lists the shelves", False),
        ("Create a shelves.txt that lists 90 shelves", True),
        ("Create a shelves.txt with the shelves from plan.md", True),
    ],
)
def test_a_model_that_counts_on_unasked_is_cut_off(tmp_path, task, is_made):
    shelves = ",".join(f"shelf{n}" for n in range(60))
    files = {"plan.md": shelves} if "plan" in task else {}
    play(tmp_path, files, task, block(CREATE, "shelves.txt", shelves), final("I could not."))
    assert (tmp_path / "shelves.txt").exists() == is_made


def test_the_start_of_a_neighbour_is_shown_though_no_search_leads_to_it(tmp_path):
    files = {
        "glazes/a.txt": "KILN CARD\n",
        **{f"n{n}.md": f"Celadon glazes with ash, card {n}.\n" * 9 for n in range(9)},
    }
    _, requests = play(tmp_path, files, "Create a new file celadon.txt in glazes for celadon with ash", FINISHED)
    assert "KILN CARD" in requests[0].messages[-1]["content"]
