"""The guess chooses the first step's menu, and one step's after a known dead end. No move is barred for the run."""

import posixpath
import re
from collections.abc import Iterator, Set

from ..common.schemas import Schema
from ..events import Look
from ..finding.mentions import words_for_paths
from ..finding.syntax import is_code
from ..tools.tables.answers import NO_ROW
from .asked import is_for_a_new_file, lacking_file_name, lacking_values
from .check_changes import what_is_left
from .deletions import files_to_offer
from .findings import LIKELY_LINE
from .forms import ADD, CREATE, EDIT, INSERT, REMOVE, REWRITE
from .guess import FAINT, UNLIKELY
from .hook import Hook, Menu, Opening
from .left_behind import is_a_twin_left, places_left_behind
from .own_tools import fitting_tools, is_for_own_tools
from .renames import with_likely_names
from .whole_folders import rest_of_the_type

GIVING_UP, FOUND_NOTHING = "I could not", "I found no"

# What each kind of task starts with: a tool, or else forms of `redraft`.
_TOOLS = {"rename": "rename", "move": "move_file", "delete": "delete_file"}
_FORMS = {
    "set": (EDIT, REMOVE),
    "fix": (EDIT, REWRITE),
    "add": (INSERT, ADD),
    "create": (CREATE,),
    "delete": (REMOVE,),
}
_EDITS = ("set", "add", "create", "rename")
_MOST_PATHS = 200  # that a grammar lists
_SEARCH, _QUERY, _LISTING = "find", "query", "search_files"


class Focus(Hook):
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
            if is_first and fitting_tools(run) and not run.protocol.is_taught_by_template:
                menu.answer_start = GIVING_UP  # or it makes up what the tool would have told it
        elif guess.is_sure and is_first and (not guess.wants_change or run.findings.withheld):
            self._for_a_question(menu)
        elif guess.is_sure and is_first and self._writers:
            self._for_a_change(menu)
        elif menu.blocks and run.acts and run.acts[-1].result.changes and is_a_twin_left(run):
            menu.may_answer = False  # it would say that it has changed both; to disagree, it can copy the line
        elif guess.is_thorough and run.acts and run.acts[-1].result.changes and places_left_behind(run):
            menu.answer_start = GIVING_UP  # the value is to change everywhere
        elif self._has_nothing_left_to_change or self._has_made_its_one_change:
            _keep(menu, set())
        elif guess.is_sure and guess.kind == "set" and self._has_only_taken_wrong_lines:
            menu.answer_start = GIVING_UP
        elif (change := next(iter(run.changes[-1:]), None)) and (change.moved_from or change.deleted):
            self._after_a_move_or_deletion(menu)
        elif not guess.wants_change and self._has_searched_again:
            _keep(menu, set())  # or it searches until its steps run out
        elif self._has_queried_in_vain and _QUERY in menu.calls:
            _keep(menu, {_QUERY})  # the condition was most likely wrong, and a model makes up a number
            menu.answer_start = FOUND_NOTHING
        elif guess.is_sure and not guess.wants_change and is_flailing and "any" not in run.refused:
            _keep(menu, menu.calls.keys() - self._writers)  # by now it would try any tool
        elif is_flailing and run.guess.wants_no_deletion and "deletion" not in run.refused:
            menu.calls.pop(_TOOLS["delete"], None)  # likewise
        if run.spared and guess.is_sure and guess.kind != "delete":
            menu.calls.pop(_TOOLS["delete"], None)  # or it insists on a file that the task does not speak of
        if is_flailing and guess.is_sure and guess.wants_change:
            if guess.kind in ("set", "fix") and guess.odds["create"] < UNLIKELY and menu.blocks:
                menu.blocks.pop(CREATE, None)
                menu.calls.pop("write_file", None)
            if guess.odds["rename"] < UNLIKELY:
                menu.calls.pop(_TOOLS["rename"], None)  # of all wrong moves, it changes the most
            if guess.odds["move"] + guess.odds["rename"] < UNLIKELY:
                menu.calls.pop(_TOOLS["move"], None)
            if not any(excerpt.text.is_rows for excerpt in run.findings.passages) and run.findings.passages:
                menu.calls.pop(_QUERY, None)

    def _for_a_question(self, menu: Menu) -> None:
        findings = self.run.findings
        if not findings.tables:
            _keep(menu, menu.calls.keys() - self._writers - {_QUERY, _LISTING if _SEARCH in menu.calls else ""})
            return
        has_more = findings.passages or _QUERY not in menu.calls
        _keep(menu, {_QUERY, _SEARCH} if has_more and not self.run.acts else {_QUERY})  # or it searches twice
        menu.answer_start = menu.answer_start if has_more else GIVING_UP
        if _QUERY in menu.calls:
            # With no least length, the quote that opens a column's name closes the string.
            sql = {"type": "string", "minLength": len("SELECT * FROM data")}
            menu.calls[_QUERY] = _with(menu.calls[_QUERY], path={"enum": list(findings.tables)}, sql=sql)

    def _for_a_change(self, menu: Menu) -> None:
        run = self.run
        menu.answer_start = GIVING_UP
        tools = {tool for kind, tool in _TOOLS.items() if run.guess.may_be(kind)}
        tools -= {_TOOLS[kind] for kind in ("rename", "move") if not run.guess.may_be(kind, share=0.3)}
        if run.guess.kind == "set" and max(run.findings.odds.values(), default=0) > LIKELY_LINE:
            tools.discard(_TOOLS["move"])
        tools |= {_TOOLS["delete"]} if run.guess.is_to("remove") and run.guess.may_be("delete", FAINT) else set()
        paths = files_to_offer(run) if _TOOLS["delete"] in tools else []
        if run.guess.wants_no_deletion or (run.findings.paths and not paths):
            tools.discard(_TOOLS["delete"])
        forms = {form for kind, forms in _FORMS.items() if run.guess.may_be(kind) for form in forms}
        if run.guess.may_be("set") and run.guess.may_be("add", FAINT):
            forms |= {INSERT, ADD}  # offered these for any new value, some models add a line beside the old one
        if ADD in forms and not all(is_code(excerpt.path) for excerpt in run.findings.passages[:1]):
            forms.add(EDIT)  # outside code, what is added seldom belongs at the end
        if run.guess.is_to("extend"):
            forms.add(INSERT)
        if run.guess.is_to("remove"):
            forms -= {ADD, INSERT}
        if is_for_a_new_file(run):
            forms = {CREATE}
        if not (tools <= self._writers and (tools or forms & menu.blocks.keys())):
            return
        # Offered a tool that reads, a small model reads again what it was just shown.
        must_read = forms - {REMOVE} and (CREATE in forms or not run.findings.passages)
        _keep(menu, tools | forms | {spec.name for spec in run.specs if must_read and spec.read_only} - {_QUERY})
        if (renaming := _TOOLS["rename"]) in menu.calls:
            menu.calls[renaming] = with_likely_names(menu.calls[renaming], run)
        if (moving := _TOOLS["move"]) in menu.calls:
            menu.calls[moving] = self._with_the_tasks_folder(menu.calls[moving])
        if (deleting := _TOOLS["delete"]) in menu.calls and 0 < len(paths) <= _MOST_PATHS:
            folders = {f"{posixpath.dirname(path)}/" for path in paths if "/" in path}
            menu.calls[deleting] = _with(menu.calls[deleting], path={"enum": [*paths, *sorted(folders)]})

    def _after_a_move_or_deletion(self, menu: Menu) -> None:
        """A small model goes on through the whole folder. The next file must match the task as well as the first."""
        run, (call, result) = self.run, self.run.acts[-1]
        if not (result.changes and call.name in menu.calls):
            return
        if call.name == _TOOLS["move"] and lacking_file_name(run):
            _keep(menu, set())  # it has taken the task for another, and would move file after file
            return
        held_by, first = words_for_paths(run.task), run.changes[0]
        shared = held_by(first.moved_from or first.path)
        ending = "" if shared else posixpath.splitext(first.moved_from or first.path)[1]  # all that is left to go by
        alike = [
            path
            for path in run.findings.paths
            if path in run.findings.named or (shared <= held_by(path) and path.endswith(ending))
        ]
        alike = rest_of_the_type(run) or alike
        left = [path for path in alike[:_MOST_PATHS] if run.files.exists(path)]
        schema = menu.calls.pop(call.name)
        if run.guess.odds["rename"] < UNLIKELY:
            menu.calls.pop(_TOOLS["rename"], None)
        if left and len(alike) <= _MOST_PATHS:
            schema = _with(schema, path={"enum": left})
        if left:
            menu.calls[call.name] = self._with_the_tasks_folder(schema) if first.moved_from else schema
        elif self._is_all_that_was_asked:
            _keep(menu, set())  # or it looks for the file that it has just moved

    @property
    def _is_all_that_was_asked(self) -> bool:
        run = self.run
        handled = {path for change in run.changes for path in (change.path, change.moved_from)}
        is_plain = run.guess.kind in ("move", "delete") and not (run.own_tools or any(map(run.guess.may_be, _EDITS)))
        return is_plain and not run.job.check and handled.issuperset(run.findings.named)

    @property
    def _has_only_taken_wrong_lines(self) -> bool:
        run = self.run
        return 0 < len(run.acts) == run.replies and all(map(run.is_at_a_wrong_line, run.acts))

    @property
    def _has_nothing_left_to_change(self) -> bool:
        """The model "changes" a line that it has changed into itself, and we know of no part that is missing."""
        run = self.run
        if not any(act.is_a_copy and act.call.args.get("path") in run.changed for act in run.acts[-1:]):
            return False
        return not (run.job.check or lacking_values(run) or places_left_behind(run))

    @property
    def _has_made_its_one_change(self) -> bool:
        """Left free, a small model goes on to other lines that it was shown."""
        run = self.run
        if not (run.on.parts and run.guess.is_sure and run.guess.kind in ("set", "add", "create") and run.acts):
            return False
        changes = run.acts[-1].result.changes
        if (
            not changes
            or run.own_tools
            or run.did_latest_change_fail
            or any(c.moved_from or c.deleted for c in changes)
        ):
            return False
        return set(run.findings.named) <= set(run.changed) and not what_is_left(run)

    @property
    def _has_queried_in_vain(self) -> bool:
        """For the first time, and just now."""
        empty = [act for act in self.run.acts if act.call.name == _QUERY and NO_ROW in act.result.text]
        return empty == self.run.acts[-1:] != [] and self.run.replies == len(self.run.acts)

    @property
    def _has_searched_again(self) -> bool:
        run, tools = self.run, [act.call.name for act in self.run.acts]
        return tools[-1:] == [_SEARCH] and tools.count(_SEARCH) > 1 and run.replies == len(tools)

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
        folders = sorted(path for path in paths if path.endswith("/"))
        return _with(schema, to={"enum": folders})


def _with(schema: Schema, **properties: Schema) -> Schema:
    return {**schema, "properties": schema["properties"] | properties}


def _keep(menu: Menu, names: Set[str]) -> None:
    menu.calls = {name: schema for name, schema in menu.calls.items() if name in names}
    menu.blocks = {form: block for form, block in menu.blocks.items() if form in names}
