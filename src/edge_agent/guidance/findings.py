"""The parts of the workspace that the model has been shown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from ..events import Change, Look
from ..finding.excerpts import Excerpt, whole
from .readable import Readable

FEW_PASSAGES = 40  # among so few, the right one is nearly always shown
LIKELY_LINE = 0.5  # odds
MOST_LINES_ALIGNED = 20_000


@dataclass
class Findings:
    paths: list[str] = field(default_factory=list)  # of the whole tree
    named: list[str] = field(default_factory=list)  # files that the task names
    passages: list[Excerpt] = field(default_factory=list)  # one for each file, the likeliest first
    surveys: list[Look] = field(default_factory=list)  # a map of the files, a table's columns
    raised_at: tuple[str, int] | None = None  # the innermost line of a traceback
    new_function: str = ""  # that the task writes out, and the project lacks
    needs_search: bool = False  # the task is in other words than the files, so the model searches first
    fell_short: bool = False  # the model made up an answer, so a search shows other passages
    absent_words: set[str] = field(default_factory=set)  # of the task, which no searched file holds
    rivals: int = 0  # how many passages the shown ones were chosen from
    odds: dict[tuple[str, int], float] = field(default_factory=dict)  # of each line, that the task is about it
    was_polled: bool = False  # the odds hold the model's opinion too
    tables: dict[str, dict[str, str]] = field(default_factory=dict)  # that were shown, with the columns of flat ones
    tables_lead: bool = False  # they are likelier to hold the answer than the passages
    withheld: dict[str, str] = field(default_factory=dict)  # files that the task names and may not be read, and why

    def looks(self) -> list[Look]:
        steps = list(self.surveys)
        for excerpt in self.passages:
            lines = {} if excerpt.is_whole else {"start": excerpt.indexes[0] + 1, "end": excerpt.indexes[-1] + 1}
            steps.append(Look(action="read_file", input={"path": excerpt.path, **lines}, text=excerpt.content))
        return steps

    def shown(self) -> list[str]:
        """As the model reads it. The best passage or table comes last, next to the task."""
        passages = (shown_as(excerpt.path, excerpt.content) for excerpt in reversed(self.passages))
        if self.tables_lead:
            return [*passages, *(survey.text for survey in reversed(self.surveys))]
        return [*(survey.text for survey in self.surveys), *passages]

    def of(self, path: str) -> Excerpt | None:
        return next((excerpt for excerpt in self.passages if excerpt.path == path), None)

    def add(self, excerpts: Iterable[Excerpt]) -> None:
        for excerpt in excerpts:
            if known := self.of(excerpt.path):
                known.indexes = sorted({*known.indexes, *excerpt.indexes})
                known.focus = [*known.focus, *excerpt.focus]
            else:
                self.passages.append(excerpt)

    def refresh(self, files: Readable, changes: Iterable[Change]) -> None:
        """Follows the shown lines to where a change has moved them. The new lines count as shown."""
        files.forget()
        for change in changes:
            if not (excerpt := self.of(change.moved_from or change.path)):
                new = files.text(change.path) if change.created and not change.moved_from else None
                self.passages[:0] = [whole(new)] if new and new.lines else []
                continue
            text = files.text(change.path)
            if text is None or len(text.lines) > MOST_LINES_ALIGNED:
                self.passages.remove(excerpt)
                continue
            blocks = SequenceMatcher(None, excerpt.text.lines, text.lines).get_matching_blocks()
            moved = {old + step: new + step for old, new, size in blocks for step in range(size)}
            written = set(range(len(text.lines))) - set(moved.values())
            excerpt.indexes = sorted({*(moved[index] for index in excerpt.indexes if index in moved), *written})
            excerpt.focus = [moved[index] for index in excerpt.focus if index in moved]
            own = {
                (text.path, moved[i]): x for (path, i), x in self.odds.items() if path == excerpt.path and i in moved
            }
            self.odds = {place: share for place, share in self.odds.items() if place[0] != excerpt.path} | own
            excerpt.text = text
            if not excerpt.indexes:
                self.passages.remove(excerpt)


def first_line_of(change: Change) -> int:
    hunk = re.search(r"^@@ \S+ \+(\d+).*\n((?: .*\n)*)", change.diff, re.MULTILINE)
    return max(int(hunk[1]) - 1, 0) + hunk[2].count("\n") if hunk else 0


def removed_and_added(change: Change) -> tuple[list[str], list[str]]:
    lines = change.diff.split("\n")[2:]
    return [x[1:] for x in lines if x.startswith("-")], [x[1:] for x in lines if x.startswith("+")]


def shown_as(path: str, content: str) -> str:
    return f"{path}:\n```\n{content}\n```"
