"""Slips in a first query that the runtime puts right. Told of one, a small model writes the same query again."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from ..common.messages import new_call_id
from ..errors import ToolError
from ..protocols.base import ToolCall
from ..tools import tables
from ..tools.tables.answers import NO_ROW
from ..tools.tables.sql import quoted
from .hook import Hook
from .plain_sql import QUERY
from .queries import TEXT, descriptions_of, is_one_of_several, queries_of, question_of, sql_of
from .query_conditions import with_values_as_written, without_copied_conditions, without_stray_conditions

_NAME = r'("[^"]+"|\w+)'
_FROM = r" FROM data(?: WHERE ((?:(?!\(SELECT| GROUP BY | ORDER BY | LIMIT ).)+))?"
_EXTREME = re.compile(rf"SELECT (MAX|MIN)\({_NAME}\){_FROM}", re.IGNORECASE)
_TOP_GROUP = re.compile(rf"(SELECT .+?){_FROM}( GROUP BY {_NAME} ORDER BY .+ LIMIT 1)", re.IGNORECASE)
_BARE_LIST = re.compile(rf"SELECT {_NAME}({_FROM})", re.IGNORECASE)
_MOST_LABELS = 4


class QueryMending(Hook):
    def spell_out(self, call: ToolCall) -> list[ToolCall] | None:
        run, path, sql = self.run, str(call.args.get("path")), sql_of(call)
        if call.name != QUERY or queries_of(run) or not (columns := run.findings.tables.get(path)):
            return None
        with suppress(ToolError, OSError):
            sql = with_values_as_written(sql, question_of(run), tables.values(run.workspace, path))
        told = descriptions_of(run).get(path, "")
        sql = _with_its_row(_without_the_unnamed(without_copied_conditions(sql, self._given, told), told), columns)
        return [replace(call, args={**call.args, "sql": sql})] if sql != sql_of(call) else None

    def search_for(self, answer: str) -> list[ToolCall] | None:
        run, queries = self.run, queries_of(self.run)
        if not (run.findings.tables and queries and run.acts[run.findings.needs_search :] == queries):
            return None
        *earlier, (call, result) = queries
        if any(NO_ROW not in act.result.text for act in earlier):
            return None
        if NO_ROW in result.text and not earlier and (other := self._table_with_its_values(call)):
            return [ToolCall(QUERY, {**call.args, "path": other}, id=new_call_id())]
        sql = sql_of(call)
        if NO_ROW in result.text:
            sql = without_stray_conditions(sql, self._given, str(call.args.get("path")))
        elif is_one_of_several(answer, queries[-1]) and (bare := _BARE_LIST.fullmatch(sql)):
            sql = "SELECT SUM({0}), AVG({0}), MIN({0}), MAX({0}){1}".format(*bare.groups())
        return [ToolCall(QUERY, {**call.args, "sql": sql}, id=new_call_id())] if sql != sql_of(call) else None

    def _table_with_its_values(self, call: ToolCall) -> str | None:
        """Of tables with the same columns, a model takes any."""
        findings, path, told = self.run.findings, str(call.args.get("path")), descriptions_of(self.run)
        lacking = [value for value in TEXT.findall(sql_of(call)) if value not in told.get(path, value)]
        alike = (other for other, columns in findings.tables.items() if columns == findings.tables.get(path) != {})
        return next((other for other in alike if lacking and all(value in told[other] for value in lacking)), None)

    @property
    def _given(self) -> str:
        """All that a condition may come from."""
        run = self.run
        shown = (excerpt.content for excerpt in run.findings.passages)
        return "\n".join([question_of(run), run.job.material, run.job.context or "", *shown])


def _with_its_row(sql: str, columns: Mapping[str, str]) -> str:
    """Asked who had the most, a model selects only the most, and makes up the name."""
    if not (extreme := _EXTREME.fullmatch(sql)):
        return sql
    which, column, condition = extreme.groups()
    kinds = {quoted(name): kind for name, kind in columns.items() if name != "line"}
    labels = [name for name, kind in kinds.items() if kind.startswith(("TEXT", "DATE", "TIME")) and name != column]
    if not labels or column not in kinds:
        return sql
    selected, order = ", ".join([column, *labels[:_MOST_LABELS]]), " DESC" * (which.upper() == "MAX")
    return f"SELECT {selected} FROM data WHERE {_and_filled(condition, column)} ORDER BY {column}{order} LIMIT 1"


def _without_the_unnamed(sql: str, told: str) -> str:
    """The rows that name nobody often make the largest group."""
    top = _TOP_GROUP.fullmatch(sql)
    if not (top and re.search(rf"(?m)(?:^|, ){re.escape(top[4])}(?:, [^:\n]+)?: .*NULL", told)):
        return sql
    return f"{top[1]} FROM data WHERE {_and_filled(top[2], top[4])}{top[3]}"


def _and_filled(condition: str | None, column: str) -> str:
    condition = f"({condition})" if condition and re.search(r"(?i)\bOR\b", condition) else condition
    return " AND ".join(filter(None, (condition, f"{column} IS NOT NULL")))
