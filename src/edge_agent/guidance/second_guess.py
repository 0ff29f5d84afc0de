"""Left free by an unsure guess, a small model shows by its first step what kind of task it is."""

from dataclasses import replace

from ..protocols.text import FINAL
from .check_changes import is_change_missing
from .hook import Hook
from .state import Act

_FENCE = "```"


class SecondGuess(Hook):
    """Code in an answer settles a likely change, and an edit that changes nothing a likely question.

    The model then starts afresh.
    """

    _mode = ""  # that is due

    def is_runaway(self, text: str) -> bool:
        return text.startswith(FINAL) and self._settles(text, replies=0)

    def object_to(self, answer: str) -> str | None:
        self._mode = "change" * self._settles(answer, replies=1)
        return "Put that code in its file." if self._mode else None

    def observe(self, act: Act) -> None:
        run = self.run
        if self._is_open and run.replies == len(run.acts) == 1 and act.is_a_copy and not run.guess.wants_change:
            self._mode = "ask"

    def turns(self) -> bool:
        mode, self._mode = self._mode, ""
        if mode:
            self.run.take_up(self.run.task, replace(self.run.guess, mode=mode))
        return bool(mode)

    @property
    def _is_open(self) -> bool:
        run = self.run
        is_free = run.on.focus and run.constraint and run.can_write and not (run.guess.is_sure or run.answer_type)
        return bool(is_free) and run.steps_left > 0

    def _settles(self, text: str, *, replies: int) -> bool:
        run = self.run
        return self._is_open and run.replies <= replies and not run.acts and _FENCE in text and is_change_missing(run)
