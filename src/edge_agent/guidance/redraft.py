"""Offers the forms of `forms` for the lines that were shown, and reads the reply."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..common.messages import Reply
from ..events import Look
from ..finding.blocks import block_at, opens_a_collection
from ..finding.excerpts import GAP, Excerpt
from ..finding.passages import VERSION, Text
from ..finding.ranking import quotations_in
from ..finding.roles import is_about_comments
from ..finding.syntax import is_code
from ..finding.words import NAME
from ..protocols.base import ToolCall
from ..protocols.text import OPTIONAL_THOUGHT, TextProtocol
from .asked import is_about_code
from .docstrings import start_of_docstring
from .form_calls import Rivals, call_for
from .forms import ADD, BETWEEN, CLOSE, CREATE, EDIT, HOW, INSERT, OPEN, REMOVE, REWRITE, is_quotable, read_block
from .gbnf import Expression, Sequence, either, one_of_lines
from .hook import Hook, Menu, Opening
from .likely_lines import is_a_block_to_go, likely_lines, lines_pointed_at, lines_to_add_after, lines_to_remove
from .missing_imports import with_its_imports
from .named_lists import named_list, new_key
from .new_files import likely_paths
from .new_functions import starts_of_new_functions
from .new_sections import is_newest_first, title_of_release
from .state import RunState

_CODE = Expression(r'([^`\x00] | "`" [^`\x00] | "``" [^`\x00])')
_SOME_CODE, _ANY_CODE = Expression(f"{_CODE.source}+"), Expression(f"{_CODE.source}*")
# A model copies on past its function, through all that it was shown. So the mark for left-out lines ends the block.
_CODE_UP_TO_A_GAP = Expression(
    rf'line-end ("\n" (([^.`\n\x00] | "`" [^`\n\x00] | "." [^.\n\x00]) line-end | "`")?)* "\n" "{GAP}\n"?',
    (("line-end", r'([^`\n\x00] | "`"{1,2} [^`\n\x00])* "`"{0,2}'),),
)
_AFTER = Expression(r'"\n"{0,2}')  # a fence's last token often holds these; without them the block cannot be closed
_ANY_PATH: Sequence = [Expression('"a "?'), Expression(r"[^\x00-\x20:`]{1,120}")]  # a model may start with "a"
_WITH_A_DEFAULT = re.compile(r"\([^()]*[^=!<>]=[^=>]")
_MOST_OLD_LINES = 3  # left free, a model copies a whole function to change one word
_MOST_REWRITTEN_LINES = 22
# Past these a model is copying the file out. `edit_file` has no such limit.
_MOST_CHARS = {EDIT: 1000, INSERT: 1500, REWRITE: 2000, ADD: 2500}
_MOST_NEW_CHARS = 150  # beyond the old lines and the task, where a value is set
_MOST_LINES = 400  # that the grammar offers of one file


def is_usable(run: RunState) -> bool:
    writers = {spec.name for spec in run.specs if spec.built_in}
    return type(run.protocol) is TextProtocol and {"edit_file", "write_file"} <= writers


def new_release(run: RunState) -> str | None:
    """The version to be noted in a changelog: the task adds, and the likeliest file lacks its first version."""
    text = next((excerpt.text for excerpt in run.findings.passages), None)
    if not (text and run.guess.kind == "add" and is_newest_first(text)):
        return None
    titles = " ".join(text.lines[index] for index in text.sections)
    return next((version for version in VERSION.findall(run.job.task[:1000])[:1] if version not in titles), None)


class Redraft(Hook):
    _rivals: Rivals | None = None  # of the last reply

    def open(self, opening: Opening) -> list[Look]:
        self._rivals = None
        if is_usable(self.run) and self.run.constraint == "grammar":
            # A model that takes up the offer writes "Th", which the grammar can only finish as "The line".
            opening.system[0] = opening.system[0].replace(OPTIONAL_THOUGHT, "")
        opening.system += [HOW] * is_usable(self.run)
        return []

    def narrow(self, menu: Menu) -> None:
        if not is_usable(self.run):
            return
        shown = [excerpt for excerpt in self.run.findings.passages if self.run.files.exists(excerpt.path)]
        if is_about_comments(self.run.aim) and not self.run.replies and any(is_code(e.path) for e in shown[:1]):
            shown = [excerpt for excerpt in shown if is_code(excerpt.path)]  # or the docstring lands in the docs
        elsewhere = not self.run.replies and (self.run.tries % 2 or self.run.has_repeated_a_try)
        if elsewhere and not self.run.has_repeated_a_try and (functions := _other_functions(shown, self.run.tried)):
            shown = functions
        elif elsewhere and self.run.guess.may_be("fix") and (lines := _other_lines(shown, self.run.tried)):
            # Told that a change failed, a small model makes it again, even when it is sampled.
            _offer_only(EDIT, lines, menu)
            return
        elif not (self.run.tries or self.run.replies) and self.run.findings.raised_at:
            shown = _around(shown, *self.run.findings.raised_at)
        elif docstring := start_of_docstring(self.run, shown):
            _offer_only(docstring[0], [[docstring[1], _SOME_CODE]], menu)
            return
        elif not self.run.replies and (rewrites := self._rewrites_of_the_named_function(shown)):
            _offer_only(REWRITE, rewrites, menu)
            return
        elif not self.run.replies and (version := new_release(self.run)):
            title = title_of_release(shown[0].text, version)
            _offer_only(ADD, [[shown[0].path, OPEN, title, _SOME_CODE]], menu)
            return
        elif (entries := named_list(self.run, shown)) and (way := _addition_to(entries, new_key(self.run, entries))):
            _offer_only(*way, menu)
            return
        elif lines := _edits_of(lines_pointed_at(self.run, shown), of_a_bug=False):
            _offer_only(EDIT, lines, menu)
            return
        of_a_bug = not (self.run.replies or self.run.guess.may_be("set") or is_about_comments(self.run.task))
        settings = _without_section_names(shown, self.run.task)
        if self.run.guess.kind == "fix" and is_about_code(self.run) and not is_about_comments(self.run.task):
            settings = [_without_comments(excerpt, self.run.task) for excerpt in settings]
        likely = likely_lines(self.run, settings)
        anchors = lines_to_add_after(shown, likely, self.run.aim)
        is_for_code = not self.run.replies and is_about_code(self.run)
        forms: dict[str, list[Sequence]] = {
            EDIT: _edits_of(likely, of_a_bug=False, most=1) or _edits_of(settings, of_a_bug=of_a_bug),
            INSERT: [[e.path, OPEN, line, BETWEEN[INSERT], _SOME_CODE] for e in anchors if (line := _a_line_of(e))],
            REMOVE: _removals_of(lines_to_remove(shown, likely or settings, self.run.aim)),
            REWRITE: [[e.path, OPEN, start, _CODE_UP_TO_A_GAP] for e in shown for start in function_starts(e)],
            ADD: [[e.path, OPEN, _lines_for(e)] for e in shown if not (e.text.is_prose and is_for_code)],
            CREATE: [[path, OPEN, _SOME_CODE] for path in likely_paths(self.run)] or [[*_ANY_PATH, OPEN, _SOME_CODE]],
        }
        if not self.run.replies and (starts := starts_of_new_functions(self.run, shown)):
            forms[INSERT], forms[ADD] = [], [[path, OPEN, start, _SOME_CODE] for path, start in starts]
        if not self.run.replies and forms[REMOVE] and is_a_block_to_go(self.run, likely):
            forms[EDIT] = []
        refused = [act for act in self.run.acts if act.result.failed and self.run.changes_files(act.call)]
        if (
            forms[EDIT]
            and refused == self.run.acts[-1:] != []
            and self.run.findings.of(refused[0].call.args.get("path", ""))
        ):
            menu.calls.pop("edit_file", None)  # for this step: free to quote anything, a model misquotes
        if self._rivals:
            (form, path, _, _), places = self._rivals
            rest: Sequence = [BETWEEN[form], _ANY_CODE] if form in BETWEEN else ["\n"]
            forms, menu.calls = {form: [[path, OPEN, place, *rest] for place in places]}, {}
        menu.blocks = _blocks(forms)

    def _rewrites_of_the_named_function(self, shown: list[Excerpt]) -> list[Sequence]:
        """A new parameter and its use take two edits of lines, and a small model makes only one."""
        named = set(NAME.findall(self.run.aim)) if self.run.guess.is_to("extend") else set()
        starts = ((e.path, start) for e in shown[:1] for start in function_starts(e))
        return [[path, OPEN, start, _CODE_UP_TO_A_GAP] for path, start in starts if NAME.findall(start)[-1] in named]

    def is_runaway(self, text: str) -> bool:
        old, _, new = text.partition(BETWEEN[EDIT])
        is_too_much = (
            self.run.guess.kind == "set"
            and not is_about_comments(self.run.task)
            and text.startswith(EDIT)
            and len(new) > len(old) + _MOST_NEW_CHARS + len(self.run.task)
        )
        is_too_much |= any(text.startswith(form) and len(text) > most for form, most in _MOST_CHARS.items())
        return self.run.brain.local and is_too_much

    def read(self, reply: Reply) -> list[ToolCall] | None:
        asked, self._rivals = self._rivals, None
        if not (is_usable(self.run) and (written := read_block(reply.text))):
            return None
        call, self._rivals = call_for(self.run, written, asked)
        return [with_its_imports(self.run, call)]


def _lines_for(excerpt: Excerpt) -> Expression:
    return _CODE_UP_TO_A_GAP if is_code(excerpt.path) else _SOME_CODE


def _offer_only(form: str, ways: list[Sequence], menu: Menu) -> None:
    menu.calls, menu.blocks = {}, _blocks({form: ways})


def _blocks(forms: dict[str, list[Sequence]]) -> dict[str, Sequence]:
    return {form: [f"{form} ", *either(ways), CLOSE, _AFTER] for form, ways in forms.items() if ways}


def _addition_to(entries: Excerpt, start: str) -> tuple[str, list[Sequence]] | None:
    """A list on one line is changed. In any other, the new entry follows one that is there."""
    form, indexes = (INSERT, entries.indexes[1:-1]) if entries.indexes[1:] else (EDIT, entries.indexes)
    line = _a_line_of(Excerpt(entries.text, indexes, []))
    return (form, [[entries.path, OPEN, line, BETWEEN[form], start, _SOME_CODE]]) if line else None


def _removals_of(shown: list[Excerpt]) -> list[Sequence]:
    return [[e.path, OPEN, line, "\n"] for e in shown if (line := _a_line_of(e))]


def _around(shown: list[Excerpt], path: str, line: int) -> list[Excerpt]:
    """Only the function that raised. Asked to choose among the frames, a small model takes any."""
    for excerpt in shown:
        if excerpt.path == path and line in excerpt.indexes and (function := excerpt.text.function_at(line)):
            return [Excerpt(excerpt.text, [index for index in excerpt.indexes if index in function.lines], [])]
    return shown


def _other_functions(shown: list[Excerpt], tried: list[tuple[str, int]]) -> list[Excerpt]:
    """Without the functions whose change failed the check."""
    left = []
    for excerpt in shown:
        functions = {excerpt.text.function_at(line) for path, line in tried if path == excerpt.path}
        indexes = [
            i for i in excerpt.indexes if (function := excerpt.text.function_at(i)) and function not in functions
        ]
        left += [Excerpt(excerpt.text, indexes, [])] if indexes else []
    return left


def _other_lines(shown: list[Excerpt], tried: list[tuple[str, int]]) -> list[Sequence]:
    """Edits of the lines that no failed try began at."""
    left = [Excerpt(e.text, [i for i in e.indexes if (e.path, i) not in tried], []) for e in shown]
    return _edits_of(left, of_a_bug=True)


def _without_section_names(shown: list[Excerpt], task: str) -> list[Excerpt]:
    """Offered the name of a section of settings, a model puts a second copy of a setting below it.

    Offered the first line of a collection, it copies all of it out.
    """

    def is_idle(text: Text, index: int) -> bool:
        is_a_nest = text.lines[index].endswith(":") and not is_code(text.path) and len(block_at(text, index)) > 1
        is_a_section = not text.is_prose and (text.opens_section(index) or is_a_nest)
        return opens_a_collection(text, index) or (is_a_section and text.lines[index].strip("[]: ") not in task)

    return [Excerpt(e.text, [i for i in e.indexes if not is_idle(e.text, i)], e.focus) for e in shown]


def _without_comments(excerpt: Excerpt, task: str) -> Excerpt:
    """But for those that the task quotes. To mend a bug, a model would start at a docstring and write code into it."""
    text, quotations = excerpt.text, quotations_in(task)
    quoted = {index for index in excerpt.indexes if any(said in text.lines[index].lower() for said in quotations)}
    return Excerpt(text, [i for i in excerpt.indexes if i in quoted or i not in text.comment_lines], excerpt.focus)


def _edits_of(shown: list[Excerpt], *, of_a_bug: bool, most: int = _MOST_OLD_LINES) -> list[Sequence]:
    olds = ((e.path, _old_lines(e, 2 if of_a_bug else most, of_a_bug=of_a_bug)) for e in shown)
    return [[path, OPEN, old, BETWEEN[EDIT], _ANY_CODE] for path, old in olds if old]


def _a_line_of(excerpt: Excerpt) -> Expression | None:
    lines = (excerpt.text.lines[index] for index in excerpt.indexes[:_MOST_LINES])
    return one_of_lines([[line] for line in lines if is_quotable(line)], 1)


def _old_lines(excerpt: Excerpt, most: int, *, of_a_bug: bool) -> Expression | None:
    """Offered the line that opens a block, a model takes it, whatever is wrong, and copies the block out."""
    text = excerpt.text
    openers = {d.signature for d in text.outline.definitions if len(d.lines) > 1}
    if of_a_bug:
        openers |= text.comment_lines
    else:
        openers -= {index for index in openers if _WITH_A_DEFAULT.search(text.lines[index])}
    offered = [i for i in excerpt.indexes[:_MOST_LINES] if i not in openers and is_quotable(text.lines[i])]
    groups: list[list[str]] = []
    for previous, index in pairwise([-1, *offered]):
        if not groups or any(map(str.strip, text.lines[previous + 1 : index])):
            groups.append([])
        groups[-1].append(text.lines[index])
    return one_of_lines(groups, most)


def function_starts(excerpt: Excerpt) -> Iterator[str]:
    """Of the short functions that were shown whole. Given up to the name, a model adds no imports or class."""
    text, shown = excerpt.text, set(excerpt.indexes)
    for function in text.outline.definitions:
        code = [index for index in function.lines if text.lines[index].strip() and index not in text.comment_lines]
        if function.is_function and shown.issuperset(code) and len(code) <= _MOST_REWRITTEN_LINES:
            line = text.lines[function.signature]
            yield line[: line.find(function.name) + len(function.name)]
