"""A change at a line that was one of many as likely is more often wrong than right, and the user is told.

Without a poll the odds leave out what the model knows, and would cast doubt on most right changes.
"""

from difflib import SequenceMatcher

from ..protocols.base import ToolCall
from ..tools.writing import Write
from .findings import LIKELY_LINE, MOST_LINES_ALIGNED
from .hook import Ending, Hook
from .poll import can_poll
from .state import Act

_REACH = {"set": 1, "add": 4}  # lines around a change that count as its place, by the kind of task


class UnlikelyPlace(Hook):
    _doubted = _vetted = ""  # paths

    def vet(self, call: ToolCall, write: Write) -> None:
        """Only the first change for a task, since later ones follow from it. The odds are of the lines before it."""
        run, self._vetted = self.run, ""
        odds, reach = run.findings.odds, _REACH.get(run.guess.kind)
        if run.changes or run.job.history or not (can_poll(run) and odds and reach):
            return
        before, after = (write.before or b"").splitlines(), (write.after or b"").splitlines()
        if not (before and after and len(before) < MOST_LINES_ALIGNED) or write.moved_from or call.name == "rename":
            return
        spans = (span for kind, *span in SequenceMatcher(None, before, after).get_opcodes() if kind != "equal")
        near: set[int] = set()
        for start, stop, _, _ in spans:
            around = reach if run.guess.kind == "add" or start == stop else 0  # a neighbour is a rival of a new value
            near.update(range(start - around, stop + around))
        if sum(odds.get((write.path, index), 0) for index in near) < LIKELY_LINE:
            self._vetted = write.path

    def observe(self, act: Act) -> None:
        if act.result.changes and self._vetted:
            self._doubted = self._vetted

    def conclude(self, ending: Ending) -> None:
        is_settled = ending.change_missing or ending.unconfirmed or self.run.did_latest_change_mend
        if self._doubted in ending.changed and not is_settled:
            ending.unconfirmed = True
            ending.warnings.append(
                f"Other places fit the task about as well as that in {self._doubted}. Read the change."
            )
