"""A query that runs may still be wrong, and an answer may not come from its result."""

import re

from ..finding.words import telling_words, words_in
from ..protocols.base import ToolCall
from ..tools.tables.answers import NO_ROW
from ..tools.tables.numbers import readings
from .focus import FOUND_NOTHING, GIVING_UP
from .hook import Ending, Hook, Menu
from .plain_sql import QUERY
from .state import Act
from .support import unseen_values

_TEXT = re.compile(r"'((?:[^']|'')*)'")
_FACTOR = re.compile(r"(?<=[*/] )\d+\.\d*[1-9]|\d+\.\d*[1-9](?=0* [*/])")


class QueryDoubts(Hook):
    """Each doubt goes to the model once. If it still holds at the end, the answer is unsupported."""

    _doubted_reply = -1

    def narrow(self, menu: Menu) -> None:
        if self.run.replies == self._doubted_reply and QUERY in menu.calls:
            menu.calls, menu.blocks, menu.answer_start = {QUERY: menu.calls[QUERY]}, {}, GIVING_UP

    def doubt(self, calls: list[ToolCall]) -> str | None:
        factor = self._made_up_factor(calls[0]) if calls[0].name == QUERY else None
        return self._once(factor and f"Nothing shown holds {factor}. Use another table, or other columns.")

    def object_to(self, answer: str) -> str | None:
        if self._is_one_of_several(answer):
            return self._once("That is only one of the rows. Write a query that gives one number, such as their SUM.")
        is_beside = self._is_beside_the_result(answer)
        return self._once("That is not in the result. Write a query that gives it." if is_beside else None)

    def conclude(self, ending: Ending) -> None:
        if ending.changed or ending.unsupported or self.run.answer_type or not (queries := self._queries):
            return
        if factor := self._made_up_factor(queries[-1].call):
            ending.unsupported = True
            ending.warnings.append(f"The query uses {factor}, which is in nothing that was read.")
        elif self._is_one_of_several(ending.answer):
            ending.unsupported = True
            ending.warnings.append("The query gave several numbers, and the answer has only one of them.")
        elif self._is_beside_the_result(ending.answer):
            ending.unsupported = True
            ending.warnings.append("The answer is not in the result of any query.")
        elif NO_ROW in queries[-1].result.text and (value := self._made_up_value(queries[-1].call)):
            ending.unsupported = True
            ending.warnings.append(f"No row matched, but the query looked for {value!r}, which the task does not say.")

    def _once(self, doubt: str | None) -> str | None:
        if not doubt or self._doubted_reply >= 0 or self.run.steps_left < 1 or self.run.answer_type:
            return None
        self._doubted_reply = self.run.replies
        return doubt

    @property
    def _queries(self) -> list[Act]:
        """Those that worked, for a question."""
        acts = () if self.run.guess.wants_change else self.run.acts
        return [act for act in acts if act.call.name == QUERY and not act.result.failed]

    @property
    def _asked(self) -> str:
        """With the task in English, if the model put it so."""
        run = self.run
        searches = (str(act.call.args.get("text")) for act in run.acts[:1] if run.findings.needs_search)
        return "\n".join([run.task, *searches, *map("\n".join, run.job.history)])

    def _made_up_factor(self, call: ToolCall) -> str | None:
        """Such as a price that no table has. A task that gives a number may imply any factor."""
        if re.search(r"\d", self._asked):
            return None
        factors = _FACTOR.findall(_TEXT.sub("", _sql_of(call)))
        evidence = self.run.evidence
        for act in self._queries:
            evidence = evidence.replace(act.result.text.partition("\n")[0], "")  # its heading repeats the query
        return next(iter(unseen_values(" ".join(factors), evidence)), None)

    def _made_up_value(self, call: ToolCall) -> str | None:
        known = set(words_in(f"{self._asked}\n{self._described}"))
        values = (value for value in _TEXT.findall(_sql_of(call)) if not re.search(r"\d|%\w\b", value))
        return next((value for value in values if not known.issuperset(telling_words(value))), None)

    def _is_one_of_several(self, answer: str) -> bool:
        """Given bare numbers in no order, a model answers with the first."""
        if not (queries := self._queries) or re.search(r"(?i)\border by\b", _sql_of(queries[-1].call)):
            return False
        cells = set(queries[-1].result.text.split("\n")[1:])
        if len(cells) < 2 or not all(map(readings, cells)):
            return False
        return sum(not unseen_values(cell, answer) for cell in cells) == 1

    def _is_beside_the_result(self, answer: str) -> bool:
        """It names a value that came with the columns, and nothing that a query gave."""
        if not self._queries or answer.startswith((FOUND_NOTHING, GIVING_UP)) or re.search(r"\d", answer):
            return False
        said = set(telling_words(answer)).difference(words_in(self._asked))
        results = (act.result.text for act in self.run.acts if NO_ROW not in act.result.text)
        cells = "\n".join(text.partition("\n")[2] for text in results)
        values = (set(telling_words(value)) for value in _TEXT.findall(self._described))
        return said.isdisjoint(words_in(cells)) and any(value and value <= said for value in values)

    @property
    def _described(self) -> str:
        return "\n".join(survey.text for survey in self.run.findings.surveys if survey.action == QUERY)


def _sql_of(call: ToolCall) -> str:
    return str(call.args.get("sql"))
