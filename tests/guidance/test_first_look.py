import pytest
from support.scripted import Scripted, final, of_type, plant

from edge_agent import ReActAgent, Tools
from edge_agent.common.token_count import estimate
from edge_agent.guidance.first_look.sources import sources_among
from edge_agent.guidance.intent import read_intent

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
    assert all(look.text in prompt for look in of_type(events, "look") if look.action != "grep")
    return prompt


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("What does KILN.INI say?", "glaze = celadon"),
        ("where is ramp_up defined", "kiln/fire.py:\n```\n"),
        ("What does ramp_up return?", "PEAK_HEAT = 1260"),
        ("what cone does celadon need", "name,cone\n...\nceladon,10"),
        ("What is the cone of the glaze in kiln.ini?", "celadon,10"),
        ("Summarise my notes é.txt", "Shelf three"),
        ("Where is cool_down defined?", 'No file mentions "cool_down"'),
        ("List the Python files", "2 files:\nkiln/fire.py\nkiln/limits.py\n\nTask"),
        ("Which files use PEAK_HEAT?", "PEAK_HEAT is in 2 files:\nkiln/fire.py\nkiln/limits.py"),
        ("Where is PEAK_HEAT used?", "kiln/fire.py:6: return PEAK_HEAT"),
        ("How many lines does glazes.csv have?", "glazes.csv has 3002 lines."),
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
    assert prompt.startswith("z/deep/base.py") and estimate(prompt) < 650


@pytest.mark.parametrize(
    ("task", "kind", "flavour"),
    [
        ("what does update_user do", "question", None),
        ("Which function do I call to set the port?", "question", None),
        ("Can you tell me where the fix is?", "question", None),
        ('Is "delete all" in the menu?', "question", None),
        ("List the bugs, but don't change anything", "question", None),
        ("can you fix the typo?", "change", "replace"),
        ("The port should be 81.", "change", "replace"),
        ("Why does it crash? Fix it.", "change", "replace"),
        ("Set x to 2 and don't change anything else", "change", "replace"),
        ("foo is a poor name, call it bar", "change", "rename"),
        ("Put a blank line at the end of a.txt", "change", "append"),
        ("I need a file a.txt that says hi", "change", "create"),
        ("We need a robots.txt that allows all", "change", "create"),
        ("Save hello as docs/hi.md", "change", "create"),
        ("Set the log to out.log", "change", "replace"),
        ("Would you mind changing the colour to red?", "change", "replace"),
        ("I want the port on 9000", "change", "replace"),
        ("The README gives the wrong port", "change", "replace"),
        ("is_even is backwards", "change", "replace"),
        ("tickets cost 20 now", "change", "replace"),
        ("Why do I get the wrong port?", "question", None),
        ("create CODEOWNERS containing * @ann", "change", "create"),
        ('Rename the shop to "Early Bird"', "change", "replace"),
        ("Should the port be 80?", "question", None),
        ("Is there a robots.txt?", "question", None),
        ("Update interval?", "unclear", None),
        ("Tell me the name and store number", "unclear", None),
        ("Find the typo and fix it", "change", "replace"),
        ("Read missing.txt", "unclear", None),
        ("How do I open and save a file?", "unclear", None),
        ("Find the port and scribble it in a.txt", "unclear", None),
        ("List the modules into b.txt", "unclear", None),
        ("Write a haiku", "unclear", None),
        ("Fix the imports if needed", "unclear", None),
        ("¿Puedes corregir el error?", "unclear", None),
    ],
)
def test_intent(task, kind, flavour):
    intent = read_intent(task, is_free=lambda path: path != "a.txt")
    assert (intent.kind, intent.flavour) == (kind, flavour)


@pytest.mark.parametrize(
    ("task", "sources"),
    [
        ("Copy the port from a.ini to b.ini", ["a.ini"]),
        ("Copy the port in a.ini into b.ini", ["a.ini"]),
        ("Make the port in b.ini match a.ini", ["a.ini"]),
        ("Set the port in b.ini to the one in a.ini", ["a.ini"]),
        ("Set b.ini's port to whatever a.ini says", ["a.ini"]),
        ("The port in b.ini is behind a.ini, update it", ["a.ini"]),
        ("b.ini gives the wrong port, the right one is in a.ini", ["a.ini"]),
        ("Set the port to 80 in a.ini and b.ini", []),
        ("Move the port from a.ini to b.ini", []),
        ("Remove the port from a.ini", []),
        ("Add the line '# from the copy' to the top of a.ini", []),
        ("Change the port from 80 to 81 in a.ini", []),
        ("Change the port from http to https in a.ini", []),
    ],
)
def test_sources(task, sources):
    assert sources_among(task, [name for name in ("a.ini", "b.ini") if name in task]) == sources


def test_a_name_between_underscores_is_found_by_its_word(tmp_path):
    checks = "def check_version(other_version):\n    lib_version = other_version.split()\n    return lib_version\n"
    prompt = shown(tmp_path, "which version is this?", {"a.py": checks, "meta.py": '__version__ = "2.4"\n'})
    assert prompt.startswith('meta.py:\n```\n__version__ = "2.4"')
