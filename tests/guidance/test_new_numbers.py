"""A number that does not follow from the task."""

import pytest
from support.guided import play
from support.scripted import action, final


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
        ("Set the limit to 20", "27", False),
    ],
)
def test_an_edit_is_not_confirmed_if_its_number_is_made_up(tmp_path, task, new, is_done):
    edit = action("edit_file", path="app.ini", old="limit = 20", new=f"limit = {new}")
    events, _ = play(tmp_path, {"app.ini": "limit = 20\n"}, task, edit, final("Finished."))
    assert events[-1].changed == ["app.ini"] and events[-1].unconfirmed != is_done
