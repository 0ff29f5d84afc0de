import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.workspaces import put

from edge_agent import Tools
from edge_agent.tools.editing import replace
from edge_agent.tools.notebooks import in_cells


def notebook(*sources, as_lines=True, **layout):
    output = {"output_type": "stream", "name": "stdout", "text": ["print(1) é 42\n"]}
    fields = {"cell_type": "code", "execution_count": 1, "metadata": {"source": "x"}, "outputs": [output]}
    cells = [fields | {"source": source.splitlines(True) if as_lines else source} for source in sources]
    data = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(data, **{"indent": 1, "ensure_ascii": False} | layout) + "\n"


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("layout", [{}, {"indent": None}, {"ensure_ascii": True}, {"as_lines": False}])
@pytest.mark.parametrize(
    ("old", "new", "second"),
    [
        ("print(1)", 'print("hé")', 'if x:\n    print("hé")'),
        ("if x:\n  print(1)", "if y:\n  print(1)\n  z", "if y:\n    print(1)\n    z"),
        ("print( 1 )", "", "if x:"),
        ("if x:\n    print(1)", "", ""),
    ],
)
def test_an_edit_changes_a_cell_s_source_and_no_other_byte(root, call, saved, layout, old, new, second):
    put(root, {"n.IPYNB": saved(notebook("x = 1\n", "if x:\n    print(1)", "", **layout))})
    assert call("edit_file", path="n.IPYNB", old=old, new=new) == "Edited n.IPYNB."
    assert (root / "n.IPYNB").read_bytes().decode() == saved(notebook("x = 1\n", second, "", **layout))


@pytest.mark.parametrize(
    ("tool", "args", "message"),
    [
        ("edit_file", {"old": "a", "new": "c"}, "cell 1: a = 1\ncell 2: b = a"),
        ("edit_file", {"old": "1\nb", "new": "c"}, "not found"),
        ("edit_file", {"old": "42", "new": "43"}, "not found"),
        ("edit_file", {"old": "b", "new": "\0"}, "NUL"),
        ("write_file", {"content": "print(2)"}, "not JSON"),
        ("write_file", {"content": "print(2)", "append": True}, "not JSON"),
        ("write_file", {"content": ""}, "not JSON"),
        ("write_file", {"content": '{"cells": {}}'}, "list of cells"),
        ("write_file", {"content": '{"cells": [{"cell_type": "code", "source": ""}]}'}, "cell 1 lacks"),
        ("write_file", {"path": "new.ipynb", "content": '{"cells": []}'}, "it lacks metadata"),
    ],
)
def test_refusals(root, call, tool, args, message):
    put(root, {"n.ipynb": notebook("a = 1", "b = a")})
    assert message in call(tool, **{"path": "n.ipynb"} | args)
    assert [path.read_text() for path in root.iterdir()] == [notebook("a = 1", "b = a")]


def test_a_notebook_can_be_created_renamed_in_and_mended(root, call):
    assert call("write_file", path="n.ipynb", content=notebook("print(1)\nprint")) == "Created n.ipynb."
    Tools(root).rename("print", "show")
    assert (root / "n.ipynb").read_text() == notebook("show(1)\nshow")
    put(root, {"n.ipynb": notebook("x").replace('"nbformat":', "<<<")})
    assert call("edit_file", path="n.ipynb", old="<<<", new='"nbformat":') == "Edited n.ipynb."


SOURCE = st.lists(st.sampled_from(["a", " ", "\n", '"', "\\", "é", "]", "\t", "😀"]), max_size=6).map("".join)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(SOURCE, SOURCE, SOURCE, SOURCE, st.booleans())
def test_any_edit_leaves_the_notebook_that_jupyter_would_save(other, head, new, tail, as_lines):
    assume(head.rpartition("\n")[2].strip() or "\n" not in new)  # or the new lines are indented
    before = notebook(other, f"{head}<>{tail}", other, as_lines=as_lines)
    after = in_cells(before, lambda text: replace(text, "<>", new))
    assert after == notebook(other, head + new + tail, other, as_lines=as_lines)
