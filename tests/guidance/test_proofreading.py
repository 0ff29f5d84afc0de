import sys

import pytest
from support.scripted import GRAMMAR, Scripted, action, final, of_type, plant

from edge_agent import ReActAgent, Tools, record
from edge_agent.backends.base import Capabilities, Reply
from edge_agent.errors import ContextOverflow
from edge_agent.events import Tokens
from edge_agent.guidance import Guidance
from edge_agent.guidance.slips import without_a_slip
from edge_agent.runs import find_run, undo

CHECK = f"{sys.executable} -m unittest"
TASK = "The tests fail. Fix the bug."
PROGRAM = "def mean(items):\n    total = sum(items) + 10  # all of them\n    return total / len(items)\n"
FIXED = PROGRAM.replace(" + 10", "")
TESTS = (
    "import unittest\n\nfrom stats import mean\n\n\nclass T(unittest.TestCase):\n"
    "    def test_mean(self):\n        self.assertEqual(mean([2, 3]), 2.5)\n"
)
WRONG_TRY = action("edit_file", path="stats.py", old="total /", new="total *"), final("Fixed.")
RIGHT, WRONG = "    total = sum(items)", "    return total // len(items)"


class Proofreader(Scripted):
    """Asked to continue a line, it writes the first of `lines` that starts alike, or else the file's own."""

    def __init__(self, *replies, lines, capabilities=GRAMMAR):
        super().__init__(*replies, capabilities=capabilities)
        self.lines, self.asides = lines, []

    def stream(self, request):
        if not request.prefill.startswith("```"):
            yield from super().stream(request)
            return
        self.asides.append(request)
        if isinstance(self.lines, Exception):
            raise self.lines
        above, _, start = request.prefill.rpartition("\n")
        line = next(line for line in (*self.lines, *PROGRAM.split("\n")) if line.startswith(start))
        yield Reply({"role": "assistant", "content": f"{above}\n{line}\n"}, Tokens(written=1000))


@pytest.fixture
def play(tmp_path):
    def play(lines, program=PROGRAM, approve=lambda request: True, task=TASK, capabilities=GRAMMAR, **options):
        plant(tmp_path, {"stats.py": program, "test_stats.py": TESTS})
        play.brain = Proofreader(*WRONG_TRY, lines=lines, capabilities=capabilities)
        agent = ReActAgent(play.brain, Tools(tmp_path, approve=approve), check=CHECK, **options)
        return list(record(agent, task))

    play.program = lambda: (tmp_path / "stats.py").read_bytes().decode()
    return play


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_repair_that_passes_stays_with_its_comment_and_can_be_undone(play, ending):
    events = play([WRONG, RIGHT], PROGRAM.replace("\n", ending))
    assert events[-1].done and play.program() == FIXED.replace("\n", ending)
    assert [check.verdict for check in of_type(events, "check")] == ["failed", "failed", "failed", "passed"]
    assert [step.n for step in of_type(events, "step")] == [1, 3, 3]
    told = "\n".join(message["content"] for message in play.brain.requests[-1].messages)
    assert told.endswith("The check passes.") and "total //" not in told
    assert undo(find_run(events[0].run_id)) == ["stats.py"] and play.program() == PROGRAM.replace("\n", ending)


def test_the_model_does_not_see_the_rest_of_the_line_that_it_writes(play):
    play([RIGHT])
    first = play.brain.asides[0]
    assert first.prefill.endswith("\n    total") and "+ 10" not in str(first.messages)
    assert first.stop == ("\n",)


@pytest.mark.parametrize(
    "lines",
    [
        [WRONG],
        ["    total = summ(items) + 10", "    return total / len(items"],
        ["    return total / items.self.n"],
        [],
    ],
)
def test_without_a_passing_repair_the_files_stay_and_the_tokens_count(play, lines):
    events = play(lines)
    assert not events[-1].done and play.program() == PROGRAM
    assert len(of_type(events, "step")) == 1 + (lines == [WRONG])
    assert events[-1].total_tokens.written // 1000 == len(play.brain.asides) > 0
    assert [look.action for look in of_type(events, "look")].count("proofread") == 1


def test_a_function_that_overflows_the_window_is_passed_over(play):
    assert play(ContextOverflow("too long"))[-1].check == "failed"


def test_a_declined_repair_is_the_last(play):
    asked = []
    events = play([WRONG, RIGHT], approve=lambda *request: asked.append(request) or len(asked) == 1)
    assert len(asked) == 2 and not events[-1].done and play.program() == PROGRAM


@pytest.mark.parametrize(
    "options",
    [
        {"guidance": Guidance(proofread=False)},
        {"capabilities": Capabilities(4096, "grammar")},
        {"max_steps": 3},
        {"task": "Add a function median to stats.py"},
    ],
)
def test_there_is_none_when_off_without_prefill_or_steps_or_a_bug_to_fix(play, options):
    play([RIGHT], **options)
    assert not play.brain.asides


def test_the_likeliest_lines_of_a_long_function_are_read(play):
    padding = "".join(f"    items = list(items)  # pass {n}\n" for n in range(40))
    program = PROGRAM.replace("    return", f"{padding}    return")
    events = play([RIGHT, "    items = list(items)"], program)
    assert events[-1].done and play.program() == program.replace(" + 10", "")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_where_nobody_is_asked_a_common_slip_is_mended_without_the_model(play, ending):
    program = PROGRAM.replace("+ 10", "+ 1").replace("\n", ending)
    events = play([], program, approve=None)
    assert events[-1].done and play.program() == FIXED.replace("\n", ending) and not play.brain.asides
    assert undo(find_run(events[0].run_id)) == ["stats.py"] and play.program() == program


def test_nobody_is_asked_to_approve_a_blind_repair(play):
    assert not play([], PROGRAM.replace("+ 10", "+ 1"))[-1].done


def test_blind_repairs_are_limited_and_the_model_reads_on_from_clean_files(play, monkeypatch):
    monkeypatch.setattr("edge_agent.guidance.proofreading._MOST_BLIND_REPAIRS", 2)
    events = play([RIGHT], approve=None)
    assert events[-1].done and play.program() == FIXED and len(of_type(events, "step")) == 1 + 2 + 1


def test_blind_repairs_stop_when_their_time_is_spent(play, monkeypatch):
    monkeypatch.setattr("edge_agent.guidance.proofreading._BLIND_SECONDS", 0)
    assert len(of_type(play([RIGHT], approve=None), "step")) == 1 + 1 + 1


def test_a_parameter_that_is_never_used_is_passed_on(play):
    program = "def mean(items, digits=1):\n    total = sum(items)\n    return round(total / len(items))\n"
    assert play([], program, approve=None)[-1].done and "len(items), digits)" in play.program()


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("if heat > limit:", "if heat >= limit:"),
        ("if (a && !b) {", "if (a && b) {"),
        ("if pot is None:", "if pot is not None:"),
        ("end = len(pots) - 1", "end = len(pots)"),
        ("return pots[1]", "return pots[0]"),
        ("stack(lid, 'a, b')", "stack('a, b', lid)"),
        ("left = used - size(kiln)", "left = size(kiln) - used"),
        ("pots.sort(key=size, reverse=True)", "pots.sort(key=size)"),
        ("name.lstrip()", "name.rstrip()"),
    ],
)
def test_common_slips(line, right):
    assert right in without_a_slip(line, [])


def test_a_string_holds_no_slip():
    assert without_a_slip('say("1 + 1 is not 3, or less")', []) == []
