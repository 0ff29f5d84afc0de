"""A small model that has lost its way is kept from doing harm."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent.guidance.guess import KINDS, Guess
from edge_agent.guidance.redraft import ADD, CREATE, EDIT, block

FINISHED = final("Finished.")
RULES = "# Rules\n\nWipe the wheel.\nSweep the floor.\nLock the door.\nA firing costs 12 pounds.\n"
PRICE = "Change the cost of a firing to 15 pounds"


def edit(old, new, path="rules.md"):
    return block(EDIT, path, old, new)


def test_after_copying_a_line_unchanged_only_lines_with_the_tasks_words_are_offered(tmp_path):
    right = edit("A firing costs 12 pounds.", "A firing costs 15 pounds.")
    events, requests = play(tmp_path, {"rules.md": RULES}, PRICE, edit("# Rules", "# Rules"), right, FINISHED)
    assert allows(requests[1], f"Thought: Again.\n{right}") and events[-1].done
    assert not allows(requests[1], "Thought: Again.\n" + edit("Lock the door.", "x"))


def test_a_line_that_still_has_the_old_value_is_the_only_one_offered_next(tmp_path):
    files = {"rules.md": RULES, "welcome.md": "Bring an apron.\nEach firing is 12 pounds.\n"}
    first = edit("A firing costs 12 pounds.", "A firing costs 15 pounds.")
    _, requests = play(tmp_path, files, PRICE, first, FINISHED, files=list(files))
    assert allows(requests[1], edit("Each firing is 12 pounds.", "x", "welcome.md")) and allows(requests[1], FINISHED)
    assert not allows(requests[1], edit("Bring an apron.", "x", "welcome.md"))


def test_a_model_that_redoes_its_finished_change_can_only_end(tmp_path):
    new = "A firing costs 15 pounds."
    _, requests = play(tmp_path, {"rules.md": RULES}, PRICE, edit("A firing costs 12 pounds.", new), edit(new, new))
    assert allows(requests[2], f"Thought: Done.\n{FINISHED}")
    assert not allows(requests[2], "Thought: Look.\n" + action("grep", pattern="12"))


def test_three_rewrites_of_one_line_stop_the_run(tmp_path):
    edits = (action("edit_file", path="rules.md", old=f"{n} pounds", new=f"{n + 1} pounds") for n in range(12, 20))
    events, _ = play(tmp_path, {"rules.md": RULES}, PRICE, *edits)
    assert len(of_type(events, "observation")) == 3 and "kept rewriting" in events[-1].warnings[0]


@pytest.mark.parametrize(("times", "is_kept"), [(1, True), (2, False)])
def test_an_overwrite_that_drops_most_of_a_file_is_refused_once(tmp_path, times, is_kept):
    overwrite = action("write_file", path="rules.md", content="A firing costs 15 pounds.\n")
    play(tmp_path, {"rules.md": RULES}, PRICE, *[overwrite] * times, FINISHED)
    assert ((tmp_path / "rules.md").read_text() == RULES) == is_kept


def test_a_model_whose_step_failed_is_offered_no_rename_and_no_query(tmp_path):
    _, requests = play(tmp_path, {"rules.md": RULES}, PRICE, action("read_file", path="absent.md"), FINISHED)
    assert allows(requests[1], action("grep", pattern="firing"))
    assert not allows(requests[1], action("rename", old="firing", new="burning"))
    assert not allows(requests[1], action("query", path="rules.md", sql="SELECT * FROM data"))


@pytest.mark.parametrize(("task", "is_offered"), [("Set the heat to 900", False), ("Set heat in bisque to 900", True)])
def test_a_section_is_offered_only_if_the_task_names_it(tmp_path, task, is_offered):
    _, requests = play(tmp_path, {"kiln.ini": "[bisque]\nheat = 800\n"}, task, FINISHED)
    assert allows(requests[1], edit("heat = 800", "heat = 900", "kiln.ini"))
    assert allows(requests[1], edit("[bisque]", "x", "kiln.ini")) == is_offered


def test_a_new_file_that_the_task_names_must_be_made(tmp_path):
    files, task = {"lib/area.py": "def area(w, h):\n    return w * h\n"}, "Add a function for the edge, in lib/edge.py"
    appended = block(ADD, "lib/area.py", "def edge(w, h):\n    return w + h")
    events, requests = play(tmp_path, files, task, appended, FINISHED)
    assert allows(requests[0], block(CREATE, "lib/edge.py", "x = 1")) and not allows(requests[0], appended)
    assert not events[-1].done and "lib/edge.py" in events[-1].warnings[0]


def test_a_move_goes_to_the_tasks_new_folder_and_then_ends(tmp_path):
    files = {"notes/2023.md": "Old.\n", "notes/2024.md": "New.\n"}
    move = action("move_file", path="notes/2023.md", to="archive/old/")
    events, requests = play(tmp_path, files, "Move the notes of 2023 into archive/old/", move, FINISHED)
    assert allows(requests[0], move) and not allows(requests[0], move.replace("old/", "old/notes/2023.md"))
    assert not allows(requests[1], action("find", text="2023")) and allows(requests[1], FINISHED)
    assert events[-1].done and (tmp_path / "archive/old/2023.md").exists()


@pytest.mark.parametrize(("old", "is_refused"), [("Lock the door.", True), ("A firing needs two people.", False)])
def test_a_further_edit_that_shares_no_word_with_the_task_is_refused_once(tmp_path, old, is_refused):
    first, files = (
        edit("A firing costs 12 pounds.", "A firing costs 15 pounds."),
        {"rules.md": f"{RULES}\nA firing needs two people.\n"},
    )
    events, _ = play(tmp_path, files, PRICE, first, edit(old, "Be careful."), FINISHED)
    assert of_type(events, "observation")[1].error == is_refused and events[-1].done


def test_a_bug_report_that_sounds_a_little_like_a_deletion_deletes_nothing(tmp_path, monkeypatch):
    odds = dict.fromkeys(KINDS, 0.0) | {"fix": 0.6, "delete": 0.4}
    monkeypatch.setattr("edge_agent.guidance.state.guess", lambda *_, **__: Guess(odds))
    deletion = action("delete_file", path="cache.py")
    _, requests = play(tmp_path, {"cache.py": "size = 1\n"}, "The cache throws out too much", deletion, FINISHED)
    assert not allows(requests[0], deletion) and (tmp_path / "cache.py").exists()


def test_a_move_may_go_to_any_folder_that_the_task_names(tmp_path):
    files = {"a.md": "A.\n", "b.md": "B.\n", "docs/c.md": "C.\n"}
    _, requests = play(tmp_path, files, "Move a.md to docs/ and b.md to old/", FINISHED)
    assert all(allows(requests[0], action("move_file", path="a.md", to=folder)) for folder in ("docs/", "old/"))
