"""A query that runs may still be wrong, and an answer may not come from its result."""

import re
from datetime import date
from typing import NamedTuple

from ..finding.words import telling_words, words_in
from ..protocols.base import ToolCall
from ..tools.tables.answers import NO_ROW
from .focus import FOUND_NOTHING, GIVING_UP
from .hook import Ending, Hook, Menu
from .plain_sql import QUERY
from .queries import TEXT, descriptions_of, is_one_of_several, queries_of, question_of, sql_of
from .query_conditions import lacking_month, lacking_value, month_condition
from .support import unseen_values

_YEAR = re.compile(r"\d{4}(?=-\d\d)")
_ONLY_SUMS = re.compile(r"SELECT ([-+*/().\d ]*\d\)*) FROM data\b.*", re.IGNORECASE)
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
        run, queries, asked = self.run, queries_of(self.run), question_of(self.run)
        if run.changes or run.guess.wants_change or run.answer_type or not (run.findings.tables and queries):
            return None
        call, result = queries[-1]
        sql, path = sql_of(call), str(call.args.get("path"))
        columns = run.findings.tables.get(path, {})
        if NO_ROW in result.text and (value := self._made_up_value(call)):
            month = month_condition(asked, columns)
            advice = f"Write it again, with {month} for the month." if month else "Write it again."
            return _Doubt(f"The query looked for {value}, which the task does not say.", advice)
        if all(NO_ROW in act.result.text for act in run.acts) and not run.job.history:
            given = f"{self._given}\n0"
            if not answer.startswith((FOUND_NOTHING, GIVING_UP)) and unseen_values(answer, given):
                return _Doubt("No row matched, so the answer is not from a query.", "Write one with fewer conditions.")
        if len(queries) == len(run.acts[run.findings.needs_search :]) and not run.job.history:
            told = "" if queries[1:] else descriptions_of(run).get(path, "")  # a later query may follow up a result
            if lacking := lacking_month(sql, asked, path, columns) or lacking_value(sql, asked, path, told):
                return _Doubt(f"The query lacks the condition {lacking}.", "Write it again with that.")
        if all(self._reads_no_column(sql_of(query.call)) for query in queries):
            return _Doubt("The query reads no column, but works on copied numbers.", "Write one that uses the columns.")
        if factor := self._made_up_factor(call):
            return _Doubt(f"The query uses {factor}, which is in nothing that was read.", "Use other columns.")
        if is_one_of_several(answer, queries[-1]):
            advice = "For a total, use SUM. For a difference, use MAX - MIN."
            return _Doubt("The answer is only one of the rows.", advice)
        if self._is_beside_the_results(answer):
            return _Doubt("The answer is not in the result.", "Write a query that gives it.")
        return None

    def _made_up_value(self, call: ToolCall) -> str | None:
        """A word or a year. The model may know which year it is."""
        now = date.today().year
        known = f"{question_of(self.run)}\n{self._described}\n{now} {now - 1}"
        words = set(words_in(known))
        for value in TEXT.findall(sql_of(call)):
            if unseen := [year for year in _YEAR.findall(value) if year not in known]:
                return str(unseen[0])
            if not (re.search(r"\d|%\w\b", value) or words.issuperset(telling_words(value))):
                return f"'{value}'"
        return None

    def _reads_no_column(self, sql: str) -> bool:
        """Numbers that the task or a passage gives may well be worked out with a query."""
        sums = _ONLY_SUMS.fullmatch(sql)
        return bool(sums and unseen_values(sums[1], self._given))

    def _made_up_factor(self, call: ToolCall) -> str | None:
        """Such as a price that no table has. A task that gives a number may imply any factor."""
        if re.search(r"\d", question_of(self.run)) or not (factors := _FACTOR.findall(TEXT.sub("", sql_of(call)))):
            return None
        evidence = self.run.evidence
        for act in queries_of(self.run):
            evidence = evidence.replace(act.result.text.partition("\n")[0], "")  # its heading repeats the query
        return next(iter(unseen_values(" ".join(factors), evidence)), None)

    def _is_beside_the_results(self, answer: str) -> bool:
        """It names a value that came with the columns, and nothing that a query gave."""
        asks_for_a_name = re.match(r"(?i)who\b", self.run.task)
        if answer.startswith((FOUND_NOTHING, GIVING_UP)) or (re.search(r"\d", answer) and not asks_for_a_name):
            return False
        said = {word for word in telling_words(answer) if not word.isdigit()}.difference(
            words_in(question_of(self.run))
        )
        results = (act.result.text for act in self.run.acts if NO_ROW not in act.result.text)
        cells = "\n".join(text.partition("\n")[2] for text in results)
        values = (set(telling_words(value)) for value in TEXT.findall(self._described) if value not in ("yes", "no"))
        return said.isdisjoint(words_in(cells)) and any(value and value <= said for value in values)

    @property
    def _given(self) -> str:
        return "\n".join([question_of(self.run), *(excerpt.content for excerpt in self.run.findings.passages)])

    @property
    def _described(self) -> str:
        return "\n".join(descriptions_of(self.run).values())
