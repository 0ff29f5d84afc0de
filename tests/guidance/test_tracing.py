"""The lines that failing tests run lead to the fault."""

import shutil
import sys

import pytest
from support.guided import play
from support.scripted import action, final, of_type, plant

from edge_agent.finding.finder import Finder
from edge_agent.guidance.failures import Failure
from edge_agent.guidance.readable import Readable
from edge_agent.tools.command import run_command
from edge_agent.tools.tracing import lines_run
from edge_agent.tools.workspace import Workspace

# Line 1 runs in both tests, 3 only in the passing one, 8 only in the failing one, and 12 in neither.
PROGRAM = (
    "def door(n):\n    if n:\n        return hinge()\n    return 0\n\n\nLIMIT = 3\n"
    "def hinge():\n    return 5\n\n\ndef spare():\n    return 7\n"
)
TESTS = (
    "import unittest\n\nfrom shed import door\n\n\nclass T(unittest.TestCase):\n"
    "    def test_shut(self):\n        self.assertEqual(door(0), 0)\n\n"
    "    def test_open(self):\n        self.assertEqual(door(1), 1)\n"
)
SCRIPT = (
    "// Größe 😀😀😀😀😀😀😀😀😀😀\nfunction door(n) {\n  if (n) {\n    return hinge()\n  }\n  return 0\n}\n"
    "function hinge() {\n  return 5\n}\nfunction spare() {\n  return 7\n}\nmodule.exports = door\n"
)
SCRIPT_TESTS = (
    "const test = require('node:test'), assert = require('node:assert'), door = require('./shed')\n"
    "test('shut', () => assert.equal(door(0), 0))\n"
    "test('opens (wide) $(touch made) `touch made`', () => assert.equal(door(1), 1))\n"
)


def suspicion(root, check, path):
    failure = Failure(run_command(check, root, 30).output)
    traced = Failure(failure.output, ran=lines_run(check, root, 30, failure.tests))
    return {line: round(odds, 2) for (at, line), odds in traced.suspicion.items() if at == path}


@pytest.mark.parametrize("runner", ["unittest test_shed", "pytest -q -p no:cacheprovider"])
def test_python_lines_are_put_down_to_their_tests_though_the_command_sets_its_own_path(tmp_path, runner):
    root = plant(tmp_path, {"src/shed.py": PROGRAM, "test_shed.py": TESTS})
    assert suspicion(root, f"PYTHONPATH=src {sys.executable} -m {runner}", "src/shed.py") == {1: 0.71, 2: 1, 8: 1}
    assert sorted(path.name for path in root.rglob("*")) == ["shed.py", "src", "test_shed.py"]


def test_without_named_tests_every_line_that_ran_is_suspect(tmp_path):
    root = plant(tmp_path, {"shed.py": PROGRAM + "assert door(1) == 1\n"})
    assert suspicion(root, f"{sys.executable} shed.py", "shed.py") == {1: 1, 2: 1, 8: 1}


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_node_runs_the_failed_tests_apart_and_their_names_stay_text(tmp_path):
    root = plant(tmp_path, {"shed.js": SCRIPT, "shed.test.js": SCRIPT_TESTS})
    odds = suspicion(root, "node --test shed.test.js", "shed.js")
    assert [odds.get(line) for line in (1, 3, 5, 8, 11)] == [0.71, 1, None, 1, None]
    assert not (root / "made").exists()


def test_the_model_is_shown_a_function_that_shares_no_word_with_the_failure(tmp_path):
    decoys = {f"door{n}.py": f"def open_door{n}():\n    return 'the door is open'\n" for n in range(30)}
    files = {**decoys, "shed.py": "from parts import hinge\n" + PROGRAM.split("\n\n\n")[0], "test_shed.py": TESTS}
    files["parts.py"] = "def hinge():\n    return 5\n"
    mend = action("edit_file", path="parts.py", old="5", new="1")
    check = f"{sys.executable} -m unittest"
    events, requests = play(tmp_path, files, "The tests fail. Fix the bug.", mend, final("Finished."), check=check)
    assert "def hinge():\n    return 5" in requests[0].messages[-1]["content"]
    assert [seen.verdict for seen in of_type(events, "check")] == ["failed", "passed"] and events[-1].done


def test_the_ending_tells_how_the_check_fails_now_and_not_how_an_undone_try_did(tmp_path):
    files, wrong = {"shed.py": PROGRAM, "test_shed.py": TESTS}, action("edit_file", path="shed.py", old="5", new="44")
    check = f"{sys.executable} -m unittest"
    events, _ = play(tmp_path, files, "The tests fail. Fix the bug.", wrong, final("Finished."), check=check)
    [told] = [warning for warning in events[-1].warnings if warning.startswith("The check fails")]
    assert "5 != 1" in told and "44" not in told


def test_a_repr_that_only_the_runner_calls_is_no_suspect(tmp_path):
    program = "class Shed:\n    def __repr__(self):\n        return 'shed'\n\n    def size(self):\n        return 2\n"
    tests = "from shed import Shed\n\n\ndef test_size():\n    assert Shed().size() == 3\n"
    root = plant(tmp_path, {"shed.py": program, "test_shed.py": tests})
    assert suspicion(root, f"{sys.executable} -m pytest -q -p no:cacheprovider", "shed.py") == {5: 1}


def test_a_function_that_the_task_names_is_as_suspect_as_any_that_the_failing_test_ran(tmp_path):
    finder = Finder(Readable(Workspace(plant(tmp_path, {"shed.py": PROGRAM}))))
    ran = {"test_open": {("shed.py", 1), ("shed.py", 8)}, "test_shut": {("shed.py", 1)}}
    failure = Failure("FAIL: test_open (T)", ran=ran)
    unnamed, named = (failure.steer(finder.query(task), finder).suspects for task in ("It jams", "door() jams"))
    assert unnamed["shed.py", 1] < named["shed.py", 1] == named["shed.py", 8]


@pytest.mark.parametrize(("task", "lines"), [("test_open is red", {1}), ("the tests are red", {1, 8})])
def test_where_the_task_names_a_failed_test_the_other_failures_do_not_steer(task, lines):
    ran = {"test_open": {("shed.py", 1)}, "test_shut": {("shed.py", 8)}}
    failure = Failure("FAIL: test_open (T)\nFAIL: test_shut (T)", ran=ran).as_named_in(task)
    assert {line for _, line in failure.suspicion} == lines
