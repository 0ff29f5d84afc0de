"""A worked example of the kind of task at hand, shown as real chat turns. Rules in prose do next to nothing."""

import re

from ..common.messages import Message
from ..events import Look
from ..finding.excerpts import Excerpt
from ..finding.syntax import is_code
from ..protocols.base import ToolCall
from .hook import Hook, Opening
from .likely_tables import is_a_log
from .own_tools import is_for_own_tools
from .plain_sql import QUERY, takes_plain_sql
from .redraft import function_starts, is_usable, new_release
from .worked import INSERTION, QUESTIONS, REMOVAL, SEARCH, WORKED

_ONLY_SQL = "Answer each task with one SQL query. After its Observation, reply with 'Final Answer:'."


def task_message(shown: str, task: str) -> Message:
    """The task comes last, where a small model heeds it most."""
    return {"role": "user", "content": f"{shown}\n\nTask: {task}" if shown else task}


class Example(Hook):
    def open(self, opening: Opening) -> list[Look]:
        run, protocol = self.run, self.run.protocol
        if run.answer_type or is_for_own_tools(run) or (run.job.material and not run.guess.wants_change):
            return []
        kind = "ask" if run.guess.kind == "table" else run.guess.kind
        kind = "release" if new_release(run) else kind
        may_get_a_table = run.findings.needs_search and run.guess.kind == "table"
        if may_get_a_table or (run.findings.tables and not any(map(run.findings.of, run.findings.tables))):
            kind = "table"
        if kind == "fix" and any(self._is_rewritable(excerpt) for excerpt in run.findings.passages[:1]):
            kind = "extend" if run.guess.is_to("extend") else "rewrite"
        elif kind == "fix" and not all(is_code(excerpt.path) for excerpt in run.findings.passages[:1]):
            kind = "set"
        if kind == "table" == run.guess.kind and run.guess.is_sure and takes_plain_sql(run) and not run.own_tools:
            opening.system[:] = [_ONLY_SQL]
        opening.system.append("Keep a final answer short: the fact that was asked for, in the language of the task.")
        offered = {spec.name for spec in run.specs}
        unsure = (WORKED["set"][-1], *QUESTIONS)  # one of each, so that neither is favoured
        examples = WORKED.get(kind, ()) if run.guess.is_sure else unsure
        if kind == "table" and run.guess.kind != "table" and run.findings.passages:
            examples = (QUESTIONS[0], *WORKED["table"])  # a passage may hold the answer too
        elif kind == "table" and not run.guess.is_sure:
            examples = (WORKED["set"][-1], *WORKED["table"])
        if kind == "table" and any(is_a_log(run, path) for path in list(run.findings.tables)[:1]):
            examples += WORKED["log"]
        if kind == "rename" and run.guess.is_sure and re.search(r"(?<![\w.])\d", run.aim):
            examples += WORKED["revalue"]
        if (
            kind == "create"
            and run.guess.is_sure
            and any(s.input.get("glob", "*") != "*" for s in run.findings.surveys)
        ):
            examples += WORKED["beside"]
        also = [other for other in ("delete", "move") if other != kind and run.guess.may_be(other)][:1]
        is_an_entry = kind == "add" and not all(is_code(excerpt.path) for excerpt in run.findings.passages[:1])
        if is_an_entry and run.guess.is_sure:
            examples = (WORKED["set"][-1], INSERTION)
        elif run.guess.is_to("remove") and run.guess.is_sure:
            examples = (WORKED["set"][-1], REMOVAL)
        elif run.guess.is_to("extend") and run.guess.is_sure and run.guess.may_be("add", share=0.3):
            examples = (*WORKED["add"], *examples)
        examples += tuple(worked for other in also if run.guess.is_sure for worked in WORKED[other])
        if run.findings.needs_search:
            examples = (*(worked for worked in examples if worked.steps), SEARCH)
        in_blocks = run.on.redraft and is_usable(run)
        for worked in examples:
            if any(step.tool not in offered for step in worked.steps):
                continue
            shown = worked.shown if takes_plain_sql(run) else re.sub(r"(?m)^Table \w+", "Table data", worked.shown)
            opening.examples.append(task_message(shown, worked.task))
            for step in worked.steps:
                call = ToolCall(step.tool, step.args, id=f"sample{len(opening.examples):03}")
                in_block = step.block and (takes_plain_sql(run) if step.tool == QUERY else in_blocks)
                said = {"role": "assistant", "content": step.block} if in_block else protocol.call_message([call])
                opening.examples += [said, protocol.observation(call, step.result)]
            opening.examples.append(protocol.answer_message(worked.answer))
        return []

    @staticmethod
    def _is_rewritable(excerpt: Excerpt) -> bool:
        best = excerpt.text.function_at(excerpt.focus[0]) if excerpt.focus else None
        return best is not None and excerpt.text.lines[best.signature].startswith(tuple(function_starts(excerpt)))
