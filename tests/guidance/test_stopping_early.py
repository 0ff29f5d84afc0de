"""After a refused change a small model seldom recovers, so it gets few steps. Other changes are doubted or steered."""

from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent.guidance.forms import ADD, EDIT, block

FINISHED = final("Finished.")
KILN = {"kiln.py": "def soak():\n    return 20\n"}
BROKEN, RIGHT = (block(EDIT, "kiln.py", "    return 20", f"    return {new}") for new in ("(35", "35"))
TASK = "make soak return 35"


def test_searches_after_a_refusal_end_the_run(tmp_path):
    events, _ = play(tmp_path, KILN, TASK, BROKEN, *(action("grep", pattern=word) for word in "abcdef"))
    assert (len(of_type(events, "observation")), events[-1].exhausted, events[-1].changed) == (3, True, [])


def test_a_model_may_still_read_and_then_mend_its_edit(tmp_path):
    events, _ = play(tmp_path, KILN, TASK, BROKEN, action("read_file", path="kiln.py"), RIGHT, FINISHED)
    assert events[-1].done and events[-1].changed == ["kiln.py"]


def test_one_that_has_looked_in_vain_is_not_sent_back_to_change_something(tmp_path):
    events, _ = play(tmp_path, KILN, TASK, BROKEN, action("grep", pattern="a"), FINISHED, RIGHT)
    assert events[-1].change_missing and not of_type(events, "nudge")


def test_the_line_with_the_old_number_of_the_task_is_the_one_offered(tmp_path):
    lines = "label_width = 40", "fallback = 80"
    _, requests = play(tmp_path, {"kiln.ini": "\n".join(lines)}, "change the width from 80 to 100", FINISHED)
    assert [allows(requests[0], block(EDIT, "kiln.ini", line, "x")) for line in lines] == [False, True]


def test_counting_on_in_a_line_of_numbers_is_refused(tmp_path):
    reply = block(EDIT, "kiln.ini", "call = 101, 102", "call = 101, 102, 103")
    events, _ = play(tmp_path, {"kiln.ini": "call = 101, 102\nwarn = 1.5\n"}, "set warn to 2.5", reply, FINISHED)
    assert "103 does not follow" in of_type(events, "observation")[0].text and not events[-1].changed


def test_a_removal_that_only_adds_words_is_not_confirmed(tmp_path):
    reply = block(EDIT, "kiln.md", "Use the old glaze.", "Use the old glaze. It will be removed very soon.")
    events, _ = play(tmp_path, {"kiln.md": "Use the old glaze.\nFire.\n"}, "remove the glaze line", reply, FINISHED)
    assert any("only adds" in warning for warning in events[-1].warnings) and not events[-1].done


def test_a_new_function_is_offered_only_the_likely_file(tmp_path):
    files = {"sums.py": "def add(field, n):\n    pass\n\n\ndef subtract(field, n):\n    pass\n"}
    files["store.py"] = "class Store:\n    def update(self, field):\n        pass\n"
    _, requests = play(tmp_path, files, "Add multiply(field, n) next to add and subtract, for update", FINISHED)
    ways = block(ADD, "sums.py", "def multiply(field, n):"), block(ADD, "store.py", "def multiply(self, field, n):")
    assert [allows(requests[0], way) for way in ways] == [True, False]


def test_a_later_part_that_a_reminder_has_seen_to_is_not_taken_up_again(tmp_path):
    files = {"booking.ini": "days_ahead = 7\n", "welcome.md": "People may book boats up to 7 days ahead.\n"}
    task = "Let people book boats up to 14 days ahead, and the note for newcomers too so that they agree."
    edits = (block(EDIT, path, text.strip(), text.strip().replace("7", "14")) for path, text in files.items())
    events, _ = play(tmp_path, files, task, *edits, FINISHED)
    assert [look.input for look in of_type(events, "look") if look.action == "part"] == [{"number": 1, "of": 2}]
    assert events[-1].done and events[-1].changed == list(files)


def test_an_opening_condition_is_no_part_of_its_own(tmp_path):
    task = 'when a run begins, also init a "last_sleep" statistic to 0, right after the idle one'
    events, _ = play(tmp_path, KILN, task, FINISHED)
    assert [look.action for look in of_type(events, "look")].count("guess") == 1
