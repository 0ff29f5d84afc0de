"""A change lands at the place that the task means, and takes no more than that."""

import sys

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final, of_type

from edge_agent.guidance.forms import ADD, EDIT, INSERT, REMOVE, block
from edge_agent.guidance.guess import guess

FINISHED = final("Finished.")
README = "# Kiln\n\n![build](b.svg)\n![glaze badge](g.svg)\n\nIt fires pots.\n\n## Use\n\nLoad it.\nShut it.\nWait.\n"
NEWS = "# Changes\n\n## 1.1.0\n\n- Hotter.\n\n## 1.0.0\n\n- First firing.\n"
RELEASE = "## 1.2.0\n\n- Slower cooling."
PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
FILLER = {f"kiln/part{n}.py": f"def part{n}():\n    return 'shelf {n}'\n" for n in range(60)}


@pytest.mark.parametrize("task", ["get rid of the glaze badge", "remove the glaze badge from the readme"])
def test_a_file_is_kept_where_the_task_speaks_of_a_few_of_its_lines(tmp_path, task):
    deletion = action("delete_file", path="README.md")
    _, requests = play(tmp_path, {"README.md": README}, task, deletion, final("I could not."))
    assert not any(allows(request, deletion) for request in requests)
    assert (tmp_path / "README.md").read_text() == README


def test_a_file_that_the_task_names_by_its_title_is_deleted_at_once(tmp_path):
    files = {"0412.md": "# Clay order\n\nTen bags.\nBy Friday.\nCash.\n"}
    events, _ = play(tmp_path, files, "delete the clay order file", action("delete_file", path="0412.md"), FINISHED)
    assert events[-1].done and not (tmp_path / "0412.md").exists()


@pytest.mark.parametrize(
    ("path", "kept", "gone"),
    [
        ("a.js", "app.use(log);\n", "app.get('/ping', function (req, res) {\n  res.send('pong');\n});\n"),
        ("a.rst", "Kiln\n", ".. image:: ping.svg\n   :target: ping.html\n"),
        ("Makefile", "all:\n\tcc a.c\n", "\nprobe:\n\tping localhost\n"),
    ],
)
def test_a_removed_line_takes_along_what_is_nested_below_it(tmp_path, path, kept, gone):
    removal = block(REMOVE, path, gone.strip().split("\n")[0])
    _, requests = play(tmp_path, {path: kept + gone}, f"take the ping out of {path}", removal, FINISHED)
    assert allows(requests[0], removal) and (tmp_path / path).read_text() == kept


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "reply",
    [
        block(ADD, "CHANGELOG.md", RELEASE),
        block(ADD, "CHANGELOG.md", f"# Changes\n\n{RELEASE}"),
        block(INSERT, "CHANGELOG.md", "- Hotter.", RELEASE),
    ],
)
def test_a_new_release_goes_to_the_top_of_a_changelog(tmp_path, reply, end):
    files = {"CHANGELOG.md": NEWS.replace("\n", end)}
    _, requests = play(tmp_path, files, "add a changelog entry for 1.2.0: slower cooling", reply, FINISHED)
    assert not allows(requests[0], block(EDIT, "CHANGELOG.md", "## 1.1.0", RELEASE))
    wanted = NEWS.replace("## 1.1.0", f"{RELEASE}\n\n## 1.1.0").replace("\n", end)
    assert (tmp_path / "CHANGELOG.md").read_bytes().decode() == wanted


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        (NEWS, "- Quieter.", NEWS.replace("- Hotter.", "- Hotter.\n- Quieter.")),
        (NEWS.replace("1.1.0", "0.9.0"), RELEASE, NEWS.replace("1.1.0", "0.9.0") + RELEASE + "\n"),
    ],
)
def test_a_changelog_grows_at_its_newest_end(tmp_path, before, new, after):
    play(tmp_path, {"CHANGELOG.md": before}, "add that to the changelog", block(ADD, "CHANGELOG.md", new), FINISHED)
    assert (tmp_path / "CHANGELOG.md").read_text() == after


def test_a_new_section_does_not_cut_another_in_two(tmp_path):
    reply = block(INSERT, "README.md", "![build](b.svg)", "## Care\n\nSweep it.")
    play(tmp_path, {"README.md": README}, "add a care section to the readme", reply, FINISHED)
    assert (tmp_path / "README.md").read_text() == README.replace("## Use", "## Care\n\nSweep it.\n\n## Use")


def test_a_new_method_goes_to_the_class_whose_attributes_it_uses(tmp_path):
    kiln, pot = (
        "class Kiln:\n    def fire(self):\n        self.heat = 1\n",
        "class Pot:\n    def dip(self):\n        self.coats = 1\n",
    )
    method = "    def strip(self):\n        self.coats = 0"
    reply = block(INSERT, "a.py", "        self.heat = 1", method)
    play(tmp_path, {"a.py": f"{kiln}\n\n{pot}"}, "add a strip method to a.py", reply, FINISHED)
    assert (tmp_path / "a.py").read_text() == f"{kiln}\n\n{pot}\n{method}\n"


def test_a_changed_entry_keeps_its_comma(tmp_path):
    rc = '{\n  "cones": ["a"],\n  "vent": 1\n}\n'
    reply = block(EDIT, ".kilnrc", '  "cones": ["a"],', '  "cones": ["a", "b"]')
    play(tmp_path, {".kilnrc": rc}, "add b to the cones", reply, FINISHED)
    assert (tmp_path / ".kilnrc").read_text() == rc.replace('"a"', '"a", "b"')


def test_the_same_setting_in_another_file_must_be_looked_at(tmp_path):
    files = {"setup.cfg": "python_requires = >=3.7\n", "pyproject.toml": 'requires-python = ">=3.7"\n'}
    first = block(EDIT, "setup.cfg", "python_requires = >=3.7", "python_requires = >=3.9")
    second = block(EDIT, "pyproject.toml", 'requires-python = ">=3.7"', 'requires-python = ">=3.9"')
    _, requests = play(tmp_path, files, "make it require python 3.9", first, second, FINISHED)
    assert allows(requests[1], second) and not allows(requests[1], FINISHED) and len(requests) == 2


def test_the_same_setting_in_a_section_that_the_task_does_not_name_is_left(tmp_path):
    files = {"app.ini": "[kiln]\nalarm_delay = 10\n[wheel]\nalarm_delay = 10\n"}
    edit = action("edit_file", path="app.ini", old="[wheel]\nalarm_delay = 10", new="[wheel]\nalarm_delay = 25")
    _, requests = play(tmp_path, files, "set the wheel's alarm delay to 25", edit, FINISHED)
    assert len(requests) == 1


def test_a_line_is_judged_with_its_path_and_the_shape_of_its_number(tmp_path):
    files = {"lint.toml": "rev = 22.3.0\nwidth = 88\n", "build.toml": "rev = 4\njobs = 2\n"}
    _, requests = play(tmp_path, files, "set the lint rev to 23.1.0", final("I could not."))
    offered = [x for p, text in files.items() for x in text.splitlines() if allows(requests[0], block(EDIT, p, x, "y"))]
    assert offered == ["rev = 22.3.0"]


def test_a_passing_check_does_not_excuse_an_undefined_name(tmp_path):
    reply = block(ADD, "a.py", "def cool():\n    return kiln.heat")
    events, _ = play(tmp_path, {"a.py": "HEAT = 1\n"}, "add a cool function to a.py", reply, FINISHED, check="true")
    assert events[-1].change_missing and "kiln in a.py" in events[-1].warnings[0]


def test_a_fix_that_a_failing_test_runs_in_vain_is_put_back(tmp_path):
    files = {
        "heat.py": "def peak(cone):\n    return cone * 10\n",
        "test_a.py": "from heat import peak\n\n\ndef test_melting():\n    assert peak(1) == 100\n",
    }
    edit = action("edit_file", path="heat.py", old="* 10", new="* 11")
    events, _ = play(tmp_path, files, "the number comes out too low, fix that bug", edit, FINISHED, check=PYTEST)
    assert events[-1].check == "failed" and (tmp_path / "heat.py").read_text() == files["heat.py"]


def test_a_fix_is_not_shown_the_tests_and_is_not_made_in_the_docs(tmp_path):
    files = FILLER | {
        "kiln/heat.py": "def peak_heat(cone):\n    return cone * 10\n",
        "tests/test_heat.py": "def test_peak_heat_is_not_too_low_so_glaze_melts():\n    assert peak_heat(1)\n",
        "guide.md": "Mind the heat.\n",
    }
    edit = action("edit_file", path="guide.md", old="Mind the heat.", new="The peak heat is right.")
    events, _ = play(tmp_path, files, "The peak heat is too low, so no glaze melts. Fix that bug.", edit, FINISHED)
    assert "tests/test_heat.py" not in [look.input.get("path") for look in of_type(events, "look")]
    assert events[-1].changed == ["guide.md"] and events[-1].unconfirmed


def test_a_claim_about_a_file_that_was_not_changed_is_not_passed_on(tmp_path):
    files = {"kiln.ini": "heat = 900\n", "notes.md": "The heat is fine.\n"}
    edit = block(EDIT, "kiln.ini", "heat = 900", "heat = 950")
    events, _ = play(tmp_path, files, "set the heat to 950", edit, final("I updated notes.md too."))
    assert events[-1].answer == "Changed kiln.ini. The change was not checked."


def test_a_query_that_finds_no_row_is_run_on_the_like_table_that_has_its_value(tmp_path):
    rows = "potter,pots\n" + "{0},2\n{0},3\n" * 4
    files = {"firings-may.csv": rows.format("Ines"), "firings-june.csv": rows.format("Olek")}
    query = action("query", path="firings-june.csv", sql="SELECT SUM(pots) FROM data WHERE potter = 'Ines'")
    replies = query, final("I found no rows."), final("20 pots.")
    events, _ = play(
        tmp_path, files, "how many pots did Ines fire in total, by firings-may.csv and firings-june.csv?", *replies
    )
    assert [seen.input["path"] for seen in of_type(events, "observation")] == ["firings-june.csv", "firings-may.csv"]
    assert events[-1].done


def test_a_failing_check_and_a_traceback_make_a_fix_likelier():
    task = "make the peak 100"
    traced = f'{task}\n  File "heat.py", line 2'
    assert guess(task, tests_fail=True).odds["fix"] > 2 * guess(task).odds["fix"]
    assert guess(traced).odds["fix"] > 2 * guess(traced.replace("\n", " ")).odds["fix"]


def test_of_list_items_with_one_first_line_the_chosen_one_goes_whole(tmp_path):
    jobs = "jobs:\n" + "".join(f"  - test:\n      node: {n}\n      cache: npm\n" for n in (14, 15, 16))
    first, chosen = (block(REMOVE, "ci.yml", old) for old in ("  - test:", "jobs:\n  - test:\n      node: 15"))
    _, requests = play(tmp_path, {"ci.yml": jobs}, "Remove the test on node 15", first, chosen, FINISHED)
    assert allows(requests[1], f"Thought: The second.\n{chosen}")
    assert (tmp_path / "ci.yml").read_text() == jobs.replace("  - test:\n      node: 15\n      cache: npm\n", "")


@pytest.mark.parametrize(("tool", "path"), [("prettier", ".prettierrc"), ("Read the Docs", ".readthedocs.yml")])
def test_a_task_speaks_of_a_file_whose_name_runs_its_words_together(tmp_path, tool, path):
    files = {path: "width: 80\n", "docs/config.md": README}
    task = f"We are off {tool}, delete its config file"
    events, _ = play(tmp_path, files, task, action("delete_file", path=path), FINISHED)
    assert events[-1].done and events[-1].changed == [path]


@pytest.mark.parametrize("test", ["heat.test.ts", "heat.spec.ts", "heat.tst.ts"])
def test_a_test_beside_its_code_is_part_of_the_check(tmp_path, test):
    files = {"heat.ts": "export const peak = 10\n", test: "expect(peak).toBe(100)\n"}
    cheat = action("edit_file", path=test, old="100", new="10")
    events, _ = play(
        tmp_path, files, "Fix the bug: the peak is too low", cheat, *[final("I could not.")] * 8, check="false"
    )
    assert "part of the check" in of_type(events, "observation")[0].text


def test_only_the_named_file_is_offered_if_it_holds_the_quoted_text(tmp_path):
    files = FILLER | {"door.md": "# Door\n\nRing twice.\n", "bell.ini": "[bell]\nlabel = Ring twice\n"}
    task = 'We have a new bell, so the bell label "Ring twice" in door.md should be "Ring once"'
    _, requests = play(tmp_path, files, task, final("I could not."))
    assert allows(requests[0], block(EDIT, "door.md", "Ring twice.", "x"))
    assert not allows(requests[0], block(EDIT, "bell.ini", "label = Ring twice", "x"))


@pytest.mark.parametrize("task", ["water meter reading 1 March 2025", "invoice 1042 total", "gas bill January 2024"])
def test_bare_keywords_with_a_number_are_a_question(task):
    assert not guess(task).wants_change
