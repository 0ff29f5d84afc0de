import pytest
from support.scripted import Scripted, action, final, of_type, plant

from edge_agent import ReActAgent, Tools
from edge_agent.finding.syntax import outline
from edge_agent.guidance.support import unseen_values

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
    assert len(of_type(events, "nudge")) == 1
    assert events[-1].answer.endswith(second) and bool(events[-1].warnings) is warned
    assert events[-1].done is not warned and events[-1].answer.startswith("Nothing that was read") is warned


@pytest.mark.parametrize(
    "shown", ["[db]\nhost = 'pg'", "db:\n  host: pg", '{"db": {"host": "pg"}}'], ids=["toml", "yaml", "json"]
)
@pytest.mark.parametrize(
    ("cited", "doubted"), [("db.host", False), ("db.user", True), ("web.host", True), ("db.py", True)]
)
def test_a_dotted_key_is_held_by_its_section_and_key(shown, cited, doubted):
    assert unseen_values(f"It is pg ({cited}).", f"app.py:3: x\n{shown}") == ([cited] if doubted else [])


def test_the_task_is_restated_inside_the_observation(play):
    play("What is LIMIT?", READ, final("25"), guidance="full")
    message = play.brain.requests[1].messages[-1]["content"]
    assert message.startswith("Observation: 1: LIMIT") and message.endswith("Task: What is LIMIT?")


@pytest.mark.parametrize(
    ("path", "text", "old"),
    [
        ("a.js", "function f() {\n  return 1;\n}\n", "function f() {"),
        ("a.ts", "function f(): number {\n  return 1;\n}\n", "function f(): number {"),
        ("a.go", "package a\n\nfunc f() int {\n\treturn 1\n}\n", "func f() int {"),
        ("a.rs", "fn f() -> u8 {\n    1\n}\n", "fn f() -> u8 {"),
        ("a.c", "int f() {\n  return 1;\n}\n", "int f() {"),
        ("A.java", "class A {\n  int f() {\n    return 1;\n  }\n}\n", "int f() {"),
        ("a.rb", "def f\n  1\nend\n", "def f"),
        ("a.yml", "a:\n  b: 1\n", "b: 1"),
    ],
)
def test_every_language_that_we_parse_keeps_its_syntax(play, path, text, old):
    plant(play.root, {path: text})
    events = play(f"Change {path}", action("edit_file", path=path, old=old, new="[g("), final("Done."))
    assert "syntax" in of_type(events, "observation")[0].text and (play.root / path).read_text() == text


def test_a_broken_new_file_is_refused_once_and_then_named(play):
    write = action("write_file", path="n.json", content="{'on': True}")
    events = play("Create n.json", write, write, final("Done."))
    assert [seen.error for seen in of_type(events, "observation")] == [True, False]
    assert "n.json has a syntax error" in events[-1].warnings[0]


def test_a_file_too_large_to_parse_and_full_of_placeholder_like_comments_is_edited(play):
    plant(play.root, {"big.py": "A = 1\n" + "".join(f"# other options here {n}\n" for n in range(60_000))})
    events = play("Set A to 2 in big.py", action("edit_file", path="big.py", old="A = 1", new="A = 2"), final("Done."))
    assert events[-1].changed == ["big.py"]


@pytest.mark.parametrize("comment", ["# other options here\n", "  # other options here\r\n\r\n"])
def test_a_run_of_comments_that_takes_quadratic_time_is_not_outlined_and_still_guarded(play, comment):
    text = "def f():\n    return 1\n" + comment * 8000
    assert not outline("big.py", text).definitions
    assert outline("big.py", (comment * 400 + "def f():\n    return 1\n") * 2).definitions
    plant(play.root, {"big.py": text})
    broken, sound = (action("edit_file", path="big.py", old="return 1", new=new) for new in ("return (2", "return 2"))
    events = play("Make f return 2 in big.py", broken, sound, final("Done."))
    assert [seen.error for seen in of_type(events, "observation")] == [True, False]


def test_the_example_file_does_not_stand_in_for_a_secret_one(play):
    plant(play.root, {".env": "DEBUG=0\n", ".env.example": "DEBUG=0\n"})
    edit = action("edit_file", path=".env.example", old="DEBUG=0", new="DEBUG=1")
    last = play("Set DEBUG to 1 in .env", edit, final("Done."), guidance="full")[-1]
    assert not last.done and not last.changed and "--allow-secrets" in last.answer


def test_a_model_that_insists_overrules_the_guess_but_not_the_user(tmp_path):
    edit = action("edit_file", path="app.py", old="25", new="3")
    for mode, changed in (("ask", []), ("auto", ["app.py"])):
        agent = ReActAgent(Scripted(edit, edit, final("3")), Tools(plant(tmp_path, FILES)))
        assert list(agent.stream("What is the limit?", mode=mode))[-1].changed == changed


def test_the_user_can_say_that_a_change_is_wanted(tmp_path):
    agent = ReActAgent(Scripted(final("It is 25.")), Tools(plant(tmp_path, FILES)), mode="change")
    assert list(agent.stream("What is the limit?"))[-1].change_missing


@pytest.mark.parametrize("task", ["When cap gets None, return None", "cap(30) comes out as 25, but I expected 30"])
def test_a_wish_or_a_symptom_is_a_change(play, task):
    assert not play(task, final("It is done."), guidance="full")[-1].done
    edit = action("edit_file", path="app.py", old="min(x, LIMIT)", new="x")
    assert play(task, edit, final("Done."), guidance="full")[-1].done


@pytest.mark.parametrize(
    "task", ["Explain app.py. Include line numbers.", "Write a summary of app.py", "Was macht cap?"]
)
def test_an_explanation_is_no_change_and_names_its_source(play, task):
    last = play(task, final("cap returns min(x, LIMIT)."), guidance="full")[-1]
    assert last.done and last.answer == "cap returns min(x, LIMIT)." and str(last.sources[0]) == "app.py:5"


def test_the_account_of_a_change_is_the_runtimes_own(play):
    verdicts = iter(["use 4 instead", True])
    edits = [action("edit_file", path="app.py", old="25", new=new) for new in ("3", "4")]
    replies = (*edits, final("The change was declined."))
    last = play("Set LIMIT to 3", *replies, guidance="full", approve=lambda _: next(verdicts))[-1]
    assert last.done and last.answer == "Changed app.py. The change was not checked."


def test_a_value_of_the_task_that_no_change_holds_is_pointed_out(play):
    edit = action("edit_file", path="app.py", old="25", new="30")
    last = play("Set the limit to 30 and the web timeout to 77", edit, final("Done."), guidance="full")[-1]
    assert "77" in play.brain.requests[1].messages[-1]["content"]
    assert not last.done and last.answer.startswith("Not done. Changed app.py.")


def test_a_change_that_uses_a_name_which_nothing_defines_is_not_done_until_it_is_mended(play):
    use = action("edit_file", path="app.py", old="min(x, LIMIT)", new="math.floor(x)")
    assert "math in app.py" in play("Make cap round down", use, final("Done."))[-1].warnings[0]
    plant(play.root, FILES)
    mend = action("edit_file", path="app.py", old="LIMIT = 25", new="import math\nLIMIT = 25")
    assert play("Make cap round down", use, mend, final("Done."))[-1].done
