"""A number that does not follow from the task."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent.guidance.forms import EDIT, block


@pytest.mark.parametrize(
    ("task", "new", "is_done"),
    [
        ("Set the limit to 45", "45", True),
        ("Set the limit to 2 minutes", "120", True),
        ("Set the limit to £12.50", "1250", True),
        ("Set the limit to 5 MB", "5_242_880", True),
        ("Raise the limit by 5", "25", True),
        ("Raise the limit by 15%", "23", True),
        ("Double the limit", "40", True),
        ("Set the limit to 5 minutes", "300", True),
        ("Set the limit to 1.5 hours", "5_400_000", True),
        ("Set the limit to 1.000.000", "1000000", True),
        ("Set the limit to 20", "27", False),
        ("Set the limit to 5", "3", False),
        ("Set the limit to 2.4.1", "2.4.1", True),
    ],
)
def test_a_made_up_number_is_refused_once_and_then_not_confirmed(tmp_path, task, new, is_done):
    edit = action("edit_file", path="app.ini", old="limit = 20", new=f"limit = {new}")
    events, _ = play(tmp_path, {"app.ini": "limit = 20\n"}, task, *[edit] * (1 if is_done else 2), final("Finished."))
    assert of_type(events, "observation")[0].error != is_done
    assert events[-1].changed == ["app.ini"] and events[-1].done == is_done


@pytest.mark.parametrize(
    ("task", "old", "new"),
    [
        ("Change the wait from 5 minutes to 7", "WAIT = 300", "WAIT = 420"),
        ("Bump the version to 0.6.4", "VERSION = (0, 6, 3)", "VERSION = (0, 6, 4)"),
        ('Change the message to "unknown glaze: <name>"', 'MESSAGE = "bad %s"', 'MESSAGE = "unknown glaze: %s"'),
    ],
)
def test_a_value_counts_as_made_in_the_spelling_of_the_code(tmp_path, task, old, new):
    edit = action("edit_file", path="kiln.py", old=old, new=new)
    events, _ = play(tmp_path, {"kiln.py": f"{old}\n"}, task, edit, final("Finished."))
    assert events[-1].done and not events[-1].warnings


def test_after_a_made_up_number_only_other_lines_are_offered(tmp_path):
    files = {"pins.txt": "kiln-log>=7.6.1\nclay>=2024.8.6\n"}
    wrong, right = (block(EDIT, "pins.txt", old, "kiln-log>=7.6.2") for old in files["pins.txt"].split())
    _, requests = play(tmp_path, files, "Bump the kiln library to 2025.7.19", wrong, final("I could not."))
    assert allows(requests[1], right) and not allows(requests[1], wrong)
    assert (tmp_path / "pins.txt").read_text() == files["pins.txt"]
