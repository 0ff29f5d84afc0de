"""What follows a move, and changes that the task did not ask for."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

FINISHED = final("Finished.")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("source", "to", "importer", "old", "new"),
    [
        ("a/b/kiln.js", "a/kiln.js", "a/main.js", "const k = require('./b/kiln')", "const k = require('./kiln')"),
        ("a/kiln.ts", "b/oven.ts", "a/main.ts", 'export * from "./kiln.js"', 'export * from "../b/oven.js"'),
        ("kiln/index.js", "oven.js", "main.js", "import k from './kiln'", "import k from './oven'"),
        ("kiln.h", "include/kiln.h", "main.c", '#include "kiln.h"', '#include "include/kiln.h"'),
        ("src/p/kiln.py", "src/p/q/kiln.py", "tests/t.py", "from p.kiln import x", "from p.q.kiln import x"),
        ("p/q/kiln.py", "p/kiln.py", "p/q/main.py", "from .kiln import x", "from ..kiln import x"),
        ("bin/kiln.py", "bin/lib/kiln.py", "bin/main.py", "import kiln", "import lib.kiln as kiln"),
    ],
)
def test_the_import_that_a_move_broke_is_the_only_edit_on_offer(tmp_path, source, to, importer, old, new, ending):
    mend = action("edit_file", path=importer, old=old, new=new)
    files, move = {source: "\n", importer: old + ending}, action("move_file", path=source, to=to)
    events, requests = play(tmp_path, files, f"Move {source} to {to}", move, mend, FINISHED)
    assert allows(requests[1], mend) and not allows(requests[1], action("edit_file", path=importer, old=old, new="x"))
    assert (tmp_path / importer).read_text().strip() == new and events[-1].done


def test_the_moved_files_own_imports_count_and_those_left_broken_are_named(tmp_path):
    files = {
        "kiln.js": "require('./clay')\n",
        "clay.js": "require('./absent'); // kiln\n",
        "main.js": "require('./kiln')\n",
        "dist/main.js": "require('../kiln')\n",
    }
    events, _ = play(tmp_path, files, "Move kiln.js to lib/", action("move_file", path="kiln.js", to="lib/"), FINISHED)
    [warning] = events[-1].warnings
    assert not events[-1].done and set(warning[:-1].partition(" in ")[2].split(", ")) == {"main.js", "lib/kiln.js"}


def test_an_import_that_a_second_move_breaks_again_is_noticed(tmp_path):
    first, second = (action("move_file", path=path, to="lib/") for path in ("kiln.js", "clay.js"))
    mend = action("edit_file", path="lib/kiln.js", old="./clay", new="../clay")
    files = {"kiln.js": "require('./clay')\n", "clay.js": "\n"}
    events, requests = play(tmp_path, files, "Move the scripts to lib/", first, mend, second, FINISHED)
    assert "must become: require('./clay')" in requests[3].messages[-1]["content"] and not events[-1].done


def test_a_named_file_with_the_old_path_is_offered_its_edit_and_no_move(tmp_path):
    files = {"run.py": "x = 1\n", "MANIFEST.in": "include run.py\n"}
    move = action("move_file", path="run.py", to="bin/run.py")
    events, requests = play(tmp_path, files, "Move run.py to bin/, and mend MANIFEST.in", move, FINISHED)
    assert allows(requests[1], action("edit_file", path="MANIFEST.in", old="include run.py", new="include bin/run.py"))
    assert "MANIFEST.in. It must become: include bin/run.py" in requests[1].messages[-1]["content"]
    assert events[-1].warnings == ["The move left a broken reference in MANIFEST.in."]
    assert not allows(requests[1], action("move_file", path="MANIFEST.in", to="MANIFEST.new"))


@pytest.mark.parametrize(
    ("task", "times", "is_kept"),
    [("Set the port to 81", 1, True), ("Set the port to 81", 2, False), ("Delete app.py", 1, False)],
)
def test_a_deletion_that_was_not_asked_for_is_refused_once(tmp_path, task, times, is_kept):
    play(tmp_path, {"app.py": "port = 80\n"}, task, *[action("delete_file", path="app.py")] * times, *[FINISHED] * 2)
    assert (tmp_path / "app.py").exists() == is_kept


def test_a_refused_comment_does_not_let_a_deletion_through(tmp_path):
    comment = action("edit_file", path="app.py", old="port = 80", new="# now 81\nport = 80")
    replies = comment, action("delete_file", path="app.py"), FINISHED
    events, requests = play(tmp_path, {"app.py": "port = 80\n"}, "Set the port to 81", *replies)
    assert "only comments" in of_type(events, "observation")[0].text and not allows(requests[1], replies[1])
    assert (tmp_path / "app.py").exists()


def test_a_model_whose_step_failed_is_not_offered_a_deletion(tmp_path):
    failing = action("read_file", path="absent.py")
    _, requests = play(tmp_path, {"app.py": "port = 80\n"}, "Set the port to 81", failing, *[FINISHED] * 2)
    assert allows(requests[1], action("grep", pattern="port"))
    assert not allows(requests[1], action("delete_file", path="app.py"))


@pytest.mark.parametrize(("new", "is_refused"), [("# year 2024\n# now 2025", True), ("# year 2025", False)])
def test_an_added_comment_sets_no_value(tmp_path, new, is_refused):
    edit = action("edit_file", path="app.py", old="# year 2024", new=new)
    events, _ = play(tmp_path, {"app.py": "# year 2024\nx = 1\n"}, "Change the year to 2025", edit, *[FINISHED] * 2)
    assert ("only comments" in of_type(events, "observation")[0].text) == is_refused


def test_a_passing_check_does_not_excuse_an_old_path_in_a_file_that_the_task_names(tmp_path):
    files = {"kiln.py": "\n", "MANIFEST.in": "include kiln.py\n"}
    move, task = action("move_file", path="kiln.py", to="src/"), "Move kiln.py into src/ and update MANIFEST.in"
    events, _ = play(tmp_path, files, task, move, final("MANIFEST.in updated."), check="true")
    assert events[-1].check == "passed" and "broken reference in MANIFEST.in" in " ".join(events[-1].warnings)
    assert not events[-1].done
