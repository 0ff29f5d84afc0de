"""What a run has asked of its tables, and been told of them."""

import re
from itertools import takewhile

from ..protocols.base import ToolCall
from ..tools.tables.numbers import readings
from .plain_sql import QUERY
from .state import Act, RunState
from .support import unseen_values

TEXT = re.compile(r"'((?:[^']|'')*)'")


def queries_of(run: RunState) -> list[Act]:
    return [act for act in run.acts if act.call.name == QUERY and not act.result.failed]


def sql_of(call: ToolCall) -> str:
    return str(call.args.get("sql"))


def question_of(run: RunState) -> str:
    """With the task in English, if the model put it so."""
    searches = (str(act.call.args.get("text")) for act in run.acts[:1] if run.findings.needs_search)
    return "\n".join([run.task, *searches, *map("\n".join, run.job.history)])


def descriptions_of(run: RunState) -> dict[str, str]:
    """Of each shown table, by its path."""
    return {str(look.input.get("path")): look.text for look in run.findings.surveys if look.action == QUERY}


def is_one_of_several(answer: str, query: Act) -> bool:
    """Given bare numbers in no order, a model answers with the first."""
    cells = set(takewhile(readings, query.result.text.split("\n")[1:]))  # notes may follow
    if len(cells) < 2 or re.search(r"(?i)\border by\b", sql_of(query.call)):
        return False
    return sum(not unseen_values(cell, answer) for cell in cells) == 1
