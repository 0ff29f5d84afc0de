import sys

import pytest
from support import guided
from support.scripted import Scripted, action, final, of_type, plant

from edge_agent import ReActAgent, Tools, UsageError
from edge_agent.common.token_count import estimate, estimate_messages
from edge_agent.finding.excerpts import choose
from edge_agent.finding.passages import Passage, Text
from edge_agent.finding.ranking import Query, rank

FILES = {
    "README.md": "# Kiln\n\nFires pots.\n",
    "kiln/limits.py": "PEAK_HEAT = 1260\nUNUSED = 3\n" + "# filler line of some length\n" * 30,
    "kiln/fire.py": "from kiln.limits import PEAK_HEAT\n\n\ndef ramp_up(pot):\n    pot.dry()\n    return PEAK_HEAT\n",
    "kiln.ini": "[run]\r\nglaze = celadon\r\n",
    "glazes.csv": "name,cone\n" + "".join(f"g{n},{n % 9}\n" for n in range(3000)) + "celadon,10\n",
    "my notes é.txt": "Shelf three is cracked.\n",
    ".env": "GLAZE_PASSWORD=hunter2hunter2\n",
}


def shown(root, task, files=FILES, **options):
    brain = Scripted(final("x"))
    events = list(ReActAgent(brain, Tools(plant(root, files))).stream(task, **options))
    prompt = brain.requests[0].messages[-1]["content"]
    assert all(look.text in prompt for look in of_type(events, "look") if look.action != "guess")
    return prompt


def best_of(prompt):
    """The passage that stands next to the task."""
    return prompt.rpartition("\n```\n\nTask:")[0].rpartition("\n```\n")[0].rpartition("\n")[2]


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("What does KILN.INI say?", "glaze = celadon"),
        ("where is ramp_up defined", "kiln/fire.py:\n```\n"),
        ("What does ramp_up return?", "PEAK_HEAT = 1260"),
        ("what cone does celadon need", "name,cone\n...\nceladon,10"),
        ("Summarise my notes é.txt", "Shelf three"),
        ("give me a quick tour of this repo", "kiln/fire.py: ramp_up"),
        ("What is the exact text of the last line of glazes.csv?", "celadon,10"),
        ("What is this about?", "Fires pots."),
    ],
)
def test_it_shows_what_the_task_needs(tmp_path, task, wanted):
    assert wanted in shown(tmp_path, task)


def test_a_body_is_shown_before_stubs_and_long_docstrings(tmp_path):
    docstring = '    """Gets it.\n\n' + "    More words about the context.\n" * 60 + '    """\n'
    source = f"@overload\ndef get_it(a: int) -> int: ...\n\n\ndef get_it(a):\n{docstring}    raise KeyError(a)\n"
    assert "raise KeyError(a)" in shown(tmp_path, "What does get_it raise?", {"a.py": source})


def test_a_property_is_followed_to_its_key(tmp_path):
    settings = "module.exports = {\n" + "".join(f"  k{n}: {n},\n" for n in range(90)) + "  slotCount: 64,\n};\n"
    files = {"queue.js": "function makeQueue() {\n  return new Array(config.slotCount);\n}\n", "config.js": settings}
    assert "slotCount: 64" in shown(tmp_path, "How long is the array from makeQueue?", files)


def test_it_never_shows_a_secret(tmp_path):
    assert "hunter2" not in shown(tmp_path, "What is GLAZE_PASSWORD in .env?")


def test_a_follow_up_looks_where_the_last_task_did(tmp_path):
    assert "glaze = celadon" in shown(tmp_path, "now set it to tenmoku", history=[("Which glaze is in kiln.ini?", "x")])


def test_given_context_takes_its_place(tmp_path):
    assert shown(tmp_path, "What is in kiln.ini?", context="Facts.") == "Facts.\n\nTask: What is in kiln.ini?"


def test_it_finds_a_definition_among_many_uses_within_its_budget(tmp_path):
    files = {f"m{n // 50}/f{n}.py": "from x import Widget\n" + "w = make(Widget)\n" * 40 for n in range(600)}
    prompt = shown(tmp_path, "Explain Widget", files | {"z/deep/base.py": "class Widget:\n" + "    x = 1\n" * 900})
    assert best_of(prompt) == "z/deep/base.py:" and estimate(prompt) < 650


def test_a_name_between_underscores_is_found_by_its_word(tmp_path):
    checks = "def check_version(other_version):\n    lib_version = other_version.split()\n    return lib_version\n"
    prompt = shown(tmp_path, "which version is this?", {"a.py": checks, "meta.py": '__version__ = "2.4"\n'})
    assert best_of(prompt) == "meta.py:" and '__version__ = "2.4"' in prompt


@pytest.mark.parametrize("task", ["Where is cool_down defined?", "Wie heiß wird der Ofen?"])
def test_it_never_says_that_something_is_absent(tmp_path, task):
    assert "No file" not in shown(tmp_path, task)


@pytest.mark.parametrize(
    "pasted",
    [
        'Traceback (most recent call last):\n  File "/home/ann/p/src/big.py", line 452, in f150\nKeyError: 1',
        "TypeError: bad\n    at f150 (C:\\work\\p\\src\\big.py:452:9)",
    ],
)
def test_a_traceback_shows_the_line_that_raised(tmp_path, pasted):
    files = {"src/big.py": "".join(f"def g{n}(d):\n    return d[{n}]\n\n" for n in range(300))}
    assert "return d[150]" in shown(tmp_path, pasted, files)


def test_a_version_is_shown_where_it_is_set_before_the_changelog(tmp_path):
    history = "".join(f"## 4.{n}.0\n\n* Release: bump the version of qs\n\n" for n in range(40))
    files = {"History.md": history, "package.json": '{\n  "name": "x",\n  "version": "4.19.2"\n}\n'}
    assert best_of(shown(tmp_path, "we're releasing 4.19.3, bump the version", files)) == "package.json:"


def test_a_named_file_that_git_ignores_is_shown_and_not_its_twin(tmp_path):
    files = {".gitignore": "*.local.yml\n", "settings.yml": "debug: false\n", "settings.local.yml": "debug: no\n"}
    prompt = shown(tmp_path, "Set debug to true in settings.local.yml", files)
    assert "debug: no" in prompt and "debug: false" not in prompt


def test_the_user_can_name_a_file(tmp_path):
    plant(tmp_path, FILES)
    brain = Scripted(final("x"))
    ReActAgent(brain, Tools(tmp_path)).run("What does ramp_up do?", files=["kiln.ini"])
    assert best_of(brain.requests[0].messages[-1]["content"]) == "kiln.ini:"
    with pytest.raises(UsageError, match="Did you mean"):
        ReActAgent(brain, Tools(tmp_path)).run("What?", files=["kiln.in"])


def test_a_key_is_masked_before_a_long_line_is_cut(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-test-0123456789abcdef")
    assert "sk-test" not in shown(tmp_path, "What is in a.txt?", {"a.txt": "x" * 590 + key})


def test_the_model_can_search_the_same_way(tmp_path):
    brain = Scripted(action("find", text="cracked shelves"), final("Shelf three is cracked."))
    events = list(ReActAgent(brain, Tools(plant(tmp_path, FILES), kit="full")).stream("Was ist kaputt?"))
    assert "Shelf three" in of_type(events, "observation")[0].text
    assert str(events[-1].sources[0]) == "my notes é.txt:1"


def test_a_question_over_rows_is_shown_the_columns_and_ends_with_its_query(tmp_path):
    sql = "SELECT count(*) FROM data WHERE cone = 3"
    brain = Scripted(action("query", path="glazes.csv", sql=sql), final("333"))
    agent = ReActAgent(brain, Tools(plant(tmp_path, FILES), kit="full"))
    *_, last = agent.stream("How many rows of glazes.csv have cone 3?")
    assert "Table data (3001 rows)" in brain.requests[0].messages[-1]["content"]
    assert last.done and last.sources[0].query == sql


def test_material_is_shown_whole_if_it_fits_and_else_searched(tmp_path):
    assert "+b = 2" in shown(tmp_path, "write a commit message", material="-b = 1\n+b = 2\n")
    lines = [f"request {n} served" for n in range(20_000)]
    lines[12_345] = "disk quota exceeded for ann"
    brain = Scripted(final("ann"))
    *_, last = ReActAgent(brain, Tools(tmp_path), window=4096).stream("Whose quota ran out?", material="\n".join(lines))
    assert lines[12_345] in brain.requests[0].messages[-1]["content"]
    assert "only parts" in last.warnings[0] and str(last.sources[0]) == "standard input:12346"


def test_a_follow_up_is_shown_the_lines_that_the_turn_before_changed(tmp_path):
    source = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(200)) + "# Two tries.\nTRIES = 2\n"
    edit = action("edit_file", path="a.py", old="TRIES = 2", new="TRIES = 4")
    earlier = list(ReActAgent(Scripted(edit, final("x")), Tools(plant(tmp_path, {"a.py": source}))).stream("Try more"))
    prompt = shown(tmp_path, "update its comment too", {}, history=[("Try more", "Done.")], earlier=earlier)
    assert "# Two tries.\nTRIES = 4" in prompt


def test_a_changed_file_is_found_by_its_new_words_and_nothing_is_cached_in_the_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    root, files = tmp_path / "work", {f"f{n}.py": f"A{n} = {n}\n" for n in range(100)}
    assert "zebra" not in shown(root, "Where are the zebras?", files).rpartition("Task")[0]
    assert "zebra_count" in shown(root, "Where are the zebras?", {"f77.py": "zebra_count = 1\n"})
    assert len(list(root.rglob("*"))) == 100 and not list((tmp_path / "cache").rglob("*.onnx"))
    assert b"zebra" not in next((tmp_path / "cache").rglob("words-*")).read_bytes()


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.txt", "Zoë has the key".encode("utf-16")),
        ("a.txt", "Zoë has it".encode("cp1252")),
        ("x.log", "Zoë".encode()),
    ],
)
def test_a_name_that_the_finder_cannot_see_is_found_or_its_file_is_named(tmp_path, path, content):
    (tmp_path / path).write_bytes(content)
    assert path in shown(tmp_path, "What do we know about Zoë here?", {".gitignore": "*.log\n", "b.md": "Hello\n"})


def test_a_name_is_found_with_its_accents_decomposed(tmp_path):
    assert "has the key" in shown(tmp_path, "Who is Zoë?", FILES | {"a.txt": "Zoe\u0308 has the key\n"})


def test_the_projects_files_come_before_its_packages(tmp_path):
    files = {f"node_modules/p{n}/index.js": "const retryLimit = 1;\n" for n in range(200)}
    assert shown(tmp_path, "What is the retry limit?", files | {"z/y/x/a.js": "const retryLimit = 7;\n"}).startswith(
        "z/"
    )


@pytest.mark.parametrize("guidance", ["light", "off"])
def test_what_the_user_hands_over_is_shown_whatever_the_guidance(tmp_path, guidance):
    brain = Scripted(final("x"))
    agent = ReActAgent(brain, Tools(plant(tmp_path, FILES)), guidance=guidance, window=4096)
    agent.run("Anything wrong?", files=["kiln.ini"])
    agent.run("Whose quota ran out?", material="request served\n" * 9000 + "quota exceeded for ann\n")
    first, second = (request.messages[-1]["content"] for request in brain.requests)
    assert "celadon" in first and "exceeded for ann" in second


def test_without_the_encoders_runtime_words_rank_and_the_trace_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    brain = Scripted(final("x"), final("x"))
    brain.kind = "llama"
    files = {f"f{n}.py": f"zebra_count = {n}\n" * 40 for n in range(30)}
    agent = ReActAgent(brain, Tools(plant(tmp_path, files)), guidance="full", window=4096)
    looks = [event.text for event in agent.stream("Where are the zebras counted?") if event.type == "look"]
    assert any("by their words alone" in text for text in looks) and "zebra_count" in str(brain.requests[0].messages)


def test_a_changelog_without_a_suffix_shows_the_release_above_an_entry(tmp_path):
    entries = "".join(f"* Glaze number {n} is now mixed with more care than before.\n" for n in range(80))
    log = f"Release 2.1\n-----------\n\n{entries}* Added the pyrometer.\n\nRelease 2.0\n-----------\n\n{entries}"
    _, requests = guided.play(tmp_path, {"CHANGELOG": log}, "Which release added the pyrometer?", final("2.1"))
    assert "Release 2.1" in requests[0].messages[-1]["content"]


def test_of_a_long_table_the_row_that_stands_out_is_shown():
    rows = ["| Who | Phone |", "| Kilnworks | 0155 200 11 |", *(f"| F{n} | 0155 200 {n} |" for n in range(20, 35))]
    ranked = rank(query := Query("Kilnworks is on 0155 200 99"), [Passage(Text("a.md", rows), range(17))], None)
    assert "Kilnworks" in choose(ranked, query, 120)[0].content


@pytest.mark.parametrize("budget", range(120, 200, 20))
def test_a_long_paragraph_is_not_cut_where_a_sentence_is_wrapped(budget):
    rule = "Shelf {} may be loaded by any member who has been shown how it is done\nunless the kiln is still warm."
    lines = "\n".join(rule.format("raku" if n == 4 else n) for n in range(9)).split("\n")
    query = Query("who may load raku", rarity={"raku": 1})
    shown = choose([(9, Passage(Text("a.md", lines), range(18)))], query, budget)[0].content
    assert "raku" in shown and shown.endswith("still warm.") and shown.count("Shelf") < 9


@pytest.mark.parametrize("wants_change", [True, False])
def test_a_change_is_shown_the_line_with_its_number(wants_change):
    notes, code = Text("a.md", ["Lines wrap."]), Text("b.py", ["x = 1", "width = given or 80"])
    query = Query("wrap at 100, not 80", wants_change, rarity={"wrap": 1, "80": 1})
    shown = choose([(9, Passage(notes, range(1))), (0, Passage(code, range(2)))], query, 600)
    assert [excerpt.content for excerpt in shown[1:]] == ["width = given or 80"] * wants_change


@pytest.mark.parametrize(("title", "is_shown"), [("# Glazes", True), ("# Old glazes", False)])
def test_a_section_whose_title_the_task_has_is_shown_though_it_ranks_low(title, is_shown):
    text = Text("a.md", ["# Pots", "Wash them.", title, "-"])
    ranked = [(9, Passage(text, range(2))), (0, Passage(text, range(2, 4)))]
    text.lines += ["More words on pots."] * 100
    assert (title in choose(ranked, Query("wash glazes", rarity={"wash": 1, "glaze": 1}), 600)[0].content) == is_shown


@pytest.mark.parametrize(("typed", "piped"), [(2000, 0), (2400, 0), (500, 1900)])
@pytest.mark.parametrize("asked", ["What do the pages say?", "Change the pages to say hello."])
def test_what_is_shown_fits_beside_a_long_task(tmp_path, asked, typed, piped):
    tools = Tools(plant(tmp_path, {f"p{n}.txt": f"page {n} says something\n" * 100 for n in range(6)}), kit="full")
    brain = Scripted(*[final("I could not tell.")] * 5)
    list(ReActAgent(brain, tools, window=4096).stream("word " * typed + asked, material="more " * piped))
    messages = brain.requests[0].messages
    assert ("more more" if piped else "says something") in messages[-1]["content"]
    assert estimate_messages(messages) <= 0.8 * 4096
