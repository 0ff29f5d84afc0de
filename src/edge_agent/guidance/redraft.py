"""Fixing a function by writing it anew in a code block, which the runtime turns into an `edit_file` call.

A small model that cannot mend a line inside two JSON strings often mends it at once as plain code.
"""

import difflib
import re
from dataclasses import dataclass

from ..protocol import ToolCall
from .first_look import Findings
from .intent import Intent

OPENING, CLOSING = "Corrected code:\n```\n", "```"

_NOT_THE_BODY = re.compile(
    r"comment|docstring|signature|param|argument|async|annotat|hint|import|decorat|\b(?:remove|delete|move)\b", re.I
)
_NOT_CODE = re.compile(r'''\s*(?:#|//|/\*.*\*/\s*$|""".*"""\s*$|$)''')


@dataclass(frozen=True)
class Redraft:
    path: str
    lines: list[str]

    @property
    def start(self) -> str:
        """The signature is given, or models drop an `export`, an indent or a type from it."""
        return f"{OPENING}{self.lines[0]}\n"

    def as_call(self, reply: str) -> ToolCall | None:
        """The edit, with the function's own comments and blank lines in place of the model's."""
        if not (reply.startswith(self.start) and reply.endswith(CLOSING)):
            return None
        draft = [line for line in reply[len(OPENING) : -len(CLOSING)].split("\n") if not _NOT_CODE.match(line)]
        new: list[str] = []
        for kind, start, end, draft_start, draft_end in difflib.SequenceMatcher(None, self.lines, draft).get_opcodes():
            old, written = self.lines[start:end], draft[draft_start:draft_end]
            first_code = next((index for index, line in enumerate(old) if not _NOT_CODE.match(line)), len(old))
            new += old if kind == "equal" else [*old[:first_code], *written, *filter(_NOT_CODE.match, old[first_code:])]
        return ToolCall("edit_file", {"path": self.path, "old": "\n".join(self.lines), "new": "\n".join(new)})


def find_redraft(task: str, intent: Intent, findings: Findings) -> Redraft | None:
    """Only where the task is about one function's body, and the first look showed all of it."""
    if intent.flavour != "replace" or intent.about_spelling or findings.sources or _NOT_THE_BODY.search(task):
        return None
    for passage in findings.passages[:1]:
        function = passage.document.function_at(passage.focus[0]) if passage.focus else None
        lines = [passage.document.lines[index] for index in function or ()]
        has_defaults = lines and re.search(r"\([^)]*=", lines[0])
        if len(lines) > 1 and not has_defaults and "\n".join(lines) in passage.text and CLOSING not in passage.text:
            return Redraft(passage.path, lines)
    return None
