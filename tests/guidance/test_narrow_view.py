"""For a change of one line, the model is shown what it is offered, and held to what the task spells out."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import final, of_type

from edge_agent.guidance.forms import EDIT, INSERT, REMOVE, block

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


def test_an_edit_that_leaves_out_a_name_of_the_task_is_refused_once(tmp_path):
    line = '    "lint": "eslint ."'
    wrong = block(EDIT, "package.json", line, '    "lint": "eslint . --fix"')
    right = block(INSERT, "package.json", line, '    "lint:fix": "eslint . --fix"')
    task = "Add a lint:fix script that runs eslint . --fix"
    events, _ = play(tmp_path, {"package.json": PACKAGE}, task, wrong, right, FINISHED)
    assert "lacks lint:fix" in of_type(events, "observation")[0].text and events[-1].done
    assert f'{line},\n    "lint:fix"' in (tmp_path / "package.json").read_text()


def test_a_comment_in_another_file_is_not_taken_for_a_second_place(tmp_path):
    files = {"setup.cfg": "[extras]\ntornado>=4.5\n", "loop.py": "# added in tornado 4.5\nimport tornado\n"}
    edit = block(EDIT, "setup.cfg", "tornado>=4.5", "tornado>=6.0")
    events, requests = play(tmp_path, files, "Set the tornado extra to 6.0 for the loop", edit, FINISHED)
    assert "added in tornado" in shown(requests[0]) and "old value" not in shown(requests[1])
    assert events[-1].done
