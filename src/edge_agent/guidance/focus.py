"""The guess chooses the first step's menu. After a step that worked, every move is open."""

import re
from collections.abc import Iterator, Set

from ..common.schemas import Schema
from ..errors import ToolError
from ..events import Look
from ..finding.passages import Text
from ..protocols.base import ToolCall
from ..tools.reading import decode
from ..tools.writing import Write
from .guess import SURE
from .hook import Hook, Menu, Opening
from .own_tools import fitting_tools, is_for_own_tools
from .redraft import ADD, CREATE, EDIT, REWRITE

GIVING_UP = "I could not"

# What each kind of task starts with: a tool, or else forms of `redraft`.
_TOOLS = {"rename": "rename", "move": "move_file", "delete": "delete_file"}
_FORMS = {"set": (EDIT, ADD), "fix": (EDIT, REWRITE), "add": (ADD,), "create": (CREATE,)}
_SEARCH, _QUERY, _LISTING = "find", "query", "search_files"


class Focus(Hook):
    _held_back = False

    def open(self, opening: Opening) -> Iterator[Look]:
        guess = self.run.guess
        if guess.mode == "auto" and self.run.can_write:
            kind = "a change" if guess.wants_change else "a question"
            text = f"{'Taken for' if guess.is_sure else 'Unsure; perhaps'} {kind}. --mode ask or change overrules that."
            yield Look(action="guess", input={"kind": guess.kind, "confidence": round(guess.confidence, 2)}, text=text)

    def narrow(self, menu: Menu) -> None:
        run, guess, must_search = self.run, self.run.guess, self.run.findings.needs_search
        is_first = max(run.replies, len(run.acts)) <= must_search
        is_flailing = run.replies > len(run.acts) or any(act.result.failed for act in run.acts[-1:])
        if must_search and run.replies < 2 and not run.acts:
            _keep(menu, {_SEARCH})
            menu.answer_start = GIVING_UP
        elif is_for_own_tools(run):
            if is_first and fitting_tools(run):
                menu.answer_start = GIVING_UP  # or it makes up what the tool would have told it
        elif guess.is_sure and is_first and (not guess.wants_change or run.findings.withheld):
            self._for_a_question(menu)
        elif guess.is_sure and is_first and self._writers:
            self._for_a_change(menu)
        elif guess.is_sure and not guess.wants_change and is_flailing and not self._held_back:
            _keep(menu, menu.calls.keys() - self._writers)  # by now it would try any tool

    def _for_a_question(self, menu: Menu) -> None:
        findings = self.run.findings
        if not findings.tables:
            _keep(menu, menu.calls.keys() - self._writers - {_QUERY, _LISTING if _SEARCH in menu.calls else ""})
        elif findings.passages or _QUERY not in menu.calls:
            _keep(menu, {_QUERY, _SEARCH})
        else:
            _keep(menu, {_QUERY})
            # With no least length, the quote that opens a column's name closes the string.
            sql = {"type": "string", "minLength": len("SELECT * FROM data")}
            menu.calls[_QUERY] = {**menu.calls[_QUERY], "properties": {"path": {"enum": findings.tables}, "sql": sql}}
            menu.answer_start = GIVING_UP

    def _for_a_change(self, menu: Menu) -> None:
        run = self.run
        menu.answer_start = GIVING_UP
        tools = {tool for kind, tool in _TOOLS.items() if run.guess.may_be(kind)}
        forms = {form for kind, forms in _FORMS.items() if run.guess.may_be(kind) for form in forms}
        if not (tools <= self._writers and (tools or forms & menu.blocks.keys())):
            return
        # Offered a tool that reads, a small model reads again what it was just shown.
        must_read = forms and (CREATE in forms or not run.findings.passages)
        _keep(menu, tools | forms | {spec.name for spec in run.specs if must_read and spec.read_only})
        if (renaming := _TOOLS["rename"]) in menu.calls:
            menu.calls[renaming] = self._with_the_tasks_names(menu.calls[renaming])

    @property
    def _writers(self) -> set[str]:
        return {spec.name for spec in self.run.specs if spec.changes_only_files}

    def _with_the_tasks_names(self, schema: Schema) -> Schema:
        """Left free, a model renames the file that it was shown."""
        names = dict.fromkeys(re.findall(r"\w+(?:-\w+)*|(?<=[\"'`])[^\"'`\n]{1,60}(?=[\"'`])", self.run.task[:1000]))
        shown = "\n".join(excerpt.content for excerpt in self.run.findings.passages)
        old = [name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", shown)]
        old = [name for name in old if not (name.isalpha() and name.islower())] or old
        narrowed = {"old": {"enum": old}, "new": {"type": "string", "maxLength": 80}}
        narrowed |= {"path": {"enum": self.run.findings.named}} if len(self.run.findings.named) == 1 else {}
        return {**schema, "properties": narrowed} if old else schema

    def vet(self, call: ToolCall, write: Write) -> None:
        """Only once: a model that insists may know better than the guess."""
        guess, doubt = self.run.guess, None
        if guess.is_sure and not guess.wants_change:
            doubt = "the task reads as a question, so nothing was changed. Answer it."
        elif (
            guess.odds["fix"] > SURE
            and "comment" not in self.run.task
            and write.before
            and write.after
            and _same_code(write.path, write.before, write.after)
        ):
            doubt = "that changes only comments, so it fixes nothing. Change the code."
        if doubt and not self._held_back:
            self._held_back = True
            raise ToolError(doubt)


def _keep(menu: Menu, names: Set[str]) -> None:
    menu.calls = {name: schema for name, schema in menu.calls.items() if name in names}
    menu.blocks = {form: block for form, block in menu.blocks.items() if form in names}


def _same_code(path: str, before: bytes, after: bytes) -> bool:
    texts = (Text(path, decode(content).split("\n")) for content in (before, after))
    old, new = ([x for i, x in enumerate(t.lines) if x.strip() and i not in t.comment_lines] for t in texts)
    return old == new
