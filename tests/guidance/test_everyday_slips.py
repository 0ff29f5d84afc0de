"""Slips that a small model makes in everyday jobs, and what keeps it from them."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent.finding.passages import Text
from edge_agent.guidance.forms import ADD, CREATE, EDIT, INSERT, block
from edge_agent.guidance.support import unseen_values
from edge_agent.guidance.units import conversions

FINISHED = final("Finished.")


def shown_first(requests):
    return requests[0].messages[-1]["content"]


@pytest.mark.parametrize(
    ("answer", "evidence", "unseen"),
    [
        ("You need kiln@1.10.0.", "1.10.0 adds it", []),
        ("Write to ann@163.com.", "ann", ["ann@163.com"]),
        ("It is 1e-6.", "step 1 has 6 places", ["1e-6"]),
        ("It is 1e-6.", "tolerance = 1e-6", []),
        ("Set `ALPHABET`.", "def set(alphabet):", ["ALPHABET"]),
    ],
)
def test_values_are_traced_whole(answer, evidence, unseen):
    assert unseen_values(answer, evidence) == unseen


@pytest.mark.parametrize(
    ("task", "line", "told"),
    [
        ("give it 5 minutes", "alarm_seconds: 90", ["5 minutes = 300 seconds"]),
        ("wait 1.5 seconds", "timeoutMs = 800", ["1.5 seconds = 1500 milliseconds"]),
        ("give it 5 minutes", "alarm_minutes: 2", []),
        ("wait 2 hours", "min_guests = 2", []),
    ],
)
def test_a_time_is_converted_to_the_settings_unit(task, line, told):
    assert list(conversions(task, [line])) == told


def test_the_conversion_is_shown(tmp_path):
    files = {"door.yaml": "alarm_seconds: 90\n"}
    assert "= 300 seconds" in shown_first(play(tmp_path, files, "set the alarm to 5 minutes", FINISHED)[1])


def test_a_function_that_the_task_only_describes_can_be_renamed_and_a_digit_cannot(tmp_path):
    files = {"a.py": "def percentage(text):\n    return float(text[0:5]) / 100\n"}
    task = "rename the helper that turns a percentage like 50% into 0.5 to as_share"
    digit = action("rename", old="0", new="as_share")
    events, requests = play(
        tmp_path, files | {"a.py": files["a.py"].replace("percentage", "percent")}, task, digit, FINISHED
    )
    assert allows(requests[0], action("rename", old="percent", new="as_share")) and not allows(requests[0], digit)
    assert not events[-1].changed


def test_the_changelog_in_a_readme_is_history():
    readme = Text("README.md", ["# Use", "Needs Python 3.9.", "# Changelog", "- 1.2 Faster.", "# News", "We moved."])
    assert [passage.role for passage in readme.passages([])] == ["docs", "history", "docs"]


def test_a_shown_reference_brings_its_value(tmp_path):
    filler = "".join(f"    label_{n}: 'shelf number {n} of the cupboard'\n" for n in range(60))
    ci = f"jobs:\n  matrix:\n    flavour: [16, 18]\n{filler}  steps:\n    - name: Install node\n"
    files = {"ci.yml": ci + "      release: ${{ matrix.flavour }}\n"}
    assert "[16, 18]" in shown_first(play(tmp_path, files, "which node do we install?", FINISHED)[1])


def test_of_two_namesakes_only_the_one_that_the_task_says_more_of_is_deleted(tmp_path):
    files = {"todo.txt": "pegs\n", "todo - Copy.txt": "pegs\n"}
    wrong, right = (action("delete_file", path=path) for path in files)
    events, _ = play(tmp_path, files, "delete the copy of the todo file", wrong, right, FINISHED)
    assert events[-1].changed == ["todo - Copy.txt"] and events[-1].done


def test_a_new_file_that_the_task_names_is_not_appended_to_another(tmp_path):
    files = {"package.json": '{\n  "coverage": "nyc"\n}\n'}
    first = play(tmp_path, files, "add a .gitignore for node_modules, coverage and .nyc_output", FINISHED)[1][0]
    assert allows(first, block(CREATE, ".gitignore", "x")) and not allows(first, block(ADD, "package.json", "x"))


@pytest.mark.parametrize(("task", "end"), [("", " (best upstairs)"), (" and it works upstairs too", "")])
def test_a_remark_after_a_new_value_stays_unless_the_task_speaks_of_it(tmp_path, task, end):
    old = "- Password: heron24 (best upstairs)"
    reply = block(EDIT, "wifi.md", old, "- Password: otter25")
    play(tmp_path, {"wifi.md": f"{old}\n"}, f"the password is otter25 now{task}", reply, FINISHED, mode="change")
    assert (tmp_path / "wifi.md").read_text() == f"- Password: otter25{end}\n"


def test_an_argument_that_is_written_out_again_is_merged(tmp_path):
    files = {"setup.py": 'setup(\n    classifiers=[\n        "3.12",\n    ],\n)\n'}
    reply = block(ADD, "setup.py", 'classifiers = [\n    "3.12",\n    "3.13",\n]')
    play(tmp_path, files, "add 3.13 to the classifiers", reply, FINISHED)
    assert (tmp_path / "setup.py").read_text() == files["setup.py"].replace('",\n', '",\n        "3.13",\n')


@pytest.mark.parametrize(("new", "is_done"), [("Ask Joanna.", True), ("Ask somebody.", False), ("Ask  Peter.", False)])
def test_a_change_that_has_nothing_of_the_task_is_not_confirmed(tmp_path, new, is_done):
    reply = action("edit_file", path="keys.md", old="Ask Peter.", new=new)
    ending = play(tmp_path, {"keys.md": "# Keys\nAsk Peter.\n"}, "change the keys contact to Joanna", reply, FINISHED)[
        0
    ][-1]
    assert ending.changed and ending.done == is_done


def test_a_decimal_comma_leaves_no_old_value_behind(tmp_path):
    files = {"prices.txt": "dog 2,50\n", "rules.ini": "most_dogs = 2\n"}
    reply = action("edit_file", path="prices.txt", old="2,50", new="3,50")
    _, requests = play(tmp_path, files, "change the price for dogs to 3,50", reply, FINISHED)
    assert len(requests) == 1


def test_a_part_that_names_only_a_place_with_the_old_value_sets_the_new_one(tmp_path):
    files = {"prices.txt": "Membership 42 euros\n", "letter.md": "Dear new people, it is 42 euros.\n"}
    files["booking.ini"] = "; read by the booking page\nmonthly = 42\n"
    task = (
        "membership goes up to 45. change it on the price list, in the letter for new people and for the booking page"
    )
    events, _ = play(tmp_path, files, task, *(action("edit_file", path=p, old="42", new="45") for p in files), FINISHED)
    assert [look.input["kind"] for look in of_type(events, "look") if look.action == "guess"] == ["set"] * 3


def test_of_equal_lines_the_one_under_the_heading_that_the_task_names_is_changed(tmp_path):
    doors = "front:\n  alarm: 90\nyard:\n  alarm: 90\n"
    reply = block(EDIT, "doors.yaml", "  alarm: 90", "  alarm: 300")
    play(tmp_path, {"doors.yaml": doors}, "set the yard alarm to 300", reply, FINISHED)
    assert (tmp_path / "doors.yaml").read_text() == doors.removesuffix("90\n") + "300\n"


@pytest.mark.parametrize(
    ("steps", "new", "result"),
    [
        (("- Sweep", "- Set the alarm", "- Lock"), "- Shut windows", "- Sweep|- Shut windows|- Set the alarm|- Lock"),
        (("1. Sweep", "2. Set the alarm"), "3. Shut windows", "1. Sweep|2. Shut windows|3. Set the alarm"),
    ],
)
def test_an_entry_goes_before_the_one_that_the_task_says(tmp_path, steps, new, result):
    reply, task = block(INSERT, "a.md", steps[1], new), "add shutting the windows to the list, before the alarm"
    _, requests = play(tmp_path, {"a.md": "\n".join(steps)}, task, reply, FINISHED)
    assert allows(requests[0], reply) and (tmp_path / "a.md").read_text() == result.replace("|", "\n")


@pytest.mark.parametrize(
    ("task", "written", "path"),
    [
        ('make a file "spring order.txt" in notes: 50 frames', "notes/spring order.txt", "notes/spring order.txt"),
        ("need a gitignore for build and dist", "a .gitignore", ".gitignore"),
    ],
)
def test_a_new_files_name_can_be_written_as_it_is(tmp_path, task, written, path):
    reply = block(CREATE, written, "50 frames")
    events, requests = play(tmp_path, {"notes/a.txt": "frames\n"}, task, reply, FINISHED)
    assert allows(requests[0], reply) and events[-1].changed == [path]


def test_a_new_telephone_number_replaces_a_whole_one(tmp_path):
    task = "my number for orders is now 089 555 0234, change it wherever it appears"
    first = play(tmp_path, {"label.txt": "Orders: 087 555 0101\n"}, task, FINISHED)[1][0]
    assert allows(first, action("rename", old="087 555 0101", new="089 555 0234"))
    assert not allows(first, action("rename", old="555", new="234"))


def test_an_opening_that_names_a_place_is_no_part_of_its_own(tmp_path):
    task = "in the extracting steps, honey should settle 48 hours now"
    events, _ = play(tmp_path, {"extracting.md": "Let it settle for 24 hours.\n"}, task, FINISHED)
    assert "part" not in [look.action for look in of_type(events, "look")]


def test_a_time_of_day_that_is_left_in_another_file_is_pointed_out(tmp_path):
    files = {"poster.txt": "Curtain 7.30pm\n", "email.txt": "The play starts at 7.30pm.\n"}
    reply = action("edit_file", path="poster.txt", old="7.30pm", new="7.45pm")
    task = "we now start at 7.45pm, doors stay the same. fix the poster and the email"
    assert "email.txt: The play" in play(tmp_path, files, task, reply, FINISHED)[1][1].messages[-1]["content"]


def test_a_change_is_not_shown_a_log(tmp_path):
    files = {"door.log": "alarm set\n", "list.md": "- Set the alarm\n"}
    assert "door.log" not in shown_first(play(tmp_path, files, "add testing the alarm to the list", FINISHED)[1])


def test_a_small_word_of_the_task_is_not_offered_as_the_old_name(tmp_path):
    files = {"a.py": "def percent(text):\n    # drop the sign\n    return float(text[:-1])\n"}
    _, requests = play(tmp_path, files, "rename the helper that drops the sign to as_share", FINISHED)
    offered = [old for old in ("the", "percent") if allows(requests[0], action("rename", old=old, new="as_share"))]
    assert offered == ["percent"]
