"""Sections, keys and functions that come, grow or go as a whole."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import action, final

from edge_agent.guidance.forms import ADD, EDIT, INSERT, REMOVE, REWRITE, block

FINISHED = final("Finished.")
GAS = "## Gas kiln\n\nOpen the valve.\n\n```\n# a comment\n```\n\n### Leaks\n\nSniff.\n\n"
TRIM = "// for wet clay\nfunction trimFoot(pot) {\n  return pot;\n}\n\n"
POTS = f"function fire(pot) {{\n  return 1;\n}}\n\n{TRIM}module.exports = {{ fire, trimFoot }};\n"
GLAZES = "const GLAZES = {\n  celadon: 10,\n  tenmoku: 12,\n};\n\nmodule.exports = { GLAZES };\n"
SERVICES = "services:\n  kiln:\n    heat: 9\n\n  pugmill:\n    ports:\n    - 80\n\n  wheel:\n    speed: 2\n"


@pytest.mark.parametrize(
    ("path", "before", "gone", "after"),
    [
        ("a.md", "# Studio\n\n", GAS, "## Wood kiln\n\nStoke it.\n"),
        ("a.rst", "Studio\n======\n\n", "Gas\n---\n\nOpen.\n\nLeaks\n~~~~~\n\nSniff.\n\n", "Wood\n----\n\nStoke.\n"),
        ("a.ini", "", "[gas]\nvent = yes\n\n", "[wood]\nvent = no\n"),
        ("a.toml", "[wood]\nvent = 0\n\n", "[gas]\nvent = 1\n\n[gas.pipe]\nsize = 2\n\n", "[oil]\nvent = 2\n"),
        ("a.yml", "kilns:\n", "  gas:\n    vents:\n    - top\n", "  wood:\n    vents: 2\n"),
        ("a.json", "{\n", '  "gas": {\n    "vent": 1\n  },\n', '  "wood": 2\n}\n'),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_first_line_of_a_named_block_stands_for_all_of_it(tmp_path, path, before, gone, after, end):
    files = {path: (before + gone + after).replace("\n", end)}
    play(tmp_path, files, f"Remove the gas section from {path}", block(REMOVE, path, gone.split("\n")[0]), FINISHED)
    assert (tmp_path / path).read_bytes().decode() == (before + after).replace("\n", end)


def test_a_block_is_not_offered_if_the_task_names_a_line_of_it(tmp_path):
    _, requests = play(tmp_path, {"a.yml": SERVICES}, "Remove the heat setting of the kiln from a.yml", FINISHED)
    assert allows(requests[0], block(REMOVE, "a.yml", "heat: 9"))
    assert not allows(requests[0], block(REMOVE, "a.yml", "kiln:"))


@pytest.mark.parametrize(
    ("task", "path", "is_inside"),
    [
        ("Delete the pugmill, we sold it", "studio.yml", True),
        ("Delete the studio file", "studio.yml", False),
        ("Delete the wheel notes", "wheel.md", False),
    ],
)
def test_a_deletion_that_names_a_block_and_no_file_keeps_the_file(tmp_path, task, path, is_inside):
    _, requests = play(tmp_path, {"studio.yml": SERVICES, "wheel.md": "Wipe it.\n"}, task, FINISHED)
    assert allows(requests[0], action("delete_file", path=path)) != is_inside
    assert not is_inside or allows(requests[0], block(REMOVE, "studio.yml", "pugmill:"))


@pytest.mark.parametrize("is_mended", [True, False])
def test_a_removed_function_must_leave_its_files_exports_too(tmp_path, is_mended):
    exports = "module.exports = { fire, trimFoot };", "module.exports = { fire };"
    replies = block(REMOVE, "a.js", "function trimFoot(pot) {"), *[block(EDIT, "a.js", *exports)] * is_mended
    events, requests = play(tmp_path, {"a.js": POTS}, "Remove the trimFoot function", *replies, FINISHED)
    assert exports[0] in requests[1].messages[-1]["content"]
    assert (tmp_path / "a.js").read_text() == POTS.replace(TRIM, "").replace(exports[0], exports[is_mended])
    assert events[-1].done == is_mended


@pytest.mark.parametrize(("deleted", "is_done"), [(["a/x.tmp"], False), (["a/x.tmp", "b/y.tmp"], True)])
def test_a_deletion_by_ending_is_done_when_none_is_left(tmp_path, deleted, is_done):
    files = dict.fromkeys(["a/x.tmp", "b/y.tmp", "b/y.md"], "text\n")
    calls = (action("delete_file", path=path) for path in deleted)
    events, requests = play(tmp_path, files, "Delete the .tmp files", *calls, FINISHED)
    assert "b/y.tmp" in requests[1].messages[-1]["content"]
    assert events[-1].done == is_done


@pytest.mark.parametrize(
    ("written", "old", "new"),
    [
        ("const GLAZES = {\n  celadon: 10,\n  tenmoku: 12,\n  shino: 9,\n};", "12,", "12,\n  shino: 9,"),
        ("const GLAZES = {\n  shino: 9,\n};", "12,", "12,\n  shino: 9,"),
        ("  celadon: 9,", "10", "9"),
    ],
)
def test_what_is_added_to_a_collection_lands_in_it(tmp_path, written, old, new):
    play(tmp_path, {"a.js": GLAZES}, "Add a glaze that costs 9", block(ADD, "a.js", written), FINISHED)
    assert (tmp_path / "a.js").read_text() == GLAZES.replace(old, new)


def test_a_step_can_follow_any_that_the_task_names_and_the_list_is_renumbered(tmp_path):
    files, reply = {"a.md": "1. Wedge\n2. Throw\n3. Fire\n"}, block(INSERT, "a.md", "2. Throw", "3. Dry")
    _, requests = play(tmp_path, files, "Add a step to dry the pot after throwing", reply, FINISHED)
    assert allows(requests[0], reply)
    assert (tmp_path / "a.md").read_text() == "1. Wedge\n2. Throw\n3. Dry\n4. Fire\n"


def test_an_entry_is_not_offered_another_heading_than_the_named_one(tmp_path):
    files = {"CHANGELOG.md": "# Changes\n\n## Planned\n\n- Lids\n\n## 1.0\n\n- Cups\n"}
    _, requests = play(tmp_path, files, "Add an entry for bowls to the changelog, under Planned", FINISHED)
    assert allows(requests[0], block(INSERT, "CHANGELOG.md", "## Planned", "- Bowls"))
    assert not allows(requests[0], block(INSERT, "CHANGELOG.md", "# Changes", "- Bowls"))


def test_a_new_parameter_is_written_with_its_whole_function(tmp_path):
    _, requests = play(tmp_path, {"a.js": POTS}, "Add an optional depth parameter to trimFoot", FINISHED)
    assert allows(requests[0], block(REWRITE, "a.js", "function trimFoot(pot, depth) {\n  return pot - depth;\n}"))
    assert not allows(requests[0], block(REWRITE, "a.js", "function fire(pot, depth) {\n  return depth;\n}"))
    assert not allows(requests[0], block(EDIT, "a.js", "return pot;", "return pot - depth;"))


def test_a_string_that_is_added_between_two_others_gets_its_comma(tmp_path):
    files = {"a.py": "GLAZES = [\n    'celadon',\n    'tenmoku',\n]\n"}
    play(tmp_path, files, "Add shino to the glazes", block(INSERT, "a.py", "'celadon',", "'shino'"), FINISHED)
    assert (tmp_path / "a.py").read_text() == files["a.py"].replace("'ten", "'shino',\n    'ten")


def test_a_question_about_a_function_is_shown_what_that_calls(tmp_path):
    others = "".join(f"def pot{n}(lumps):\n    return lumps * {n}\n\n\n" for n in range(60))
    files = {"a.py": f"def mesh(x):\n    return x[::80]\n\n\n{others}def prepare_slip(x):\n    return mesh(x)\n"}
    _, requests = play(tmp_path, files, "How does prepare_slip get rid of lumps?", final("It keeps every 80th."))
    assert "x[::80]" in requests[0].messages[-1]["content"]


def test_naming_a_function_does_not_force_its_removal(tmp_path):
    _, requests = play(tmp_path, {"a.js": POTS}, "Delete the return from trimFoot", FINISHED)
    assert allows(requests[0], block(REMOVE, "a.js", "return pot;"))


def test_an_underlined_line_in_a_fence_opens_no_section(tmp_path):
    text = "# Notes\n\n```\ngas\n---\nold\n```\n"
    play(tmp_path, {"a.md": text}, "Remove the gas line from a.md", block(REMOVE, "a.md", "gas"), FINISHED)
    assert (tmp_path / "a.md").read_text() == text.replace("gas\n", "")
