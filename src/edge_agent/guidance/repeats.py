"""Noticing a model that goes in circles."""

import json
import re
from collections import Counter

from ..common.messages import Reply
from ..errors import ToolError
from ..events import Change, Look
from ..finding.words import NAME
from ..protocols.base import ToolCall
from ..tools.writing import Write
from .envelopes import MOST_CALLS
from .findings import removed_and_added
from .forms import ADD, CREATE
from .hook import Hook, Menu, Opening
from .state import Act, RunState

_REPEATS_TO_STOP = 3
_STEPS_IN_VAIN = 3  # from a refused change on: what a small model writes after that is nearly always a stray edit
_CUT_OFFS_TO_STOP = 2  # with no change in between: each takes as long as a reply can
_LOOP_IN_PROSE, _LOOP_IN_CALL = 300, 1200  # characters
_STUTTER = re.compile(r"(?=.{0,9}[A-Za-z]{2})(.{12,70}?)\1{3,}.{0,70}\Z", re.DOTALL)
_SERIES = re.compile(r"(?=.{0,20}[A-Za-z])(.{4,40}?)\1{24,}.{0,40}\Z", re.DOTALL)
_MAY_REPEAT = re.compile(r"write_file|^(?:Create|Add to) ", re.MULTILINE)  # a new file's content
_STUCK = "The model kept repeating itself"


class Repeats(Hook):
    """A repeat is a call that was made before and gave the same result, with no file changed since."""

    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self._forget()

    def open(self, opening: Opening) -> list[Look]:
        self._forget()  # of an earlier part of the task
        return []

    def _forget(self) -> None:
        self._results: Counter[tuple[str, str]] = Counter()
        self._count = self._cut_offs = self._in_vain = 0
        self._just_repeated: ToolCall | None = None
        self._doubted = False

    def narrow(self, menu: Menu) -> None:
        """Told that it repeats itself, a model at temperature 0 does it again. So for one step it cannot.

        After a refused edit it must first say what is wrong, or it writes the same edit again. But if it has taken
        a wrong line where a new value is wanted, it would say that there is nothing to do.
        """
        run = self.run
        refused = filter(run.is_refused, run.acts[-1:])
        menu.thought = any(not (run.is_at_a_wrong_line(act) and run.guess.kind == "set") for act in refused)
        if call := self._just_repeated:
            menu.calls.pop(call.name, None)
            menu.blocks = {} if self.run.changes_files(call) else menu.blocks

    def is_runaway(self, text: str) -> bool:
        return self.run.brain.local and (is_looping(text) or self._counts_on(text))

    def _counts_on(self, text: str) -> bool:
        """In a file: one item over and over with other numbers, which are neither copied nor asked for."""
        run, tail = self.run, text[-_LOOP_IN_CALL:]
        if not (text.startswith((CREATE, ADD)) and re.search(r"\d", tail[-80:])) or re.search(r"\d\d", run.task):
            return False
        is_a_series = _SERIES.search(re.sub(r"\d", "", tail))
        return bool(is_a_series) and any(word not in run.evidence for word in NAME.findall(tail)[-6:-1])

    def read(self, reply: Reply) -> None:
        self._cut_offs += reply.truncated
        if self._cut_offs >= _CUT_OFFS_TO_STOP:
            self.run.stuck = _STUCK

    def doubt(self, calls: list[ToolCall]) -> str | None:
        """The user's own tool may send or pay each time. It may also be polled, so the model is stopped only once."""
        run = self.run
        made = {_key(act.call) for act in run.acts[-MOST_CALLS:] if run.is_own_success(act)}
        if self._doubted or not run.constraint or not made.issuperset(map(_key, calls)):
            return None
        self._doubted = True
        return "That call was already made, and its result is above. Give your final answer, or do something else."

    def vet(self, call: ToolCall, write: Write) -> None:
        if self._was_made(call):
            raise ToolError("that change was already made, and was not made again.")

    def observe(self, act: Act) -> str | None:
        self._just_repeated = None
        if act.result.changes:
            self._results.clear()
            self._count = self._cut_offs = self._in_vain = 0
            if self.run.constraint and not self.run.job.check and _keeps_rewriting(self.run.changes):
                self.run.stuck = "The model kept rewriting its own change"
            return None
        run = self.run
        self._in_vain += (
            run.guess.wants_change and not act.result.declined and (self._in_vain > 0 or run.is_refused(act))
        )
        if self._in_vain >= _STEPS_IN_VAIN and run.constraint and not (run.failure or run.tries or run.own_tools):
            run.stuck = f"A change was refused, and {_STEPS_IN_VAIN - 1} more steps made none"
        self._results[seen := (_key(act.call), act.result.text)] += 1
        if self._results[seen] == 1 and not self._was_made(act.call):
            return None
        self._just_repeated, self._count = act.call, self._count + 1
        if self._count >= _REPEATS_TO_STOP:
            self.run.stuck = _STUCK
        return "That is the same as before. Do something else, or give your final answer."

    def _was_made(self, call: ToolCall) -> bool:
        """An append would be made twice. Once the file has changed in another way, the same call may be meant."""
        made = (a.call for a in reversed(self.run.acts) if a.result.changes)
        latest = next((other for other in made if other.args.get("path") == call.args.get("path")), None)
        return latest is not None and _key(latest) == _key(call)


def _keeps_rewriting(changes: list[Change]) -> bool:
    """Whether each of the latest changes replaced just what the one before had written."""
    removed, added = zip(*map(removed_and_added, changes[-_REPEATS_TO_STOP:]), strict=True)
    return len(added) == _REPEATS_TO_STOP and all(added) and added[:-1] == removed[1:]


def is_looping(text: str) -> bool:
    """Whether a reply has ended up writing the same thing over and over. A file may well do so for a while."""
    if _STUTTER.search(text[-_LOOP_IN_PROSE:]) and not _MAY_REPEAT.search(text):
        return True
    is_prose = "{" not in text and "```" not in text
    length, times = (_LOOP_IN_PROSE, 2) if is_prose else (_LOOP_IN_CALL, 3)
    tail, start = text[-length:], -1
    for _ in range(times - 1):
        start = text.find(tail, start + 1)
        if start == len(text) - len(tail):
            return False
    return True


def _key(call: ToolCall) -> str:
    return json.dumps([call.name, call.args], sort_keys=True, default=str)
