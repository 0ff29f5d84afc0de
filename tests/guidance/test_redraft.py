import random

import pytest
from support.gbnf import allows
from support.scripted import GRAMMAR, Scripted, action, final, of_type, plant

from edge_agent import ReActAgent, Tools
from edge_agent.finding.syntax import syntax_error
from edge_agent.guidance.redraft import ADD, CREATE, EDIT, REWRITE, block

DOCK = '''\
class Dock:
    def has_room(self):
        """Whether a bike fits.

        Some more words.
        """
        # Strictly fewer.
        used = len(self.bikes)

        return used > self.size

    def count(self):
        used = len(self.bikes)
        return used


SIZE = 3
'''
RESPONSE = "res.status = function (code) {\n  this.code = code;\n  return this;\n};\n\n// Links.\nres.links = 1;\n"


def play(root, task, *replies, files=None):
    brain = Scripted(*replies, final("Done."), capabilities=GRAMMAR)
    events = list(ReActAgent(brain, Tools(plant(root, files or {"dock.py": DOCK}))).stream(task))
    return brain.requests, events


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "reply",
    [
        block(EDIT, "dock.py", "return used > self.size", "return used < self.size"),
        block(EDIT, "dock.py", "        return used > self.size", "        return used < self.size"),
        block(EDIT, "dock.py", "return used > self.size", "used = len(self.bikes)\n\nreturn used < self.size"),
        block(
            REWRITE,
            "dock.py",
            "    def has_room(self):\n        used = len(self.bikes)\n        return used < self.size",
        ),
        block(
            REWRITE,
            "dock.py",
            'def has_room(self):\n    """New."""\n    used = len(self.bikes)\n    return used < self.size',
        ),
    ],
)
def test_the_runtime_indents_and_keeps_the_comments(tmp_path, reply, ending):
    files = {"dock.py": DOCK.replace("\n", ending)}
    _, events = play(tmp_path, "has_room in dock.py is backwards, fix it", reply, files=files)
    assert (tmp_path / "dock.py").read_bytes() == files["dock.py"].replace(">", "<").encode()
    assert events[-1].done and of_type(events, "step")[0].action == "edit_file"


def test_the_first_menu_offers_the_forms_and_the_next_reading(tmp_path):
    requests, _ = play(tmp_path, "has_room is backwards, fix it")
    assert allows(requests[0], block(EDIT, "dock.py", "return used > self.size", "x"))
    assert allows(requests[0], block(REWRITE, "dock.py", "    def has_room(self):\n        pass"))
    assert allows(requests[1], action("read_file", path="dock.py"))


def test_a_line_that_stands_twice_is_not_guessed_at(tmp_path):
    _, events = play(tmp_path, "Fix dock.py", block(EDIT, "dock.py", "used = len(self.bikes)", "used = 0"))
    assert "2 places" in of_type(events, "observation")[0].text and (tmp_path / "dock.py").read_text() == DOCK


def test_a_new_function_goes_after_the_one_that_was_found(tmp_path):
    added = "res.noContent = function () {\n  return this.status(204);\n};"
    task = "add a res.noContent() helper to response.js that sets the status"
    play(tmp_path, task, block(ADD, "response.js", added), files={"response.js": RESPONSE})
    assert (tmp_path / "response.js").read_text() == RESPONSE.replace("};\n", f"}};\n\n{added}\n")


def test_a_new_function_does_not_overwrite_the_line_that_it_was_aimed_at(tmp_path):
    added = "res.gone = function () {\n  return 410;\n};"
    reply = block(EDIT, "response.js", "res.status = function (code) {", added)
    play(tmp_path, "add res.gone() to response.js", reply, files={"response.js": RESPONSE})
    assert (tmp_path / "response.js").read_text() == RESPONSE.replace("};\n", f"}};\n\n{added}\n")


@pytest.mark.parametrize(("signature", "margin"), [("def empty(self):", "\n    "), ("def empty():", "\n")])
def test_a_method_joins_the_class_and_a_function_stays_out(tmp_path, signature, margin):
    play(tmp_path, "add empty next to count in dock.py", block(ADD, "dock.py", f"{signature}\n    return 0"))
    assert f"\n{margin}{signature}{margin}    return 0\n" in (tmp_path / "dock.py").read_text()


def test_other_lines_go_to_the_end_or_into_a_new_file(tmp_path):
    replies = block(ADD, "a.md", "- spelt"), block(CREATE, "b/c.txt", "hi")
    play(tmp_path, "Add spelt to a.md", *replies, files={"a.md": "- rye\n"})
    assert (tmp_path / "a.md").read_text() == "- rye\n- spelt\n" and (tmp_path / "b/c.txt").read_text() == "hi\n"


def test_a_block_that_was_cut_off_changes_nothing(tmp_path):
    _, events = play(tmp_path, "Fix has_room", block(EDIT, "dock.py", "SIZE = 3", "SIZE = 4")[:-4])
    assert events[-1].change_missing and (tmp_path / "dock.py").read_text() == DOCK


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("path", "source"), [("dock.py", DOCK), ("response.js", RESPONSE)], ids=["py", "js"])
def test_a_file_that_parsed_still_parses_after_any_accepted_edit(tmp_path, path, source, seed):
    draw, lines = random.Random(seed), source.split("\n")
    accepted = 0
    for _ in range(25):
        start = draw.randrange(len(lines) - 1)
        old = "\n".join(lines[start : start + draw.randint(1, 3)])
        new = "\n".join(draw.choices([*lines, "x = 1", "  x = 2"], k=draw.randint(0, 3)))
        replies = [block(EDIT, path, old, new), block(ADD, path, new), action("edit_file", path=path, old=old, new=new)]
        _, events = play(tmp_path, f"Change {path}", draw.choice(replies), files={path: source})
        accepted += len(events[-1].changed)
        assert syntax_error(path, (tmp_path / path).read_text()) is None
    assert accepted


@pytest.mark.parametrize("margins", [("", "  "), ("", "    "), ("  ", "    ")])
def test_the_old_lines_show_how_to_indent_the_new(tmp_path, margins):
    source = "function f() {\n  for (let i = 1; i < n; i++) {\n    sum += i;\n  }\n}\n"
    old = "{}for (let i = 1; i < n; i++) {{\n{}sum += i;".format(*margins)
    play(tmp_path, "Fix a.js", block(EDIT, "a.js", old, old.replace("1", "0")), files={"a.js": source})
    assert (tmp_path / "a.js").read_text() == source.replace("1", "0")
