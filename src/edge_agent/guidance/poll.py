"""Where the search is unsure of the line, the model picks one from a lettered list, which takes a single token.

Its pick alone is hardly better than the search's. The two err in different ways, so their odds are multiplied.
"""

import math
import time
from collections.abc import Generator
from contextlib import suppress
from itertools import islice

from ..common.keys import redact
from ..common.messages import Message, Request
from ..errors import ContextOverflow
from ..events import Event
from ..finding.line_odds import Odds, as_odds
from ..finding.line_signs import Line
from .findings import FEW_PASSAGES
from .guess import FAINT
from .model_call import ask_aside, ms_since
from .state import RunState

LETTERS = "ABCDEFGH"
_SURE = 0.7  # odds of the best line
_SAY_OF_THE_MODEL = 0.7  # as a power of its odds
_UNNAMED = math.exp(-15)  # the odds of a letter that it did not think of
_MOST_TOKENS = 20
_TASK_CHARS, _LINE_CHARS, _HEADING_CHARS = 400, 110, 40
_EXAMPLE = """\
In oven.cfg, under [bread]:
A) heat = 220
In README.md:
B) We bake cakes on Fridays.
In oven.cfg, under [cake]:
C) heat = 180
D) minutes = 50"""
# By the kind of task: the model's part, a task whose answer is C, and the question.
_WORDING = {
    "set": (
        "You pick the one line of a project that must be edited to do a task.",
        "cakes need 175 degrees now",
        'Which line must be edited for the task "{}"?',
    ),
    "add": (
        "You pick the line of a project beside which something new belongs.",
        "add a fan setting below the heat for cakes",
        'Beside which line does the addition go for the task "{}"?',
    ),
}


def can_poll(run: RunState) -> bool:
    return run.on.poll and run.brain.capabilities.token_odds and run.findings.rivals > FEW_PASSAGES


def polled(run: RunState, odds: Odds) -> Generator[Event, None, Odds | None]:
    """The odds with the model's opinion counted in. None if it was not asked, or named no letter."""
    wording = _WORDING["add" if run.guess.kind == "add" else "set"]
    is_a_bug = run.guess.kind == "fix" and not run.guess.may_be("set", share=FAINT)
    if is_a_bug or not (can_poll(run) and odds and max(odds.values()) < _SURE):
        return None
    likeliest = list(islice(odds, len(LETTERS)))
    paths = [line.passage.text.path for line in likeliest]
    lines = sorted(likeliest, key=lambda line: (paths.index(line.passage.text.path), line.at))
    messages = _messages(f"{run.background} {run.aim}".strip()[:_TASK_CHARS], lines, *wording)
    if not (said := (yield from votes_of(run, messages, len(lines)))):
        return None
    votes = dict(zip(lines, said, strict=True))
    usual = sum(odds[line] * vote for line, vote in votes.items()) / sum(odds[line] for line in votes)
    return as_odds({line: math.log(share * votes.get(line, usual)) for line, share in odds.items()})


def votes_of(run: RunState, messages: list[Message], count: int) -> Generator[Event, None, list[float]]:
    """For each of the first letters, the factor for its odds. Empty if the model named no letter."""
    request = Request(messages, max_tokens=1, fixed_messages=len(messages) - 1, token_odds=_MOST_TOKENS)
    started, said = time.monotonic(), dict[str, float]()
    with suppress(ContextOverflow):
        reply, tokens = yield from ask_aside(run.brain, request, len(run.acts) + 1)
        run.tokens_aside, run.ms_aside = run.tokens_aside + tokens, run.ms_aside + ms_since(started)
        said = reply.token_odds
    if said.keys().isdisjoint(LETTERS):
        return []
    return [max(said.get(letter, 0), _UNNAMED) ** _SAY_OF_THE_MODEL for letter in LETTERS[:count]]


def _messages(task: str, lines: list[Line], part: str, example: str, question: str) -> list[Message]:
    rows, last = [], ""
    for letter, line in zip(LETTERS, lines, strict=False):
        text = line.passage.text
        above = "".join(f", under {text.lines[at].strip()[:_HEADING_CHARS]}" for at in text.headings(line.at)[-1:])
        place = f"In {text.path}{above}:"
        rows += [place] * (place != last) + [f"{letter}) {redact(line.content).strip()[:_LINE_CHARS]}"]
        last = place

    def asking(about: str, listed: str) -> Message:
        return {"role": "user", "content": redact(f"Task: {about}\n\n{listed}\n\n{question.format(about)}")}

    opening: list[Message] = [{"role": "system", "content": part}, asking(example, _EXAMPLE)]
    return [*opening, {"role": "assistant", "content": "C"}, asking(task, "\n".join(rows))]
