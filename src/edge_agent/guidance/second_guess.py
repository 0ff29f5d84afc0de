"""Left free by an unsure guess, a small model writes the code into its answer, and into no file."""

from dataclasses import replace

from ..protocols.text import FINAL
from .check_changes import is_change_missing
from .hook import Hook

_FENCE = "```"


class SecondGuess(Hook):
    """Such an answer settles that the task is a change, and the model starts afresh."""

    _is_due = False

    def is_runaway(self, text: str) -> bool:
        return text.startswith(FINAL) and self._settles(text, replies=0)

    def object_to(self, answer: str) -> str | None:
        self._is_due = self._settles(answer, replies=1)
        return "Put that code in its file." if self._is_due else None

    def turns(self) -> bool:
        was_due, self._is_due = self._is_due, False
        if was_due:
            self.run.take_up(self.run.task, replace(self.run.guess, mode="change"))
        return was_due

    def _settles(self, text: str, *, replies: int) -> bool:
        run = self.run
        is_open = run.on.focus and run.constraint and run.can_write and not (run.guess.is_sure or run.answer_type)
        is_first = run.replies <= replies and not run.acts and run.steps_left > 0
        return bool(is_open and is_first and _FENCE in text and is_change_missing(run))
