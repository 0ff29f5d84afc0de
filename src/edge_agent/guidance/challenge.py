"""An ending that can be trusted: an answer has sources, and the account of changes is the runtime's own."""

import re
from collections.abc import Sequence

from ..events import Change
from ..finding.mentions import written_paths
from ..finding.words import NAME, is_english, telling_words, words_in
from ..protocols.base import ToolCall
from ..protocols.tagged import OPEN
from ..protocols.text import FINAL
from .check_changes import is_change_missing
from .findings import FEW_PASSAGES
from .focus import FOUND_NOTHING, GIVING_UP
from .hook import Ending, Hook, Menu
from .own_tools import fitting_tools
from .support import is_mostly_unseen, misspelt, sources_of, stands_with, unseen_values
from .worked import FINISHED

_SHORT_CHARS = 300  # an explanation may bring an example of its own
_LONGEST_SEARCH = 12  # words
_MOST_INVENTED = 10  # numbers and names
_CHECKED = {
    None: "The change was not checked.",
    "passed": "The check passes.",
    "no_worse": "The check fails, but only where it failed before.",
    "failed": "The check fails.",
}


class Challenge(Hook):
    _challenged = False
    _doubted_reply = _searched_reply = -1
    _guessed: Sequence[str] = ()  # numbers that the model gave before any passage held them

    def narrow(self, menu: Menu) -> None:
        if self.run.replies == self._searched_reply:
            menu.calls, menu.blocks = {}, {}
        if self.run.replies == self._doubted_reply:
            menu.answer_start, menu.blocks = FOUND_NOTHING, {}
            if self._searched_reply >= 0:
                menu.calls = {}  # it would make the same search again
            query = ["query"] * bool(self.run.findings.tables)
            if searches := menu.calls.keys() & {"find", *query, *(spec.name for spec in self.run.own_tools)}:
                menu.calls = {name: menu.calls[name] for name in menu.calls if name in searches}  # it invents paths

    def is_runaway(self, text: str) -> bool:
        """An answer that will become a search, or that invents a tool's result, need not be written to its end."""
        run = self.run
        if run.brain.local and not run.answer_type and any(map(run.is_own_success, run.acts)):
            is_prose = text.startswith(FINAL) or (run.protocol.is_taught_by_template and OPEN not in text)
            return is_prose and len(unseen_values(text, run.evidence)) > _MOST_INVENTED
        return text.startswith(FINAL) and self._may_search(replies=0) and self._is_loose(text.removeprefix(FINAL))

    def _may_search(self, *, replies: int) -> bool:
        run, findings = self.run, self.run.findings
        if run.acts or run.replies > replies or run.answer_type or run.own_tools or not run.constraint:
            return False
        if findings.tables or not findings.passages or findings.withheld or run.job.material or run.steps_left < 0:
            return False
        if is_change_missing(run):
            return False
        return any(spec.name == "find" for spec in run.specs)

    def search_for(self, answer: str) -> list[ToolCall] | None:
        """A made-up answer is still in the words of the files, so it makes a better search than the model would."""
        run = self.run
        if not self._may_search(replies=1):
            return None
        unseen = self._unseen_in(answer)
        if not (self._is_loose(answer) or (unseen and not misspelt(unseen[0], self.run.evidence))):
            return None
        self._searched_reply, run.findings.fell_short = run.replies, True
        self._guessed = [value for value in unseen if value[0].isdigit()]
        words = [word for word in answer.split() if not any(number in word for number in self._guessed)]
        if len(words) > _LONGEST_SEARCH:  # it would copy a whole sentence out of the history, whatever is found
            words = list(dict.fromkeys(name for name in NAME.findall(" ".join(words)) if telling_words(name)))
        return [ToolCall("find", {"text": " ".join(words) if len(words) > 3 else run.task[:_SHORT_CHARS]})]

    def object_to(self, answer: str) -> str | None:
        """Only once: a count is in no file, and a change may prove needless."""
        run, doubt = self.run, None
        if self._challenged or run.answer_type or run.was_declined or run.findings.withheld:
            return None
        has_given_up = answer.startswith(GIVING_UP) and any(act.is_a_copy for act in run.acts)
        has_looked_in_vain = run.constraint and is_change_missing(run) and any(map(run.is_refused, run.acts[:-1]))
        if (has_given_up or has_looked_in_vain) and not run.job.check:
            return None  # sent back, it changes any line
        if run.can_write and is_change_missing(run):
            doubt = "No file has been changed yet. Make the change, or say why it cannot be made."
        elif run.findings.needs_search and not run.acts:
            doubt = "You have not looked yet. Use find, with the task in English."
        elif unseen := self._unseen_in(answer):
            if meant := misspelt(unseen[0], self.run.evidence):
                doubt = f"That name is not in what you were shown, but {meant} is. Answer again."
            elif self._could_look_it_up:
                doubt = "That is not in what you were shown. Look it up with a tool."  # told the value, it repeats it
                self._doubted_reply = run.replies
        elif run.constraint and self._rests_on_an_absent_word(answer):
            doubt, self._doubted_reply = "That is not in what you were shown.", run.replies
        self._challenged = doubt is not None
        return doubt

    def conclude(self, ending: Ending) -> None:
        run, said = self.run, ending.answer
        if ending.changed:
            refused = any(act.result.failed and run.changes_files(act.call) for act in run.acts)
            own = f"{' '.join(dict.fromkeys(map(_told, run.changes)))} {_CHECKED[ending.check]}"
            own = f"Not done. {own}" if ending.change_missing or ending.check == "failed" else own
            own = f"Not confirmed. {own}" if ending.unconfirmed else own
            spoken_of = (path for path, _ in written_paths(said) if path not in run.task and run.files.exists(path))
            boasts = any(path not in ending.changed for path in spoken_of)
            is_idle = said == FINISHED or refused or boasts or own.startswith("Not ")
            ending.answer = own if is_idle else f"{own}\nThe model said: {said}"
        elif ending.check == "failed" and (run.tries or run.did_latest_change_fail):
            ending.answer = "No file was changed: no try passed the check."
        elif ending.change_missing:
            why = "".join(f" {why}" for why in run.findings.withheld.values())
            ending.answer = f"No file was changed.{why or f' The model said: {said}'}"
        elif self._is_an_answer and not run.answer_type:
            self._judge_support(ending)

    def _judge_support(self, ending: Ending) -> None:
        ending.sources = sources_of(ending.answer, self.run)
        unseen = self._unsupported_in(ending.answer)
        if unseen:
            ending.warnings.append(f"Not found in anything that was read: {', '.join(unseen[:5])}.")
        has_other_ground = self.run.acts or self.run.job.context or self.run.job.history or self.run.findings.surveys
        opening = re.split(r"(?<=[.!:])\s", ending.answer)[0]  # where the claim is, and no example yet
        groundless = not (ending.sources or has_other_ground) and len(ending.answer.split()) > 3
        if ending.answer.startswith(GIVING_UP) and groundless:
            ending.unsupported = True  # and it says so itself
        elif groundless or len(unseen) > len(ending.answer) // _SHORT_CHARS or any(v in opening for v in unseen):
            ending.unsupported, ending.sources = True, []
            ending.answer = f"Nothing that was read supports this answer. The model said: {ending.answer}"
        elif self._rests_on_failed_queries(ending.answer):
            ending.unsupported, ending.sources = True, []
            ending.answer = f"No query worked, so this answer is a guess. The model said: {ending.answer}"
        elif self._was_made_to_deny(ending.answer) and not self._names_an_absent_word(ending.answer):
            ending.unsupported = True
            ending.warnings.append("Only parts of the files were read, so it may be there all the same.")
        elif self._is_loose(ending.answer):
            ending.unsupported = True
            ending.answer = f"Much of this answer is in nothing that was read. The model said: {ending.answer}"

    def _rests_on_failed_queries(self, answer: str) -> bool:
        """The model then answers from the few rows that came with the columns, unless a passage has the answer."""
        run = self.run
        steps = [act for act in run.acts if act.call.name != "find" or act is not run.acts[0]]
        if not (steps and run.findings.tables and all(a.call.name == "query" and a.result.failed for a in steps)):
            return False
        shown = "\n".join(excerpt.content for excerpt in run.findings.passages)
        is_for_a_query = not shown or run.findings.tables_lead
        return is_for_a_query or bool(unseen_values(answer, f"{run.task}\n{shown}"))

    def _was_made_to_deny(self, answer: str) -> bool:
        is_large = self.run.findings.rivals > FEW_PASSAGES
        return is_large and self._doubted_reply == self.run.replies - 1 and answer.startswith(FOUND_NOTHING)

    def _is_loose(self, answer: str) -> bool:
        """Only where passages are all that there is to go on, and the answer need not translate them."""
        run, findings = self.run, self.run.findings
        has_more = run.has_more_than_files or findings.tables
        if has_more or not (self._is_an_answer and findings.rivals > FEW_PASSAGES and is_english(run.task)):
            return False
        return run.guess.kind != "tour" and not _is_a_denial(answer) and is_mostly_unseen(answer, self.run.evidence)

    def _rests_on_an_absent_word(self, answer: str) -> bool:
        """Asked about a thing that is not there, a model describes the nearest one under that name.

        An explanation repeats the question's everyday words, which no file has, and is often right.
        """
        if len(answer) >= _SHORT_CHARS:
            return False
        is_made_up = self._is_loose(answer) or (self._searched_reply >= 0 and bool(self._unsupported_in(answer)))
        return is_made_up and self._names_an_absent_word(answer)

    def _names_an_absent_word(self, answer: str) -> bool:
        return not self.run.findings.absent_words.isdisjoint(words_in(answer))

    def _unseen_in(self, answer: str) -> list[str]:
        return self._unsupported_in(answer) if self._is_an_answer and len(answer) < _SHORT_CHARS else []

    def _unsupported_in(self, answer: str) -> list[str]:
        evidence = self.run.evidence
        again = [n for n in unseen_values(answer, "") if n in self._guessed and not stands_with(n, answer, evidence)]
        return list(dict.fromkeys([*unseen_values(answer, evidence), *again]))

    @property
    def _could_look_it_up(self) -> bool:
        """If not, it would make the same call twice, or call a tool that does not fit."""
        run = self.run
        has_a_tool = any(spec.built_in for spec in run.specs) or fitting_tools(run)
        return bool(has_a_tool) and not any(map(run.is_own_success, run.acts))

    @property
    def _is_an_answer(self) -> bool:
        return not self.run.changed and not (self.run.guess.wants_change and self.run.guess.is_sure)


def _is_a_denial(answer: str) -> bool:
    return answer.lstrip().startswith((FOUND_NOTHING, GIVING_UP))


def _told(change: Change) -> str:
    if change.moved_from:
        return f"Moved {change.moved_from} to {change.path}."
    return f"{'Created' if change.created else 'Deleted' if change.deleted else 'Changed'} {change.path}."
