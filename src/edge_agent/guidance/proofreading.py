"""One step of the runtime's own, once a try has failed the check: small repairs of the likeliest functions."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice
from os.path import splitext

from ..common.messages import Request, new_call_id
from ..errors import ContextOverflow
from ..events import Event, Look, Tokens
from ..finding.passages import Text
from ..finding.roles import role_of
from ..finding.syntax import Definition
from ..protocols.base import ToolCall
from .line_edits import Edit
from .model_call import Cost, ask_aside, ms_since
from .redraft import is_usable
from .repairs import blind_repairs, code_lines, is_sound, repairs
from .state import RunState

_MOST_LINES, _MOST_LINES_A_FUNCTION = 60, 28  # each takes a small model about two seconds
_MOST_FUNCTIONS = 8
_MOST_BEHIND = 2.5  # the best function's score; a planted fault was seldom further down
_REPAIRS_A_FUNCTION = 6
_MOST_BLIND_REPAIRS, _BLIND_SECONDS = 24, 30

Suspect = tuple[Text, Definition, list[int]]  # with the lines to read


class Proofreading:
    def __init__(self, run: RunState) -> None:
        self._run, self._is_done = run, False
        self._tokens, self._ms = Tokens(), 0

    @property
    def is_due(self) -> bool:
        """Only on clean files, and with a step left in which to finish."""
        run = self._run
        if self._is_done or not (run.on.proofread and run.is_check_quick):
            return False
        is_able = run.constraint == "grammar" and run.brain.capabilities.prefill and is_usable(run)
        has_failed = run.tries or run.replies > len(run.acts) or any(act.result.failed for act in run.acts)
        is_clean = not (run.changes or run.was_declined)
        return bool(is_able and has_failed and is_clean and run.guess.kind == "fix" and run.steps_left > 0)

    def proposals(self, n: int) -> Iterator[Event | ToolCall]:
        """A function is read only once the repairs of the one before have all failed."""
        self._is_done = True
        suspects = list(self._suspects())
        yield from self._try_blindly(suspects)
        for text, function, lines in suspects:
            place = {"path": text.path, "function": function.name}
            yield Look(action="proofread", input=place, text=f"Proofreading {function.name} in {text.path}.")
            edits = yield from repairs(text, function, lines, lambda request: self._ask(request, n))
            for edit in edits[:_REPAIRS_A_FUNCTION]:
                yield _call_for(text, edit)

    def _try_blindly(self, suspects: list[Suspect]) -> Iterator[Event | ToolCall]:
        """A quick check takes less time than the model does for a line. But nobody wants to approve so many guesses."""
        failure, deadline = self._run.failure, time.monotonic() + _BLIND_SECONDS
        if not failure or self._run.tools._approve:
            return
        ranked = (
            ((-failure.suspicion.get((text.path, index), 0), place, rank), text, edit)
            for place, (text, function, lines) in enumerate(suspects)
            for index, edits in blind_repairs(text, function, lines).items()
            for rank, edit in enumerate(edits)
        )
        sound = ((text, edit) for _, text, edit in sorted(ranked, key=lambda item: item[0]) if is_sound(text, edit))
        for n, (text, edit) in enumerate(islice(sound, _MOST_BLIND_REPAIRS)):
            if not n:
                yield Look(action="try_slips", input={}, text="Trying small changes that undo a common slip.")
            yield _call_for(text, edit)
            if time.monotonic() > deadline:
                return

    def take_cost(self) -> Cost:
        """Of the model calls since it was last taken."""
        cost: Cost = {"latency_ms": self._ms, "tokens": self._tokens}
        self._tokens, self._ms = Tokens(), 0
        return cost

    def _ask(self, request: Request, n: int) -> Generator[Event, None, str | None]:
        started = time.monotonic()
        with suppress(ContextOverflow):
            reply, tokens = yield from ask_aside(self._run.brain, request, n)
            self._tokens, self._ms = self._tokens + tokens, self._ms + ms_since(started)
            return None if reply.truncated else reply.text
        return None

    def _suspects(self) -> Iterator[Suspect]:
        """Where we know the lines that the failing tests ran, no other line is read."""
        run, room = self._run, _MOST_LINES
        query = run.finder.query(run.task, wants_change=True, files=run.named)
        query = run.failure.steer(query, run.finder) if run.failure else query
        scores: dict[tuple[Text, Definition], float] = {}
        places: dict[tuple[Text, int], float] = {}  # the score of each line's passage
        for score, passage in run.finder.search(query):
            if role_of(passage.text.path) == "source" and (function := passage.text.function_at(passage.lines[-1])):
                scores.setdefault((passage.text, function), score)
                places |= {(passage.text, index): score for index in passage.lines}
        least = -math.inf if query.suspects else max(scores.values(), default=0) - _MOST_BEHIND
        left, traced = _MOST_FUNCTIONS, {splitext(path)[1] for path, _ in query.suspects}
        for text, function in (place for place in scores if scores[place] >= least):
            is_traced = splitext(text.path)[1] in traced  # a Python test of C code shows none of its lines
            lines = [i for i in code_lines(text, function) if not is_traced or (text.path, i) in query.suspects]
            likeliest = sorted(lines, key=lambda index: -places.get((text, index), -math.inf))
            lines = sorted(likeliest[:_MOST_LINES_A_FUNCTION])
            if 0 < len(lines) <= room:
                room, left = room - len(lines), left - 1
                yield text, function, lines
            if not (room and left):
                return


def _call_for(text: Text, edit: Edit) -> ToolCall:
    return ToolCall("edit_file", {"path": text.path, **edit.as_arguments(text.lines)}, id=new_call_id())
