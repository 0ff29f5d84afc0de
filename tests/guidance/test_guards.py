import pytest
from support.scripted import Scripted, action, final, of_type, plant

from edge_agent import ReActAgent, Tools
from edge_agent.guidance.answer_check import unseen_values

FILES = {
    "app.py": "LIMIT = 25\n\n\ndef cap(x):\n    return min(x, LIMIT)\n",
    "a.json": '{"a": 1}\n',
    "a.toml": "[web]\ntimeout = 5\n\n[db]\ntimeout = 5\n",
    "bad.py": "x = (\ny = 1\n",
}
READ = action("read_file", path="app.py")


@pytest.fixture
def play(tmp_path):
    def play(task, *replies, guidance="light", **tool_options):
        play.brain = Scripted(*replies)
        return list(ReActAgent(play.brain, Tools(tmp_path, **tool_options), guidance=guidance).stream(task))

    play.root = plant(tmp_path, FILES)
    play.unchanged = lambda: all((tmp_path / path).read_text() == text for path, text in FILES.items())
    return play


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([action("write_file", path="app.py", content="LIMIT = 30\n")], "not read"),
        (
            [action("read_file", path="app.py", end=1), action("write_file", path="app.py", content="A = 1\n")],
            "not read",
        ),
        (
            [READ, action("write_file", path="app.py", content="LIMIT = 30\n# ... rest of the file unchanged\n")],
            "real content",
        ),
        ([READ, action("write_file", path="app.py", content="LIMIT = 30\n# ... existing code ...\n")], "real content"),
        ([action("edit_file", path="app.py", old="(x):", new="(x:")], "syntax"),
        ([action("edit_file", path="a.json", old="1}", new="1,}")], "syntax"),
        ([action("edit_file", path="a.toml", old="[db]", new="[db")], "syntax"),
    ],
)
def test_a_wrecking_write_is_refused_and_the_run_says_so(play, steps, cause):
    events = play("Change the limit", *steps, final("Done!"))
    assert cause in of_type(events, "observation")[-1].text and play.unchanged()
    assert events[-1].change_missing and events[-1].changed == []


@pytest.mark.parametrize(
    ("task", "steps"),
    [
        ("Rewrite app.py", [READ, action("write_file", path="app.py", content="LIMIT = 30\n")]),
        ("Add a line", [action("write_file", path="app.py", content="MORE = 1", append=True)]),
        ("Set y", [action("edit_file", path="bad.py", old="y = 1", new="y = 2")]),
        ("Make a.json invalid", [action("edit_file", path="a.json", old="1}", new="1,}")]),
        ("Add a comment", [action("edit_file", path="app.py", old="LIMIT = 25", new="# rest of the code\nLIMIT = 25")]),
    ],
)
def test_legitimate_writes_pass(play, task, steps):
    last = play(task, *steps, final("Done."))[-1]
    assert len(last.changed) == 1 and not last.change_missing


def test_an_overwrite_does_not_lose_what_another_run_wrote_meanwhile(play):
    def after_anothers_edit(_request):
        (play.root / "app.py").write_text("OTHER = 1\n")
        return action("write_file", path="app.py", content="LIMIT = 30\n")

    events = play("Rewrite app.py", READ, after_anothers_edit, final("Done."))
    assert "changed since" in of_type(events, "observation")[-1].text
    assert (play.root / "app.py").read_text() == "OTHER = 1\n"


def test_a_repeated_append_is_made_once_and_the_run_stops_early(play):
    events = play("Add a line to app.py", action("write_file", path="app.py", content="MORE = 1", append=True))
    assert (play.root / "app.py").read_text().count("MORE") == 1
    assert events[-1].exhausted and events[-1].n == 4 and "repeating" in events[-1].warnings[0]


def test_reading_again_after_an_edit_is_no_repeat(play):
    edits = [action("edit_file", path="app.py", old=str(n), new=str(n + 1)) for n in (25, 26, 27)]
    events = play("Raise the limit", READ, edits[0], READ, edits[1], READ, edits[2], READ, final("Done."))
    assert not events[-1].exhausted


def test_a_reply_that_loops_is_stopped(play):
    last = play("What is cap?", final("It caps. " * 5000))[-1]
    assert len(last.answer) < 1000 and "cut off" in last.warnings[0]


def test_a_question_changes_no_file_even_without_a_grammar(play):
    play("What is the limit?", action("edit_file", path="app.py", old="25", new="3"), final("25"), guidance="full")
    assert play.unchanged()


def test_a_claim_without_a_change_is_challenged_and_then_corrected(play):
    events = play("Set LIMIT to 30", final("I set it."), guidance="full")
    assert [nudge.reason for nudge in of_type(events, "nudge")] == ["challenged"]
    assert events[-1].change_missing and events[-1].answer.startswith("No file was changed.")


def test_a_declined_change_is_not_pressed_for(play):
    edit = action("edit_file", path="app.py", old="25", new="30")
    events = play("Set LIMIT to 30", edit, final("Declined."), guidance="full", approve=lambda _: "not today")
    assert not of_type(events, "nudge") and events[-1].change_missing


def test_half_a_change_is_reported(play):
    steps = action("edit_file", path="app.py", old="25", new="30"), action("edit_file", path="a.json", old="9", new="3")
    last = play("Set the limit to 30 in app.py and a.json", *steps, final("Done."), guidance="full")[-1]
    assert last.change_missing and last.changed == ["app.py"] and "a.json" in last.warnings[0]


@pytest.mark.parametrize(("second", "warned"), [("It is 25.", False), ("It is 250.", True)])
def test_a_value_that_nothing_holds_is_challenged_once(play, second, warned):
    events = play("What is LIMIT?", final("It is 250."), final(second), guidance="full")
    assert "250" in of_type(events, "nudge")[0].text
    assert events[-1].answer == second and bool(events[-1].warnings) is warned


@pytest.mark.parametrize(
    "shown", ["[db]\nhost = 'pg'", "db:\n  host: pg", '{"db": {"host": "pg"}}'], ids=["toml", "yaml", "json"]
)
@pytest.mark.parametrize(
    ("cited", "doubted"), [("db.host", False), ("db.user", True), ("web.host", True), ("db.py", True)]
)
def test_a_dotted_key_is_held_by_its_section_and_key(shown, cited, doubted):
    assert unseen_values(f"It is pg ({cited}).", f"app.py:3: x\n{shown}") == ([cited] if doubted else [])


def test_an_answer_that_stops_at_a_constant_gets_its_value(play):
    assert "25" in play("What does cap cap at?", final("At LIMIT."), guidance="full")[-1].answer


def test_an_ambiguous_edit_lands_only_where_the_task_clearly_points(play):
    edit = action("edit_file", path="a.toml", old="timeout = 5", new="timeout = 9")
    play("Set the timeout in a.toml to 9", edit, final("Done."), guidance="full")
    assert play.unchanged()
    play("Set the db timeout in a.toml to 9, not the web one", edit, final("Done."), guidance="full")
    assert (play.root / "a.toml").read_text() == "[web]\ntimeout = 5\n\n[db]\ntimeout = 9\n"


def test_the_task_is_restated_inside_the_observation(play):
    play("What is LIMIT?", READ, final("25"), guidance="full")
    message = play.brain.requests[1].messages[-1]["content"]
    assert message.startswith("Observation: 1: LIMIT") and message.endswith("Task: What is LIMIT?")


def test_slips_of_json_syntax_are_mended(play):
    plant(play.root, {"c.json": '{"a": "x", "b": 2}'})
    play("Set a to y in c.json", action("edit_file", path="c.json", old='"x",', new='"y"'), final("."), guidance="full")
    play("Create n.json", action("write_file", path="n.json", content="{'on': True}"), final("."), guidance="full")
    assert (play.root / "c.json").read_text() == '{"a": "y", "b": 2}'
    assert (play.root / "n.json").read_text() == '{"on": true}\n'


def test_an_addition_at_the_top_keeps_the_first_line(play):
    edit = action("edit_file", path="app.py", old="LIMIT = 25", new="# Hi")
    play("Add a comment at the top of app.py", edit, final("."), guidance="full")
    assert (play.root / "app.py").read_text() == "# Hi\n" + FILES["app.py"]


@pytest.mark.parametrize(
    ("answer", "missing"), [("I have updated the limit.", True), ("The limit is 25.", False), ("Done.", False)]
)
def test_a_claim_counts_even_where_the_task_is_unclear(play, answer, missing):
    assert play("thirty is a better limit", final(answer))[-1].change_missing is missing


@pytest.mark.parametrize(("written", "saved"), [(" - milk\n", "- milk\n"), ("  indented\n", "  indented\n")])
def test_a_new_file_loses_one_stray_space_but_no_indent(play, written, saved):
    play("Create n.md", action("write_file", path="n.md", content=written), final("."), guidance="full")
    assert (play.root / "n.md").read_text() == saved


def test_an_answer_that_stops_at_a_property_gets_its_value(play):
    plant(play.root, {"conf.js": "module.exports = {\n  slotCount: 64,\n};\n"})
    last = play("How many slots does conf.js give?", final("It is conf.slotCount."), guidance="full")[-1]
    assert last.answer == "It is conf.slotCount. (slotCount is 64 in conf.js.)"


@pytest.mark.parametrize(
    ("new", "line"),
    [
        ("WAIT: 10", "WAIT: int = 10"),
        ("WAIT = 10", "WAIT: int = 10"),
        ("WAIT: float = 0.5", "WAIT: float = 0.5"),
        ("WAIT: float", "WAIT: float"),
        ("WAIT = 30", "WAIT = 30"),
    ],
)
def test_a_new_value_keeps_its_type(play, new, line):
    plant(play.root, {"typed.py": "WAIT: int = 30\n"})
    edit = action("edit_file", path="typed.py", old="WAIT: int = 30", new=new)
    play("Change WAIT in typed.py", edit, final("Done."), guidance="full")
    assert (play.root / "typed.py").read_text() == f"{line}\n"
