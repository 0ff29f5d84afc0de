"""A small model that has lost its way is kept from doing harm."""

from itertools import pairwise

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent import Guidance
from edge_agent.guidance.forms import ADD, CREATE, EDIT, block
from edge_agent.guidance.guess import KINDS, Guess
from edge_agent.guidance.parts import parts_of

GOING_ON = Guidance(parts=False)  # or the run ends at its first change
FINISHED = final("Finished.")
RULES = "# Rules\n\nWipe the wheel.\nSweep the floor.\nLock the door.\nA firing costs 12 pounds.\n"
PRICE = "Change the cost of a firing to 15 pounds"


def edit(old, new, path="rules.md"):
    return block(EDIT, path, old, new)


def test_after_copying_a_line_unchanged_only_lines_with_the_tasks_words_are_offered(tmp_path):
    right = edit("A firing costs 12 pounds.", "A firing costs 15 pounds.")
    events, requests = play(tmp_path, {"rules.md": RULES}, PRICE, edit("# Rules", "# Rules"), right, FINISHED)
    assert allows(requests[1], right) and events[-1].done
    assert not allows(requests[1], edit("Lock the door.", "x")) and not allows(requests[1], FINISHED)


def test_a_line_that_still_has_the_old_value_is_the_only_one_offered_next(tmp_path):
    files = {"rules.md": RULES, "welcome.md": "Bring an apron.\nEach firing is 12 pounds.\n"}
    first = edit("A firing costs 12 pounds.", "A firing costs 15 pounds.")
    _, requests = play(tmp_path, files, PRICE, first, FINISHED, files=list(files))
    assert allows(requests[1], edit("Each firing is 12 pounds.", "x", "welcome.md")) and allows(requests[1], FINISHED)
    assert not allows(requests[1], edit("Bring an apron.", "x", "welcome.md"))


def test_a_model_that_redoes_its_finished_change_can_only_end(tmp_path):
    new = "A firing costs 15 pounds."
    replies = edit("A firing costs 12 pounds.", new), edit(new, new)
    events, requests = play(tmp_path, {"rules.md": RULES}, PRICE, *replies, guidance=GOING_ON)
    assert len(requests) == 2 and not events[-1].exhausted


def test_three_rewrites_of_one_line_stop_the_run(tmp_path):
    prices = ["12 pounds", "15 pounds", "15 quid", "15 GBP", "15 sovereigns"]
    edits = (action("edit_file", path="rules.md", old=old, new=new) for old, new in pairwise(prices))
    events, _ = play(tmp_path, {"rules.md": RULES}, PRICE, *edits, guidance=GOING_ON)
    assert len(of_type(events, "observation")) == 3 and "kept rewriting" in events[-1].warnings[0]


@pytest.mark.parametrize(("times", "is_kept"), [(1, True), (2, False)])
def test_an_overwrite_that_drops_most_of_a_file_is_refused_once(tmp_path, times, is_kept):
    overwrite = action("write_file", path="rules.md", content="A firing costs 15 pounds.\n")
    play(tmp_path, {"rules.md": RULES}, PRICE, *[overwrite] * times, FINISHED)
    assert ((tmp_path / "rules.md").read_text() == RULES) == is_kept


def test_a_model_whose_step_failed_is_offered_no_rename_no_move_and_no_query(tmp_path):
    _, requests = play(tmp_path, {"rules.md": RULES}, PRICE, action("read_file", path="absent.md"), FINISHED)
    assert allows(requests[1], action("grep", pattern="firing"))
    assert not allows(requests[1], action("rename", old="firing", new="burning"))
    assert "move_file" not in requests[1].grammar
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
    assert len(requests) == 1
    assert events[-1].done and (tmp_path / "archive/old/2023.md").exists()


@pytest.mark.parametrize(("old", "is_refused"), [("Lock the door.", True), ("A firing needs two people.", False)])
def test_a_further_edit_that_shares_no_word_with_the_task_is_refused_once(tmp_path, old, is_refused):
    first, files = (
        edit("A firing costs 12 pounds.", "A firing costs 15 pounds."),
        {"rules.md": f"{RULES}\nA firing needs two people.\n"},
    )
    events, _ = play(tmp_path, files, PRICE, first, edit(old, "Be careful."), FINISHED, guidance=GOING_ON)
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


def guessing(monkeypatch, **odds):
    guessed = Guess(dict.fromkeys(KINDS, 0.001) | odds)
    monkeypatch.setattr("edge_agent.guidance.state.guess", lambda *_, **__: guessed)


SHED = {"rules.md": RULES, "glazes/old.md": "Lead.\n", "x.tmp": "1\n", "y.tmp": "2\n"}


@pytest.mark.parametrize(("kind", "may_insist"), [("delete", True), ("set", False)])
def test_a_file_that_the_task_does_not_speak_of_is_kept(tmp_path, monkeypatch, kind, may_insist):
    guessing(monkeypatch, **{"set": 0.4, "delete": 0.4, kind: 0.6})
    wrong = action("delete_file", path="rules.md")
    _, requests = play(tmp_path, SHED, "The glazes can go", wrong, FINISHED, FINISHED)
    assert (tmp_path / "rules.md").exists() and allows(requests[1], f"Thought: Again.\n{wrong}") == may_insist


def test_a_deletion_that_the_model_insisted_on_is_not_confirmed(tmp_path, monkeypatch):
    guessing(monkeypatch, delete=1)
    wrong = action("delete_file", path="rules.md")
    events, _ = play(tmp_path, SHED, "The glazes can go", wrong, wrong, FINISHED)
    assert events[-1].unconfirmed and events[-1].answer.startswith("Not confirmed. Deleted rules.md.")


def test_where_no_path_has_a_word_of_the_task_only_files_of_one_type_go(tmp_path, monkeypatch):
    guessing(monkeypatch, delete=1)
    _, requests = play(tmp_path, SHED, "Clear out the leftovers", action("delete_file", path="x.tmp"), FINISHED)
    assert not (tmp_path / "x.tmp").exists() and allows(requests[1], action("delete_file", path="y.tmp"))
    assert not allows(requests[1], action("delete_file", path="rules.md"))


@pytest.mark.parametrize(("old", "is_kept"), [("0155", True), ("Kilnworks", True), ("0155 200 31", False)])
def test_a_new_number_is_not_put_in_place_of_a_word_or_of_its_own_part(tmp_path, monkeypatch, old, is_kept):
    guessing(monkeypatch, rename=1)
    line, renaming = "Kilnworks: 0155 200 31\n", action("rename", old=old, new="0155 200 99")
    play(tmp_path, {"a.md": line}, "Kilnworks is on 0155 200 99 now", renaming, FINISHED, FINISHED)
    assert (tmp_path / "a.md").read_text() == (line if is_kept else "Kilnworks: 0155 200 99\n")


def test_a_value_that_is_to_change_everywhere_is_not_done_in_one_file(tmp_path, monkeypatch):
    guessing(monkeypatch, rename=1)
    files = {"a.md": "Kilnworks: 0155 200 31\n", "b.md": "Ring Kilnworks on 0155 200 31.\n"}
    first = action("edit_file", path="a.md", old="200 31", new="200 99")
    events, requests = play(tmp_path, files, "Kilnworks is on 0155 200 99 now, everywhere", first, FINISHED)
    assert not allows(requests[1], FINISHED) and not events[-1].done and "b.md" in events[-1].warnings[0]


@pytest.mark.parametrize(("path", "is_quoted"), [("flyer.md", True), ("other.md", False)])
def test_an_old_value_is_looked_for_in_an_unshown_file_that_the_task_speaks_of(tmp_path, monkeypatch, path, is_quoted):
    guessing(monkeypatch, set=1)
    monkeypatch.setattr("edge_agent.guidance.looking.Looking.look", lambda self: None)
    files = {"rules.md": RULES, path: "Only 12 a go!\n"}
    first = action("edit_file", path="rules.md", old="12 pounds", new="15 pounds")
    _, requests = play(tmp_path, files, "A firing is 15 now in both the rules & the flyer", first, FINISHED)
    assert ("Only 12 a go!" in requests[-1].messages[-1]["content"]) == is_quoted


def test_quoted_text_that_the_old_line_produced_is_not_missed(tmp_path, monkeypatch):
    guessing(monkeypatch, set=1)
    old, new = 'text = f"Ready in {hours} hours"', 'text = "Still hot"'
    task = 'It says "Ready in 9 hours". Have it say "Still hot"'
    events, _ = play(tmp_path, {"a.py": f"hours = 9\n{old}\n"}, task, edit(old, new, "a.py"), FINISHED)
    assert events[-1].done


@pytest.mark.parametrize(("to", "is_done"), [("old/house.md", True), ("old/other.md", False)])
def test_a_new_file_name_that_the_task_gives_must_be_used(tmp_path, monkeypatch, to, is_done):
    guessing(monkeypatch, move=1)
    move = action("move_file", path="rules.md", to=to)
    events, _ = play(tmp_path, {"rules.md": RULES}, "File rules.md away as house.md", move, FINISHED)
    assert events[-1].done == is_done


@pytest.mark.parametrize(("odds", "is_a_change"), [(0.78, True), (0.55, False)])
def test_code_in_an_answer_settles_a_likely_change(tmp_path, monkeypatch, odds, is_a_change):
    guessing(monkeypatch, add=odds, ask=1 - odds)
    code = "def edge(w, h):\n    return w + h"
    replies = final(f"Like so:\n```\n{code}\n```"), block(ADD, "tray.py", code), FINISHED
    _, requests = play(tmp_path, {"tray.py": "def area(w, h):\n    return w * h\n"}, "an edge for the tray", *replies)
    assert (code in (tmp_path / "tray.py").read_text()) == is_a_change
    assert not is_a_change or ("Like so" not in str(requests[1].messages) and not allows(requests[1], FINISHED))


def test_a_new_file_is_shown_its_neighbours(tmp_path, monkeypatch):
    guessing(monkeypatch, create=1)
    files = {"recipes/shino.md": "# Shino\n\n* feldspar: 60\n", "rules.md": RULES}
    _, requests = play(tmp_path, files, "Start a recipe for tenmoku", FINISHED, FINISHED)
    assert requests[0].messages[-1]["content"].startswith("recipes/shino.md\n")
    assert "* feldspar: 60" in requests[0].messages[-1]["content"]


@pytest.mark.parametrize(("new", "is_done"), [("    return load * heat", False), ("    return load + 25", True)])
def test_a_free_change_inside_a_function_that_the_search_chose_is_not_confirmed(tmp_path, monkeypatch, new, is_done):
    guessing(monkeypatch, add=1)
    files = {f"m{n}.py": f"def f{n}():\n    return {n}\n" for n in range(100, 145)}
    files["kiln.py"] = "def cost(load, heat):\n    return load\n"
    events, _ = play(tmp_path, files, "A hot load costs 25 more", edit("    return load", new, "kiln.py"), FINISHED)
    assert events[-1].changed and events[-1].unconfirmed != is_done


def test_an_old_value_that_a_later_part_speaks_of_is_left_to_that_part(tmp_path):
    files = {"kiln.cfg": "least_cone = 37\ncones =\n  cone 37\n  cone 38\n"}
    first = edit("least_cone = 37", "least_cone = 38", "kiln.cfg")
    task = "Set the least cone to 38, and remove cone 37 from the list of cones"
    _, requests = play(tmp_path, files, task, first, FINISHED, FINISHED)
    assert requests[1].messages[-1]["content"].endswith("Task: and remove cone 37 from the list of cones")


def test_a_task_that_only_moves_files_is_taken_whole(tmp_path):
    task = "Move a.md into the docs folder, and move b.md into the old folder"
    events, _ = play(tmp_path, {"a.md": "A.\n", "b.md": "B.\n"}, task, FINISHED, FINISHED)
    assert len(parts_of(task)) == 2 and not any(look.action == "part" for look in of_type(events, "look"))


def test_an_edit_that_changes_nothing_settles_an_unsure_question(tmp_path, monkeypatch):
    guessing(monkeypatch, ask=0.7, set=0.3)
    line = "hazelnuts: 13.77 a kilo"
    copy = action("edit_file", path="prices.txt", old=line, new=line)
    events, requests = play(tmp_path, {"prices.txt": line}, "hazelnut price per kilo", copy, final("13.77."))
    assert "edit_file" in requests[0].grammar and "edit_file" not in requests[1].grammar and events[-1].done
