import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import final

from edge_agent.guidance.forms import ADD, block

GAVE_UP = final("I could not.")
CLASS = "class Kiln:\n    def load(self, pot):\n        self.pots.append(pot)\n"
PLAIN = "def load(kiln, pot):\n    kiln.pots.append(pot)\n"


@pytest.mark.parametrize(
    ("code", "task", "right", "wrong"),
    [
        (CLASS, "add pot_count() so I can see how many pots were loaded", "def pot_count(self):", "def pot_count():"),
        (CLASS, "add a function is_pot(thing) that tells if it is a pot", "def is_pot(thing):", "def check(thing):"),
        (PLAIN, "add unload(kiln, pot), which takes a pot out", "def unload(kiln, pot):", "def load(kiln, pot):"),
    ],
)
def test_a_function_that_the_task_writes_out_starts_with_that_name(tmp_path, code, task, right, wrong):
    first = play(tmp_path, {"kiln.py": code}, task, GAVE_UP, GAVE_UP)[1][0]
    assert [allows(first, block(ADD, "kiln.py", f"{line}\n    return 1")) for line in (right, wrong)] == [True, False]


@pytest.mark.parametrize("call", ["load(kiln, pot)", "len(pots)", "pots.pop()", "fire('now')"])
def test_a_call_of_something_that_exists_names_no_new_function(tmp_path, call):
    first = play(tmp_path, {"kiln.py": PLAIN}, f"add a helper to kiln.py that uses {call}", GAVE_UP, GAVE_UP)[1][0]
    assert allows(first, block(ADD, "kiln.py", "def helper():\n    return 1"))
