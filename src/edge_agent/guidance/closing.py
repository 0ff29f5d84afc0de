"""What follows a change. If nothing is left to do, a model can only say so, and a wordy one adds untrue claims.

So it is called again only to answer a question that came with the change.
"""

from functools import cached_property

from ..common.keys import redact
from ..finding.words import telling_words
from ..tools import Tools
from .guess import questions_in
from .hook import Ending, Hook, Menu
from .worked import FINISHED

_SEARCH = "find"
_WORDS_TO_SEARCH_BY = 3  # with fewer, a question is about the change itself


class Closing(Hook):
    """It reads the menu as the other hooks have left it, so it comes after them."""

    _asked_at = -1  # the number of replies by then
    _answer = ""

    def narrow(self, menu: Menu) -> None:
        if self._is_asking:
            menu.calls, menu.blocks = {}, {}
        elif self._is_after_a_change and not (menu.calls or menu.blocks or menu.answer_start or menu.thought):
            menu.known_answer = FINISHED

    def object_to(self, answer: str) -> str | None:
        if self._asked_at >= 0:
            self._answer = "" if answer == FINISHED else redact(answer)
        elif self._is_after_a_change and self._question and self.run.steps_left > 0:
            self._asked_at = self.run.replies
            return f"{self._passages}\n\nOne question is left. Answer it in a sentence: {self._question}".lstrip()
        return None

    def conclude(self, ending: Ending) -> None:
        if self._answer not in ending.answer:  # the account of a change that is in doubt leaves the model's words out
            ending.answer += f"\nThe model said: {self._answer}"
        elif self._is_after_a_change and self._question and not self._answer:
            ending.warnings.append("The question that came with the change was not answered. Ask it on its own.")

    @property
    def _is_asking(self) -> bool:
        return self._is_after_a_change and self.run.replies == self._asked_at

    @property
    def _is_after_a_change(self) -> bool:
        run = self.run
        wants_its_words = run.answer_type or run.policy.text or run.own_tools
        return bool(run.constraint and run.changes and not wants_its_words)

    @cached_property
    def _question(self) -> str:
        return redact("".join(questions_in(self.run.job.task))).strip()

    @property
    def _passages(self) -> str:
        can_search = any(spec.name == _SEARCH and spec.built_in for spec in self.run.specs)
        if not can_search or len(telling_words(self._question)) < _WORDS_TO_SEARCH_BY:
            return ""
        return Tools._run(self.run.tools, _SEARCH, {"text": self._question}).text
