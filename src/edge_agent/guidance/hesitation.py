"""A small model gives high odds to words that it takes from a passage, and low odds to words that it makes up.

Asked whether the passages bear its answer out, it cannot tell. Its odds as it wrote the answer are a better sign.
"""

import math
from itertools import accumulate
from statistics import fmean

from ..common.messages import Reply
from ..finding.words import is_english
from ..protocols.text import FINAL
from .findings import FEW_PASSAGES
from .hook import Ending, Hook, Menu

_LEAST_ODDS = 0.67  # the geometric mean over an answer's tokens


class Hesitation(Hook):
    _has_hesitated = False  # in the latest reply

    def narrow(self, menu: Menu) -> None:
        """Only for a fact from passages. In a summary, a translation or a forced answer, any wording has low odds."""
        run = self.run
        has_more = run.job.material or run.job.context or run.job.history or run.own_tools or run.findings.tables
        is_free = has_more or run.answer_type or run.guess.kind == "tour" or not is_english(run.task)
        is_a_question = not (run.guess.wants_change or run.changes) and run.findings.rivals > FEW_PASSAGES
        menu.with_odds = run.brain.capabilities.token_odds and is_a_question and not (is_free or menu.answer_start)

    def read(self, reply: Reply) -> None:
        so_far = accumulate(token for token, _ in reply.written_odds)
        said = [odds for text, (_, odds) in zip(so_far, reply.written_odds, strict=True) if not FINAL.startswith(text)]
        self._has_hesitated = bool(said) and math.exp(fmean(said)) < _LEAST_ODDS

    def conclude(self, ending: Ending) -> None:
        if self._has_hesitated and not ending.unsupported:
            ending.unsupported = True
            ending.warnings.append("The model was unsure of its words, so this answer may be a guess. Read the source.")
