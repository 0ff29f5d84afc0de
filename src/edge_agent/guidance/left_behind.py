"""A value often stands in several places. A small model stops after the first."""

import re

from ..events import Change
from ..finding.excerpts import Excerpt
from ..finding.passages import KEY, Text
from ..finding.roles import role_of
from ..finding.syntax import outline
from ..finding.words import parts_of, telling_words, words_in
from ..tools.reading import decode
from .findings import first_line_of, removed_and_added
from .forms import is_quotable
from .state import RunState

_NUMBER = re.compile(r"(?<![\w.,])\d+,\d\d(?![\w,]|\.\d)|(?<![\w.])\d+(?:\.\d+)*(?=[a-z]{0,2}\b)(?!\.\d)")
_LONG_NUMBER = re.compile(r"\d{2,}(?: \d{2,})+|\d{6,}")  # such as a telephone's
_BARE_NAME = re.compile(r"(?<![\w.])\w+")
_MOST_LINES, _MOST_PASSAGES = 4, 20


def lines_left_behind(run: RunState) -> list[str]:
    found = ((excerpt, index) for path, index in places_left_behind(run) if (excerpt := run.findings.of(path)))
    return [f"{excerpt.path}: {excerpt.text.lines[index].strip()[:120]}" for excerpt, index in found]


def reminder_of(lines: list[str]) -> str:
    return "\n".join(["These lines still have the old value:", *lines, "Change those that the task means."])


def places_left_behind(run: RunState) -> list[tuple[str, int]]:
    """Shown lines with a number that the run has replaced elsewhere by one of the task's.

    A plain number may be there by chance, so its line or its path must also share a word with the task.
    """
    if not (replaced := _replaced_numbers(run)):
        return [(e.path, index) for e in uses_of_removed_functions(run) for index in e.indexes][:_MOST_LINES]
    named = _words_for_other_files(run)
    asked = set(telling_words(run.task)) - set(words_in(" ".join(run.changed)))
    left = []
    for excerpt in run.findings.passages:
        text = excerpt.text
        for index in excerpt.indexes if role_of(text.path) != "history" else ():
            if index in text.comment_lines and text.path not in run.changed and not run.guess.is_thorough:
                continue  # it is about the code beside it
            old = replaced.intersection(_NUMBER.findall(text.lines[index])) if is_quotable(text.lines[index]) else ()
            place = words_in("\n".join(text.lines[at] for at in (*text.headings(index), index)))
            is_meant = named.intersection(words_in(text.path)) or any(
                not w.isdigit() for w in asked.intersection(place)
            )
            if (
                old
                and (is_meant or any(n.count(".") > 1 for n in old))
                and not _is_in_a_rival_section(run, text, index)
            ):
                left.append((text.path, index))
    return left[:_MOST_LINES]


def is_a_twin_left(run: RunState) -> bool:
    """Whether another file has the changed setting too, as `requires-python` is `python_requires`."""
    changed = [_key_words(line) for change in run.changes for line in removed_and_added(change)[0]]
    left = ((path, run.findings.of(path), index) for path, index in places_left_behind(run))
    keys = (_key_words(shown.text.lines[index]) for path, shown, index in left if shown and path not in run.changed)
    return any(key and key in changed for key in keys)


def unshown_lines_left_behind(run: RunState) -> list[Excerpt]:
    """One line of each file that the task speaks of, or that has an old number too long to be there by chance."""
    if not (replaced := _replaced_numbers(run)):
        return uses_of_removed_functions(run)
    gone = "\n".join(line for change in run.changes for line in removed_and_added(change)[0])
    long = [number for number in _LONG_NUMBER.findall(gone) if replaced.intersection(number.split())]
    named = _words_for_other_files(run)
    found: dict[str, Excerpt] = {}
    for _, passage in run.finder.search(run.finder.query(f"{run.aim} {' '.join(replaced)}"))[:_MOST_PASSAGES]:
        text, is_named = passage.text, named.intersection(words_in(passage.text.path))
        for index in passage.lines if text.path not in (*found, *run.changed) and not text.is_rows else ():
            line = text.lines[index]
            if any(number in line for number in long) or (is_named and replaced.intersection(_NUMBER.findall(line))):
                found.setdefault(text.path, Excerpt(text, [index], []))
    return list(found.values())


def uses_of_removed_functions(run: RunState) -> list[Excerpt]:
    """In the file that defined them, such as in its list of exports."""
    found = []
    for path, (before, _) in run.first_and_last.items() if run.guess.is_to("remove") else ():
        if not (before and (text := run.files.text(path))):
            continue
        was, now = (
            {d.name for d in o.definitions if not d.parent} for o in (outline(path, decode(before)), text.outline)
        )
        code = (index for index in range(len(text.lines)) if index not in text.comment_lines) if was - now else ()
        if uses := [index for index in code if (was - now).intersection(_BARE_NAME.findall(text.lines[index]))]:
            found.append(Excerpt(text, uses[:_MOST_LINES], []))
    return found


def _key_words(line: str) -> set[str]:
    return set(parts_of(key[1])) if (key := KEY.match(line[:200])) else set()


def _is_in_a_rival_section(run: RunState, text: Text, index: int) -> bool:
    """The task names the section of settings that was changed, and not this one."""

    def said_of(line: int) -> set[str]:
        return set(telling_words(run.aim)).intersection(words_in("\n".join(text.lines[i] for i in text.headings(line))))

    changed = (first_line_of(change) for change in run.changes if change.path == text.path)
    return not text.is_prose and any(said_of(line) > said_of(index) for line in changed if line < len(text.lines))


def numbers_replaced_by(changes: list[Change]) -> tuple[set[str], set[str]]:
    """The old ones and the new."""
    sides = [removed_and_added(change) for change in changes]
    removed, added = ({n for lines in sides for x in lines[side] for n in _NUMBER.findall(x)} for side in (0, 1))
    return removed - added, added - removed


def _replaced_numbers(run: RunState) -> set[str]:
    said = set(_NUMBER.findall(run.task))
    old = numbers_replaced_by([c for c in run.changes if said & numbers_replaced_by([c])[1]])[0]
    old -= set(_NUMBER.findall(run.job.task.replace(run.task, "")))  # another part of the task sees to those
    return old if run.guess.kind in ("set", "rename") and not run.was_declined else set()


def _words_for_other_files(run: RunState) -> set[str]:
    """The task's words that nothing about the changes accounts for."""
    changed = "\n".join(f"{change.path}\n{change.diff}" for change in run.changes)
    return {word for word in telling_words(run.aim) if not word.isdigit()} - set(words_in(changed))
