"""For a change of one line, the model is shown what it is offered, and held to what the task spells out."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent.guidance.forms import CREATE, EDIT, INSERT, REMOVE, REWRITE, block

FINISHED = final("Finished.")
FILLER = {f"kiln/part{n}.py": f"def part{n}():\n    return 'shelf {n}'\n" for n in range(60)}
SETTINGS = "[firing]\nsoak_minutes = 20\n" + "".join(f"{colour} = on\n" for colour in ("red", "tan", "blue", "grey"))
PACKAGE = '{\n  "engines": {\n    "node": ">=12"\n  },\n  "scripts": {\n    "lint": "eslint ."\n  }\n}\n'
RULES = "rules:\n  - name: merge queue\n    base: main\n  - name: dismiss reviews\n    base: any\n"


def shown(request):
    return request.messages[-1]["content"]


@pytest.mark.parametrize(("others", "is_cut"), [(FILLER, True), ({}, False)])
def test_in_a_large_project_only_the_likely_lines_and_their_neighbours_are_shown(tmp_path, others, is_cut):
    _, requests = play(tmp_path, {"kiln.ini": SETTINGS, **others}, "Set the soak to 35 minutes", final("I could not."))
    assert "[firing]\nsoak_minutes = 20\nred = on" in shown(requests[0])
    assert ("grey" not in shown(requests[0])) == is_cut


def test_a_margin_cannot_run_on(tmp_path):
    _, requests = play(tmp_path, {"kiln.ini": SETTINGS}, "Set the soak to 35 minutes", final("I could not."))
    assert allows(requests[0], block(EDIT, "kiln.ini", "soak_minutes = 20", "x"))
    assert not allows(requests[0], block(EDIT, "kiln.ini", " " * 8 + "soak_minutes = 20", "x"))


def test_an_item_that_the_task_names_can_only_be_removed_and_goes_whole(tmp_path):
    line = "  - name: dismiss reviews"
    task, removal = "Remove the rule that dismisses reviews", block(REMOVE, "bot.yml", line)
    _, requests = play(tmp_path, {"bot.yml": RULES}, task, removal, FINISHED)
    assert allows(requests[0], removal) and not allows(requests[0], block(EDIT, "bot.yml", line, "  - name: x"))
    assert (tmp_path / "bot.yml").read_text() == "rules:\n  - name: merge queue\n    base: main\n"


def test_a_member_that_comes_with_its_object_is_not_nested_twice(tmp_path):
    edit = block(EDIT, "package.json", '    "node": ">=12"', '"engines": {\n  "node": ">=14"\n}')
    play(tmp_path, {"package.json": PACKAGE}, "Set the node engine to 14", edit, FINISHED)
    assert (tmp_path / "package.json").read_text() == PACKAGE.replace("12", "14")


@pytest.mark.parametrize(("name", "is_done"), [("lint:fix", True), ("fix", False)])
def test_an_addition_without_the_name_that_the_task_gives_is_not_done(tmp_path, name, is_done):
    edit = block(INSERT, "package.json", '    "lint": "eslint ."', f'    "{name}": "eslint . --fix"')
    task = "Add a lint:fix script that runs eslint . --fix"
    events, _ = play(tmp_path, {"package.json": PACKAGE}, task, edit, FINISHED)
    assert events[-1].changed == ["package.json"] and events[-1].done == is_done


def test_a_function_goes_with_its_only_statement(tmp_path):
    files = {"kiln.py": "def cool(pot):\n    return pot.rest()\n\n\ndef fire(pot):\n    return pot.heat()\n"}
    play(tmp_path, files, "Remove the cooling helper", block(REMOVE, "kiln.py", "return pot.rest()"), FINISHED)
    assert (tmp_path / "kiln.py").read_text() == "def fire(pot):\n    return pot.heat()\n"


def test_a_function_stays_where_the_task_means_its_only_statement(tmp_path):
    files = {"kiln.js": "function cool(pot) {\n  console.log(pot);\n}\n"}
    play(tmp_path, files, "Remove the log from cool", block(REMOVE, "kiln.js", "console.log(pot);"), FINISHED)
    assert (tmp_path / "kiln.js").read_text() == "function cool(pot) {\n}\n"


def test_a_new_value_that_runs_on_is_cut_off(tmp_path):
    copied_out = "\n".join(f"setting_{n} = {n * n}" for n in range(30))
    edit = block(EDIT, "kiln.ini", "soak_minutes = 20", f"soak_minutes = 35\n{copied_out}")
    events, _ = play(tmp_path, {"kiln.ini": SETTINGS}, "Set the soak to 35 minutes", edit, final("I could not."))
    assert "cut off" in of_type(events, "nudge")[0].text and not events[-1].changed


def test_a_file_of_tabs_gets_no_spaces(tmp_path):
    edit = block(EDIT, "kiln.js", "\treturn 20;", "    return 35;")
    play(tmp_path, {"kiln.js": "function soak() {\n\treturn 20;\n}\n"}, "Set the soak to 35", edit, FINISHED)
    assert (tmp_path / "kiln.js").read_text() == "function soak() {\n\treturn 35;\n}\n"


def test_a_quoted_typo_in_a_comment_is_a_new_wording_and_no_bug(tmp_path):
    files = {"kiln.py": "def fire(pot):\n    # pots keep there glaze\n    return pot\n", **FILLER}
    edit = block(EDIT, "kiln.py", "    # pots keep there glaze", "    # pots keep their glaze")
    events, requests = play(tmp_path, files, 'a comment says "there glaze", fix that bug', edit, FINISHED)
    assert not allows(requests[0], block(REWRITE, "kiln.py", "def fire(pot):\n    return pot"))
    assert events[-1].done


def test_an_addition_is_not_shown_a_generated_copy(tmp_path):
    listed = "Programming Language :: Python :: 3.12"
    files = {"setup.cfg": f"classifiers =\n    {listed}\n", "PKG-INFO": f"Classifier: {listed}\n"}
    _, requests = play(tmp_path, files, "Add Python 3.13 to the classifiers", final("I could not."))
    assert "setup.cfg" in shown(requests[0]) and "PKG-INFO" not in shown(requests[0])


def test_a_comment_in_another_file_is_not_taken_for_a_second_place(tmp_path):
    files = {"setup.cfg": "[extras]\ntornado>=4.5\n", "loop.py": "# added in tornado 4.5\nimport tornado\n"}
    edit = block(EDIT, "setup.cfg", "tornado>=4.5", "tornado>=6.0")
    replies = action("read_file", path="loop.py"), edit, FINISHED
    events, requests = play(tmp_path, files, "Set the tornado extra to 6.0 for the loop", *replies)
    assert "added in tornado" in shown(requests[1]) and len(requests) == 2
    assert events[-1].done


def test_the_line_that_fits_is_shown_though_its_neighbours_fill_the_budget(tmp_path):
    names = [f"check{letter}" for letter in "abcdefghijkl"]
    badges = [
        f"[![{name}](https://img.example/{name}/kiln/badge.svg?style=flat)](https://{name}.example)" for name in names
    ]
    badges.insert(2, "[![Weekly downloads](https://img.example/dm/kiln.svg)](https://stats.example)")
    files = {"README.md": "# Kiln\n\n" + "\n".join(badges) + "\n", **FILLER}
    _, requests = play(tmp_path, files, "Remove the downloads badge", final("I could not."))
    assert allows(requests[0], block(REMOVE, "README.md", badges[2]))


def test_a_quotation_that_only_names_the_place_is_not_missed(tmp_path):
    files = {"kiln.py": "def report(digits=3):\n    print('Firing done', round(1 / 3, digits))\n"}
    edit = block(EDIT, "kiln.py", "def report(digits=3):", "def report(digits=1):")
    events, _ = play(tmp_path, files, 'Set the digits of the "Firing done" message to 1', edit, FINISHED)
    assert events[-1].done


def test_a_line_too_long_to_offer_is_not_asked_for(tmp_path):
    files = {"kiln.ini": SETTINGS, "soak.md": f"The soak takes 20 minutes{', or so' * 100}.\n"}
    edit = block(EDIT, "kiln.ini", "soak_minutes = 20", "soak_minutes = 35")
    _, requests = play(tmp_path, files, "Set the soak to 35 minutes", edit, FINISHED)
    assert len(requests) == 1


def test_giving_up_after_a_copied_line_is_not_sent_back(tmp_path):
    copy = block(EDIT, "kiln.ini", "soak_minutes = 20", "soak_minutes = 20")
    events, _ = play(tmp_path, {"kiln.ini": SETTINGS}, "Set the soak to 35 minutes", copy, final("I could not."))
    assert events[-1].change_missing and not of_type(events, "nudge")


def test_a_refused_edit_of_a_value_does_not_lead_to_a_new_file(tmp_path):
    broken = block(EDIT, "package.json", '    "node": ">=12"', '    "node": ">=14')
    _, requests = play(tmp_path, {"package.json": PACKAGE}, "Set the node engine to 14", broken, final("I could not."))
    assert allows(requests[1], "Thought: Again.\n" + broken)
    assert not allows(requests[1], "Thought: Again.\n" + block(CREATE, "node.txt", "14"))
