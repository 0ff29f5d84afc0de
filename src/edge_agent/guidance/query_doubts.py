"""A query that runs may still be wrong, and an answer may not come from its result."""

import re
from datetime import date
from itertools import takewhile
from typing import NamedTuple

from ..common.messages import new_call_id
from ..finding.words import telling_words, words_in
from ..protocols.base import ToolCall
from ..tools.tables.answers import NO_ROW
from ..tools.tables.numbers import readings
from .focus import FOUND_NOTHING, GIVING_UP
from .hook import Ending, Hook, Menu
from .plain_sql import QUERY
from .query_conditions import lacking_month, lacking_value, month_condition, without_stray_condition
from .state import Act
from .support import unseen_values

_TEXT = re.compile(r"'((?:[^']|'')*)'")
_YEAR = re.compile(r"\d{4}(?=-\d\d)")
_FACTOR = re.compile(r"(?<=[*/] )\d+\.\d*[1-9]|\d+\.\d*[1-9](?=0* [*/])")


class _Doubt(NamedTuple):
    fault: str
    advice: str  # for the model alone


class QueryDoubts(Hook):
    """One doubt goes to the model. If one holds at the end, the answer is unsupported."""

    _doubted_reply = -1

    def narrow(self, menu: Menu) -> None:
        if self.run.replies == self._doubted_reply and QUERY in menu.calls:
            menu.calls, menu.blocks, menu.answer_start = {QUERY: menu.calls[QUERY]}, {}, GIVING_UP

    def search_for(self, answer: str) -> list[ToolCall] | None:
        """Told that its first query has a stray condition or the wrong table, a model stays with it."""
        run = self.run
        if not (self._queries and run.acts[run.findings.needs_search :] == self._queries[:1]):
            return None
        call, result = self._queries[0]
        is_empty = NO_ROW in result.text
        if is_empty and (other := self._table_with_its_values(call)):
            return [ToolCall(QUERY, {**call.args, "path": other}, id=new_call_id())]
        given = "\n".join(
            [self._asked, run.job.material, run.job.context or "", *(e.content for e in run.findings.passages)]
        )
        mended = without_stray_condition(_sql_of(call), given, is_empty=is_empty) if run.findings.tables else None
        return [ToolCall(QUERY, {**call.args, "sql": mended}, id=new_call_id())] if mended else None

    def object_to(self, answer: str) -> str | None:
        run = self.run
        if self._doubted_reply >= 0 or run.steps_left < 1 or not (doubt := self._doubt_about(answer)):
            return None
        self._doubted_reply = run.replies
        return " ".join(doubt)

    def conclude(self, ending: Ending) -> None:
        if not ending.unsupported and (doubt := self._doubt_about(ending.answer)):
            ending.unsupported = True
            ending.warnings.append(doubt.fault)

    def _doubt_about(self, answer: str) -> _Doubt | None:
        run = self.run
        if run.changes or run.guess.wants_change or run.answer_type or not (run.findings.tables and self._queries):
            return None
        call, result = self._queries[-1]
        sql, path = _sql_of(call), str(call.args.get("path"))
        columns = run.findings.tables.get(path, {})
        if NO_ROW in result.text and (value := self._made_up_value(call)):
            month = month_condition(self._asked, columns)
            advice = f"Write it again, with {month} for the month." if month else "Write it again."
            return _Doubt(f"The query looked for {value}, which the task does not say.", advice)
        if len(self._queries) == len(run.acts[run.findings.needs_search :]) and not run.job.history:
            told = "" if self._queries[1:] else self._told.get(path, "")  # a later query may follow up a result
            if lacking := lacking_month(sql, self._asked, path, columns) or lacking_value(sql, self._asked, path, told):
                return _Doubt(f"The query lacks the condition {lacking}.", "Write it again with that.")
        if factor := self._made_up_factor(call):
            return _Doubt(f"The query uses {factor}, which is in nothing that was read.", "Use other columns.")
        if _is_one_of_several(answer, self._queries[-1]):
            advice = "For a total, use SUM. For a difference, use MAX - MIN."
            return _Doubt("The answer is only one of the rows.", advice)
        if self._is_beside_the_results(answer):
            return _Doubt("The answer is not in the result.", "Write a query that gives it.")
        return None

    def _made_up_value(self, call: ToolCall) -> str | None:
        """A word or a year. The model may know which year it is."""
        now = date.today().year
        known = f"{self._asked}\n{self._described}\n{now} {now - 1}"
        words = set(words_in(known))
        for value in _TEXT.findall(_sql_of(call)):
            if unseen := [year for year in _YEAR.findall(value) if year not in known]:
                return str(unseen[0])
            if not (re.search(r"\d|%\w\b", value) or words.issuperset(telling_words(value))):
                return f"'{value}'"
        return None

    def _table_with_its_values(self, call: ToolCall) -> str | None:
        """Of tables with the same columns, a model takes any."""
        findings, path, told = self.run.findings, str(call.args.get("path")), self._told
        lacking = [value for value in _TEXT.findall(_sql_of(call)) if value not in told.get(path, value)]
        alike = (other for other, columns in findings.tables.items() if columns == findings.tables.get(path) != {})
        return next((other for other in alike if lacking and all(value in told[other] for value in lacking)), None)

    def _made_up_factor(self, call: ToolCall) -> str | None:
        """Such as a price that no table has. A task that gives a number may imply any factor."""
        if re.search(r"\d", self._asked) or not (factors := _FACTOR.findall(_TEXT.sub("", _sql_of(call)))):
            return None
        evidence = self.run.evidence
        for act in self._queries:
            evidence = evidence.replace(act.result.text.partition("\n")[0], "")  # its heading repeats the query
        return next(iter(unseen_values(" ".join(factors), evidence)), None)

    def _is_beside_the_results(self, answer: str) -> bool:
        """It names a value that came with the columns, and nothing that a query gave."""
        asks_for_a_name = re.match(r"(?i)who\b", self.run.task)
        if answer.startswith((FOUND_NOTHING, GIVING_UP)) or (re.search(r"\d", answer) and not asks_for_a_name):
            return False
        said = {word for word in telling_words(answer) if not word.isdigit()}.difference(words_in(self._asked))
        results = (act.result.text for act in self.run.acts if NO_ROW not in act.result.text)
        cells = "\n".join(text.partition("\n")[2] for text in results)
        values = (set(telling_words(value)) for value in _TEXT.findall(self._described) if value not in ("yes", "no"))
        return said.isdisjoint(words_in(cells)) and any(value and value <= said for value in values)

    @property
    def _queries(self) -> list[Act]:
        return [act for act in self.run.acts if act.call.name == QUERY and not act.result.failed]

    @property
    def _asked(self) -> str:
        """With the task in English, if the model put it so."""
        run = self.run
        searches = (str(act.call.args.get("text")) for act in run.acts[:1] if run.findings.needs_search)
        return "\n".join([run.task, *searches, *map("\n".join, run.job.history)])

    @property
    def _told(self) -> dict[str, str]:
        """Of each table, by its path."""
        return {str(look.input.get("path")): look.text for look in self.run.findings.surveys if look.action == QUERY}

    @property
    def _described(self) -> str:
        return "\n".join(self._told.values())


def _is_one_of_several(answer: str, query: Act) -> bool:
    """Given bare numbers in no order, a model answers with the first."""
    cells = set(takewhile(readings, query.result.text.split("\n")[1:]))  # notes may follow
    if len(cells) < 2 or re.search(r"(?i)\border by\b", _sql_of(query.call)):
        return False
    return sum(not unseen_values(cell, answer) for cell in cells) == 1


def _sql_of(call: ToolCall) -> str:
    return str(call.args.get("sql"))
