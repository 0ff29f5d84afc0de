"""A small model gives high odds to what it takes from a passage or a task, and low odds to what it makes up.

Asked whether its answer is borne out, it cannot tell. Its odds as it wrote the answer are a better sign.
"""

import math
import re
from itertools import accumulate
from statistics import fmean

from ..common.messages import Reply
from ..events import Change
from ..finding.syntax import is_code
from ..finding.words import is_english
from ..protocols.text import FINAL
from .findings import FEW_PASSAGES
from .forms import CLOSE, CREATE, read_block
from .hook import Ending, Hook, Menu
from .plain_sql import BLOCK, QUERY
from .queries import queries_of
from .state import Act

_LEAST_ODDS_OF_WORDS, _LEAST_ODDS_OF_SQL = 0.67, 0.89  # geometric means over the tokens
_LEAST_ODDS_OF_AN_EDIT = 0.22  # of all its new text together
_ANSWER = re.compile(rf"{FINAL}(.+)", re.DOTALL)


class Hesitation(Hook):
    _is_forced = False  # the start of the next answer, so that any wording has low odds
    _odds_of_answer = _odds_of_block = 1.0  # of the latest reply
    _odds_of_query = 1.0  # of the latest that worked

    def narrow(self, menu: Menu) -> None:
        """Only for a fact from the files. A summary, too, can be worded in many ways."""
        run, self._is_forced = self.run, bool(menu.answer_start)
        is_a_fact = not (run.has_more_than_files or run.answer_type or run.guess.kind == "tour")
        counts = is_a_fact and not run.guess.wants_change and (bool(run.findings.tables) or self._is_about_code)
        menu.with_odds |= run.brain.capabilities.token_odds and counts

    def read(self, reply: Reply) -> None:
        block = BLOCK.fullmatch(reply.text)
        self._odds_of_block = (
            _mean_odds(reply, (block.start(1) + len("SELECT"), len(block[0].rstrip()))) if block else 1
        )
        answer = None if self._is_forced else _ANSWER.fullmatch(reply.text)
        self._odds_of_answer = _mean_odds(reply, answer.span(1)) if answer else 1

    def observe(self, act: Act) -> None:
        if act.call.name == QUERY and not act.result.failed:
            self._odds_of_query = self._odds_of_block

    def conclude(self, ending: Ending) -> None:
        if not (ending.unsupported or ending.changed) and (warning := self._warning):
            ending.unsupported = True
            ending.warnings.append(warning)

    @property
    def _warning(self) -> str | None:
        if queries_of(self.run):
            is_unsure = self._odds_of_query < _LEAST_ODDS_OF_SQL
            return "The model was unsure of its query. See that it asks what you meant." if is_unsure else None
        if self._odds_of_answer < _LEAST_ODDS_OF_WORDS and self._is_about_code:
            return "The model was unsure of its words, so this answer may be a guess. Read the source."
        return None

    @property
    def _is_about_code(self) -> bool:
        """A note is retold freely, so that right answers from it have low odds as often as wrong ones."""
        findings = self.run.findings
        is_shown_code = any(is_code(excerpt.path) for excerpt in findings.passages)
        return findings.rivals > FEW_PASSAGES and is_shown_code and is_english(self.run.task)


class UnsureEdit(Hook):
    _odds = 1.0  # of the latest reply's new text
    _doubted: tuple[Change, ...] = ()

    def narrow(self, menu: Menu) -> None:
        run = self.run
        counts = run.guess.wants_change and run.findings.rivals > FEW_PASSAGES and not run.has_more_than_files
        menu.with_odds |= run.brain.capabilities.token_odds and counts and bool(menu.blocks)

    def read(self, reply: Reply) -> None:
        self._odds = _odds_of_new_text(reply)

    def observe(self, act: Act) -> None:
        if self._odds < _LEAST_ODDS_OF_AN_EDIT:
            self._doubted += tuple(act.result.changes)
        self._odds = 1  # a repair of the runtime's own may come next

    def conclude(self, ending: Ending) -> None:
        is_settled = ending.change_missing or ending.unconfirmed or self.run.did_latest_change_mend
        if (paths := [change.path for change in self._doubted if change in self.run.changes]) and not is_settled:
            ending.unconfirmed = True
            ending.warnings.append(f"The model was unsure of what it wrote in {paths[0]}. Read the change.")


def _odds_of_new_text(reply: Reply) -> float:
    """Of a block that edits a file. A new file can be worded in many ways, and so can a margin."""
    written, text = read_block(reply.text), reply.text.rstrip()
    if not (written and written.new) or written.form == CREATE:
        return 1
    span = text.rfind("\n".join(written.new)), len(text) - len(CLOSE)
    return math.exp(sum(odds for token, odds in _tokens_in(reply, span) if token.strip("`\n ")))


def _mean_odds(reply: Reply, span: tuple[int, int]) -> float:
    said = [odds for _, odds in _tokens_in(reply, span)]
    return math.exp(fmean(said)) if said else 1


def _tokens_in(reply: Reply, span: tuple[int, int]) -> list[tuple[str, float]]:
    """The written tokens that reach into this part of the reply, with their log odds. Its prefill has none."""
    sizes = [len(token) for token, _ in reply.written_odds]
    starts = accumulate(sizes, initial=len(reply.text) - sum(sizes))
    tokens = zip(starts, reply.written_odds, strict=False)
    return [(token, odds) for start, (token, odds) in tokens if start < span[1] and start + len(token) > span[0]]
