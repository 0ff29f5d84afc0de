"""The guess chooses the first step's menu, and one step's after a known dead end. No move is barred for the run."""

import re
from collections.abc import Iterator, Set

from ..common.schemas import Schema
from ..errors import ToolError
from ..events import Look
from ..finding.roles import roles_asked_for
from ..finding.syntax import is_code, without_comments
from ..finding.words import is_english, telling_words, words_in
from ..protocols.base import ToolCall
from ..tools.reading import decode
from ..tools.tables.answers import NO_ROW
from ..tools.writing import Write
from .asked import lacking_files, lacking_values
from .hook import Hook, Menu, Opening
from .left_behind import part_left_behind, places_left_behind
from .own_tools import fitting_tools, is_for_own_tools
from .redraft import ADD, CREATE, EDIT, REWRITE

GIVING_UP, FOUND_NOTHING = "I could not", "I found no"

# What each kind of task starts with: a tool, or else forms of `redraft`.
_TOOLS = {"rename": "rename", "move": "move_file", "delete": "delete_file"}
_FORMS = {"set": (EDIT, ADD), "fix": (EDIT, REWRITE), "add": (ADD,), "create": (CREATE,)}
_EDITS = ("set", "add", "create", "rename")
_UNLIKELY = 0.1  # odds of a kind of task
_LINES_TO_LOSE = 4
_MOST_PATHS = 200  # that a grammar lists
_SEARCH, _QUERY, _LISTING = "find", "query", "search_files"


class Focus(Hook):
    _refused: frozenset[str] = frozenset()  # the kinds of write that were refused once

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
        elif self._has_nothing_left_to_change:
            _keep(menu, set())
        elif (change := next(iter(run.changes[-1:]), None)) and (change.moved_from or change.deleted):
            self._after_a_move_or_deletion(menu)
        elif not guess.wants_change and self._has_searched_again:
            _keep(menu, set())  # or it searches until its steps run out
        elif len(run.acts) == run.replies == 1 and NO_ROW in run.acts[0].result.text and _QUERY in menu.calls:
            _keep(menu, {_QUERY})  # the condition was most likely wrong, and a model makes up a number
            menu.answer_start = FOUND_NOTHING
        elif guess.is_sure and not guess.wants_change and is_flailing and "any" not in self._refused:
            _keep(menu, menu.calls.keys() - self._writers)  # by now it would try any tool
        elif is_flailing and self._wants_no_deletion and "deletion" not in self._refused:
            menu.calls.pop(_TOOLS["delete"], None)  # likewise
        if is_flailing and guess.is_sure and guess.wants_change:
            if guess.odds["rename"] < _UNLIKELY:
                menu.calls.pop(_TOOLS["rename"], None)  # of all wrong moves, it changes the most
            if not any(excerpt.text.is_rows for excerpt in run.findings.passages) and run.findings.passages:
                menu.calls.pop(_QUERY, None)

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
        if not run.guess.may_be("rename", share=0.3):
            tools.discard(_TOOLS["rename"])
        if self._wants_no_deletion:
            tools.discard(_TOOLS["delete"])
        forms = {form for kind, forms in _FORMS.items() if run.guess.may_be(kind) for form in forms}
        if ADD in forms and not all(is_code(excerpt.path) for excerpt in run.findings.passages[:1]):
            forms.add(EDIT)  # outside code, what is added seldom belongs at the end
        if run.guess.kind == "add" and lacking_files(run):
            forms = {CREATE}
        if not (tools <= self._writers and (tools or forms & menu.blocks.keys())):
            return
        # Offered a tool that reads, a small model reads again what it was just shown.
        must_read = forms and (CREATE in forms or not run.findings.passages)
        _keep(menu, tools | forms | {spec.name for spec in run.specs if must_read and spec.read_only})
        if (renaming := _TOOLS["rename"]) in menu.calls:
            menu.calls[renaming] = self._with_the_tasks_names(menu.calls[renaming])
        if (moving := _TOOLS["move"]) in menu.calls:
            menu.calls[moving] = self._with_the_tasks_folder(menu.calls[moving])

    def _after_a_move_or_deletion(self, menu: Menu) -> None:
        """A small model goes on through the whole folder. The next file must match the task as well as the first."""
        run, (call, result) = self.run, self.run.acts[-1]
        if not (result.changes and call.name in menu.calls):
            return
        asked, first = set(telling_words(run.task)), run.changes[0]
        shared = asked.intersection(words_in(first.moved_from or first.path))
        alike = [p for p in run.findings.paths if p in run.findings.named or shared.issubset(words_in(p))]
        left = [path for path in alike[:_MOST_PATHS] if run.files.exists(path)]
        schema = menu.calls.pop(call.name)
        if run.guess.odds["rename"] < _UNLIKELY:
            menu.calls.pop(_TOOLS["rename"], None)
        if left and len(alike) <= _MOST_PATHS:
            schema = {**schema, "properties": {**schema["properties"], "path": {"enum": left}}}
        if left:
            menu.calls[call.name] = self._with_the_tasks_folder(schema) if first.moved_from else schema
        elif self._is_all_that_was_asked:
            _keep(menu, set())  # or it looks for the file that it has just moved

    @property
    def _is_all_that_was_asked(self) -> bool:
        run = self.run
        handled = {path for change in run.changes for path in (change.path, change.moved_from)}
        is_plain = run.guess.kind in ("move", "delete") and not (run.own_tools or any(map(run.guess.may_be, _EDITS)))
        return is_plain and not run.job.check and handled.issuperset(run.findings.named) and not part_left_behind(run)

    @property
    def _has_nothing_left_to_change(self) -> bool:
        """The model "changes" a line that it has changed into itself, and we know of no part that is missing."""
        run = self.run
        args = run.acts[-1].call.args if run.acts else {}
        if not ("old" in args and args["old"] == args.get("new") and args.get("path") in run.changed):
            return False
        return not (run.job.check or lacking_values(run) or places_left_behind(run) or part_left_behind(run))

    @property
    def _has_searched_again(self) -> bool:
        run, tools = self.run, [act.call.name for act in self.run.acts]
        return tools[-1:] == [_SEARCH] and tools.count(_SEARCH) > 1 and run.replies == len(tools)

    @property
    def _wants_no_deletion(self) -> bool:
        guess = self.run.guess
        return guess.is_sure and (guess.kind == "fix" or guess.odds["delete"] + guess.odds["move"] < _UNLIKELY)

    @property
    def _writers(self) -> set[str]:
        return {spec.name for spec in self.run.specs if spec.changes_only_files}

    def _with_the_tasks_folder(self, schema: Schema) -> Schema:
        """Where the only new path in the task is a folder. Left free, a model rebuilds the old folders inside it."""
        paths = set(re.findall(r"[\w.-]*\w[/.][\w./-]*[\w/]|[\w.-]+/", self.run.task[:1000]))
        new = [path for path in paths if not any(known.startswith(path) for known in self.run.findings.paths)]
        new = [path for path in new if not any(known.endswith(path) for known in self.run.findings.named)]
        if len(new) != 1 or not new[0].endswith("/"):
            return schema
        return {**schema, "properties": {**schema["properties"], "to": {"enum": new}}}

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
        guess = self.run.guess
        if guess.is_sure and not guess.wants_change:
            self._refuse_once("any", "the task reads as a question, so nothing was changed. Answer it.")
        elif write.after is None and self._wants_no_deletion and write.path not in self.run.changed:
            self._refuse_once("deletion", f"the task does not seem to ask for a deletion, so {write.path} was kept.")
        elif "content" in call.args and guess.is_sure and guess.odds["create"] < _UNLIKELY and _drops_most(write):
            self._refuse_once("overwrite", f"that would drop most of {write.path}. Change only the lines that must.")
        elif self._goes_beyond_the_task(write):
            self._refuse_once("further", "the task does not seem to ask for that too, so it was not made.")
        elif (
            (guess.odds["fix"] > 0.5 or (guess.odds["set"] > 0.5 and _only_adds_lines(write)))
            and "docs" not in roles_asked_for(self.run.task)
            and "comment" not in self.run.task
            and write.before
            and write.after
            and _same_code(write.path, write.before, write.after)
        ):
            self._refuse_once("comment", "that changes only comments, so it has no effect. Change the code.")

    def _goes_beyond_the_task(self, write: Write) -> bool:
        """Once a value is set, a small model goes on to the lines around it."""
        run = self.run
        if not (run.guess.kind == "set" and run.changes and write.before and write.after) or run.job.history:
            return False
        if write.moved_from or run.job.check or run.guess.may_be("fix") or not is_english(run.task):
            return False
        touched = set(write.before.splitlines()) ^ set(write.after.splitlines())
        return set(telling_words(run.task)).isdisjoint(words_in(decode(b"\n".join(touched))))

    def _refuse_once(self, kind: str, doubt: str) -> None:
        if kind not in self._refused:
            self._refused |= {kind}
            raise ToolError(doubt)


def _keep(menu: Menu, names: Set[str]) -> None:
    menu.calls = {name: schema for name, schema in menu.calls.items() if name in names}
    menu.blocks = {form: block for form, block in menu.blocks.items() if form in names}


def _drops_most(write: Write) -> bool:
    before, after = (set(filter(bytes.strip, (text or b"").splitlines())) for text in (write.before, write.after))
    return len(before) - len(after) >= _LINES_TO_LOSE and 2 * len(after) < len(before)


def _only_adds_lines(write: Write) -> bool:
    return set((write.before or b"").splitlines()) <= set((write.after or b"").splitlines())


def _same_code(path: str, before: bytes, after: bytes) -> bool:
    return without_comments(path, decode(before)) == without_comments(path, decode(after))
