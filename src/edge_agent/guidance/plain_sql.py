"""A query as a plain code block over the columns that are really there. It becomes a call of `query`.

Inside a JSON string, a small model writes worse SQL, makes up columns, and takes any shown file for the table.
"""

import posixpath
import re

from ..common.messages import Reply
from ..protocols.base import ToolCall
from ..protocols.text import TextProtocol
from ..tools.tables.sql import quoted
from .gbnf import Expression, either
from .hook import Hook, Menu
from .sql_grammar import select_from
from .state import RunState

QUERY = "query"
_OPEN, _CLOSE = "```sql\n", "\n```"
_MOST_CHARS = 400  # past these it is making up rows; the call of `query` has no such limit
BLOCK = re.compile(r"(?:Thought:[^\n]*\n+)?```sql\n(SELECT [^\n]+?(?:\n *[A-Z][^\n]+?)*);?\n```\s*")
_TEXT_OR_TABLE = re.compile(r"""'(?:[^']|'')*'|(?<= FROM )("\w+"|\w+)""")


def sql_block(sql: str) -> str:
    return f"{_OPEN}{sql}{_CLOSE}"


def takes_plain_sql(run: RunState) -> bool:
    """Not where the likeliest file has several sheets or nested fields, which the grammar cannot reach."""
    is_flat = next(iter(run.findings.tables.values()), True)
    return bool(run.on.plain_sql and run.constraint == "grammar" and type(run.protocol) is TextProtocol and is_flat)


def table_names(run: RunState) -> dict[str, str]:
    """By path. Where each is called after its file, the query itself says which one it is for."""
    names: dict[str, str] = {}
    for path, columns in run.findings.tables.items() if takes_plain_sql(run) else ():
        if columns:
            folder, stem = posixpath.split(posixpath.splitext(path)[0])
            stem = f"{posixpath.basename(folder)} {stem}" if "*" in stem and not stem[0].isalpha() else stem
            name = re.sub(r"\W+", "_", stem[:40]).strip("_") or "rows"
            names[path] = quoted(name if quoted(name) not in names.values() else f"{name}_{len(names) + 1}")
    return names


class PlainSql(Hook):
    def narrow(self, menu: Menu) -> None:
        run, names = self.run, table_names(self.run)
        if not (names and QUERY in menu.calls):
            return
        selects = either([select_from(name, run.findings.tables[path])] for path, name in names.items())
        menu.blocks[QUERY] = [_OPEN, *selects, Expression('";"?'), _CLOSE, Expression(r'"\n"{0,2}')]
        if run.replies <= len(run.acts) and not any(act.call.name == QUERY for act in run.acts):
            del menu.calls[QUERY]

    def is_runaway(self, text: str) -> bool:
        return text.startswith(_OPEN) and len(text) > _MOST_CHARS

    def read(self, reply: Reply) -> list[ToolCall] | None:
        if not (written := BLOCK.fullmatch(reply.text)):
            return None
        used = _TEXT_OR_TABLE.findall(sql := re.sub(r" ?\n *", " ", written[1]))
        if not (path := next((path for path, name in table_names(self.run).items() if name in used), None)):
            return None
        sql = _TEXT_OR_TABLE.sub(lambda match: "data" if match[1] else match[0], sql)
        sql = re.sub(r"LIKE '[^']*'", lambda like: like[0].replace(".*", "%"), sql)  # as in a regular expression
        return [ToolCall(QUERY, {"path": path, "sql": sql})]
