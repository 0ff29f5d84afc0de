"""A worked example of the kind of task at hand, shown as real chat turns. Rules in prose do next to nothing."""

import re
from typing import Any, NamedTuple

from ..common.messages import Message
from ..events import Look
from ..finding.excerpts import Excerpt
from ..finding.syntax import is_code
from ..protocols.base import ToolCall
from .asked import lacking_files
from .findings import shown_as
from .hook import Hook, Opening
from .left_behind import reminder_of
from .own_tools import is_for_own_tools
from .plain_sql import QUERY, sql_block, takes_plain_sql
from .redraft import ADD, CREATE, EDIT, INSERT, REMOVE, REWRITE, block, function_starts, is_usable

FINISHED = "Finished."
_ONLY_SQL = "Answer each task with one SQL query. After its Observation, reply with 'Final Answer:'."


class _Step(NamedTuple):
    tool: str
    args: dict[str, Any]
    result: str
    block: str = ""  # the same step in a form of `redraft`


class _Worked(NamedTuple):
    shown: str
    task: str
    steps: tuple[_Step, ...] = ()
    answer: str = FINISHED


def _edit(path: str, old: str, new: str, form: str = EDIT, code: str = "") -> _Step:
    written = block(form, path, code) if code else block(form, path, old, new)
    return _Step("edit_file", {"path": path, "old": old, "new": new}, f"Edited {path}.", written)


def _create(path: str, content: str) -> _Step:
    return _Step(
        "write_file", {"path": path, "content": f"{content}\n"}, f"Created {path}.", block(CREATE, path, content)
    )


def _call(tool: str, result: str, **args: str) -> _Step:
    return _Step(tool, args, result)


def _query(path: str, sql: str, result: str) -> tuple[_Step]:
    args = {"path": path, "sql": sql.replace(f"FROM {path.partition('.')[0]}", "FROM data")}
    return (_Step(QUERY, args, result, sql_block(sql)),)


_SETTINGS = shown_as("oven.cfg", "[bread]\nheat = 220\nminutes = 35\n[cake]\nheat = 180")
_AREA = "def area(w, h):\n    return w + h"
_EDGE = "def edge(w, h):\n    return 2 * (w + h)"
_FILES = "4 files:\noven.cfg\ncakes/plum.md\nloaves/rye.md\nloaves/wheat.md"
_SALES = (
    "sales.csv:\nTable sales (90 rows): time TIMESTAMP, loaf TEXT, buyer TEXT, sold INT, price REAL\n"
    "2020-05-01 08:15:00 | rye | Ann Roe | 12 | 2.5\nloaf: 'rye', 'wheat', 'spelt'\nbuyer: NULL in some rows"
)
_SHOPPING = shown_as("shopping.md", "# Dry\n- flour, 5 kg\n- salt, 1 kg\n# Cold\n- milk, 2 l")
_INSERTION = _Worked(
    _SHOPPING,
    "we also need half a kilo of sugar",
    (
        _Step(
            "edit_file",
            {"path": "shopping.md", "old": "- salt, 1 kg", "new": "- salt, 1 kg\n- sugar, 0.5 kg"},
            "Edited shopping.md.",
            block(INSERT, "shopping.md", "- salt, 1 kg", "- sugar, 0.5 kg"),
        ),
    ),
)
_REMOVAL = _Worked(
    _SHOPPING,
    "remove the milk, we have enough",
    (
        _Step(
            "edit_file",
            {"path": "shopping.md", "old": "\n- milk, 2 l", "new": ""},
            "Edited shopping.md.",
            block(REMOVE, "shopping.md", "- milk, 2 l"),
        ),
    ),
)
_QUESTIONS = (
    _Worked(_SETTINGS, "how hot do we bake loaves?", answer="Bread is baked at a heat of 220."),
    _Worked(_SETTINGS, "Which setting turns on the steam?", answer="I found no setting for steam."),
)
_SEARCH = _Worked(
    "",
    "Wie lange muss das Brot backen?",
    (_call("find", _SETTINGS, text="How long does the bread bake?"),),
    "35 Minuten.",
)
_WORKED = {
    "ask": _QUESTIONS,
    "tour": (
        _Worked(
            "3 files:\noven.py: bake, cool\ntray.py: area\nREADME.md\n" + shown_as("README.md", "Plans a baking day."),
            "show me around",
            answer="It plans a day of baking. oven.py bakes and cools, and tray.py works out the area of trays.",
        ),
    ),
    "table": (
        _Worked(
            _SALES,
            "what did we earn on rye in May?",
            _query(
                "sales.csv",
                "SELECT SUM(sold * price) FROM sales WHERE loaf = 'rye' AND month(time) = 5",
                "sum((sold * price))\n96.5",
            ),
            "96.5 on rye in May.",
        ),
        _Worked(
            "",
            "who bought the most loaves?",
            _query(
                "sales.csv",
                "SELECT buyer, SUM(sold) FROM sales GROUP BY buyer ORDER BY SUM(sold) DESC LIMIT 1",
                "buyer | sum(sold)\nJo Lind | 71",
            ),
            "Jo Lind.",
        ),
        _Worked(
            "",
            "how many sales have no buyer noted?",
            _query("sales.csv", "SELECT COUNT(*) FROM sales WHERE buyer IS NULL", "count(*)\n8"),
            "8 sales.",
        ),
        _Worked(
            "",
            "what share of the sales were spelt?",
            _query(
                "sales.csv",
                "SELECT 100.0 * SUM(CASE WHEN loaf = 'spelt' THEN 1 ELSE 0 END) / COUNT(*) FROM sales",
                "share\n20",
            ),
            "20%.",
        ),
    ),
    "log": (
        _Worked(
            "oven.log:\nTable oven (70 rows): line_number INT, line TEXT, level TEXT\n1 | WARN door left open | WARN",
            "how often was the door left open?",
            _query("oven.log", "SELECT COUNT(*) FROM oven WHERE line LIKE '%door left open%'", "count(*)\n9"),
            "9 times.",
        ),
    ),
    "set": (
        _INSERTION,
        _REMOVAL,
        _Worked(_SETTINGS, "cakes need 175 degrees now", (_edit("oven.cfg", "heat = 180", "heat = 175"),)),
    ),
    "fix": (
        _Worked(
            shown_as("tray.py", f"{_EDGE}\n\n{_AREA}"),
            "a 2 by 3 tray comes out as 5, not 6",
            (_edit("tray.py", "    return w + h", "    return w * h"),),
        ),
    ),
    "rewrite": (
        _Worked(
            shown_as("tray.py", f"{_EDGE}\n\n{_AREA}"),
            "a 2 by 3 tray comes out as 5, not 6",
            (_edit("tray.py", "    return w + h", "    return w * h", REWRITE, _AREA.replace("+", "*")),),
        ),
    ),
    "add": (
        _Worked(
            shown_as("tray.py", _EDGE),
            "add a function for half the edge",
            (
                _edit(
                    "tray.py",
                    _EDGE,
                    f"{_EDGE}\n\ndef half(w, h):\n    return w + h",
                    ADD,
                    "def half(w, h):\n    return w + h",
                ),
            ),
        ),
    ),
    "create": (
        _Worked(
            _SETTINGS,
            "put the heats in a new heats.txt",
            (_create("heats.txt", "bread 220\ncake 180"),),
        ),
    ),
    "rename": (
        _Worked("", "bk is cryptic, call it bake", (_call("rename", "Renamed bk in 2 files.", old="bk", new="bake"),)),
    ),
    "revalue": (
        _Worked(
            _SETTINGS + "\n" + shown_as("rye.md", "Bake for 35 minutes."),
            "bread takes 40 minutes now, change that everywhere",
            (
                _edit("oven.cfg", "minutes = 35", "minutes = 40")._replace(
                    result=f"Edited oven.cfg.\n{reminder_of(['rye.md: Bake for 35 minutes.'])}"
                ),
                _edit("rye.md", "Bake for 35 minutes.", "Bake for 40 minutes."),
            ),
        ),
    ),
    "beside": (
        _Worked(
            "loaves/rye.md\nloaves/wheat.md\n" + shown_as("loaves/rye.md", "# Rye\n* rye flour\n* salt"),
            "new loaf, spelt.md: spelt flour, honey",
            (_create("loaves/spelt.md", "# Spelt\n* spelt flour\n* honey"),),
        ),
    ),
    "move": (
        _Worked(
            _FILES,
            "the bread recipes belong in old/bread",
            (
                _call("move_file", "Moved.", path="loaves/rye.md", to="old/bread/rye.md"),
                _call("move_file", "Moved.", path="loaves/wheat.md", to="old/bread/wheat.md"),
            ),
        ),
    ),
    "delete": (
        _Worked(_FILES, "the loaves folder can go", (_call("delete_file", "Deleted.", path="loaves/"),)),
        _Worked(_FILES, "get rid of the rye recipe", (_call("delete_file", "Deleted.", path="loaves/rye.md"),)),
    ),
}


def task_message(shown: str, task: str) -> Message:
    """The task comes last, where a small model heeds it most."""
    return {"role": "user", "content": f"{shown}\n\nTask: {task}" if shown else task}


class Example(Hook):
    def open(self, opening: Opening) -> list[Look]:
        run, protocol = self.run, self.run.protocol
        if run.answer_type or is_for_own_tools(run) or (run.job.material and not run.guess.wants_change):
            return []
        kind = "ask" if run.guess.kind == "table" else run.guess.kind
        kind = "create" if kind == "add" and lacking_files(run) else kind
        may_get_a_table = run.findings.needs_search and run.guess.kind == "table"
        if may_get_a_table or (run.findings.tables and not any(map(run.findings.of, run.findings.tables))):
            kind = "table"
        if kind == "fix" and any(self._is_rewritable(excerpt) for excerpt in run.findings.passages[:1]):
            kind = "rewrite"
        elif kind == "fix" and not all(is_code(excerpt.path) for excerpt in run.findings.passages[:1]):
            kind = "set"
        if kind == "table" == run.guess.kind and run.guess.is_sure and takes_plain_sql(run) and not run.own_tools:
            opening.system[:] = [_ONLY_SQL]
        opening.system.append("Keep a final answer short: the fact that was asked for, in the language of the task.")
        offered = {spec.name for spec in run.specs}
        unsure = (_WORKED["set"][-1], *_QUESTIONS)  # one of each, so that neither is favoured
        examples = _WORKED.get(kind, ()) if run.guess.is_sure else unsure
        if kind == "table" and run.guess.kind != "table" and run.findings.passages:
            examples = (_QUESTIONS[0], *_WORKED["table"])  # a passage may hold the answer too
        elif kind == "table" and not run.guess.is_sure:
            examples = (_WORKED["set"][-1], *_WORKED["table"])
        if kind == "table" and next(iter(run.findings.tables), "").lower().endswith(".log"):
            examples += _WORKED["log"]
        if kind == "rename" and run.guess.is_sure and re.search(r"(?<![\w.])\d", run.aim):
            examples += _WORKED["revalue"]
        if (
            kind == "create"
            and run.guess.is_sure
            and any(s.input.get("glob", "*") != "*" for s in run.findings.surveys)
        ):
            examples += _WORKED["beside"]
        also = [other for other in ("delete", "move") if other != kind and run.guess.may_be(other)][:1]
        is_an_entry = kind == "add" and not all(is_code(excerpt.path) for excerpt in run.findings.passages[:1])
        if is_an_entry and run.guess.is_sure:
            examples = (_WORKED["set"][-1], _INSERTION)
        examples += tuple(worked for other in also if run.guess.is_sure for worked in _WORKED[other])
        if run.findings.needs_search:
            examples = (*(worked for worked in examples if worked.steps), _SEARCH)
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
