import pytest
from support.gbnf import allows
from support.scripted import GRAMMAR, Scripted, action, final, plant

from edge_agent import ReActAgent, Tools

SOURCE = (
    "class Dock:\r\n    def has_room(self):\r\n        # Strictly fewer.\r\n"
    "        used = len(self.bikes)\r\n\r\n        return used > self.size\r\n\r\n\r\nSIZE = 3\r\n"
)
START = "Corrected code:\n```\n    def has_room(self):\n"


def play(root, task, *replies):
    brain = Scripted(*replies, capabilities=GRAMMAR)
    events = list(ReActAgent(brain, Tools(plant(root, {"dock.py": SOURCE}))).stream(task))
    return brain.requests, events


@pytest.mark.parametrize("comment", ["", "        # Some new words.\n"])
def test_a_rewritten_function_becomes_an_edit_of_its_code_alone(tmp_path, comment):
    reply = f"{START}{comment}        used = len(self.bikes)\n        return used < self.size\n```"
    requests, events = play(tmp_path, "has_room is backwards, fix it", reply, final("Fixed."))
    assert allows(requests[0], reply) and allows(requests[0], action("read_file", path="dock.py"))
    assert (tmp_path / "dock.py").read_bytes() == SOURCE.replace(">", "<").encode()
    assert events[-1].changed == ["dock.py"]


def test_a_rewrite_that_was_cut_off_changes_nothing(tmp_path):
    _, events = play(tmp_path, "Fix has_room", f"{START}        used = 1\n", final("Fixed."))
    assert events[-1].change_missing and (tmp_path / "dock.py").read_bytes() == SOURCE.encode()


@pytest.mark.parametrize("task", ["Fix the comment in has_room", "Set SIZE to 4", "Remove has_room"])
def test_other_changes_are_plain_edits(tmp_path, task):
    requests, _ = play(tmp_path, task, final("x"))
    assert "Corrected code" not in requests[0].grammar


def test_of_a_rewritten_text_only_the_spelling_is_taken(tmp_path):
    plant(tmp_path, {"notes.md": "# Notes\r\n\r\nWe recieve teh post at 9, sharp.\r\n"})
    reply = "With the spelling corrected:\n```\nNOTES\nWe receive the mail at 10 sharp!\nRegards\n```"
    requests, _ = play(tmp_path, "Fix the typos in notes.md", reply, final("Fixed."))
    assert allows(requests[0], reply)
    assert (tmp_path / "notes.md").read_bytes() == b"# Notes\r\n\r\nWe receive the post at 9, sharp.\r\n"
