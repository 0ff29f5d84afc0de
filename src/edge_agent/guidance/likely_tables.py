"""The tables that a question is about. Their rows often share no word with it, so their columns count too."""

import re
from collections.abc import Container
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ..errors import ToolError
from ..finding.passages import Passage, Text
from ..finding.ranking import Query, Ranked
from ..finding.roles import role_of
from ..finding.words import telling_words, words_in
from ..tools import tables
from ..tools.tables.in_text import is_a_note, is_a_value, tables_in
from .guess import QUESTIONS
from .state import RunState
from .table_hints import values_spoken_of, with_meanings
from .table_odds import Candidate, odds_of, signs_of
from .table_series import table_for

_MOST_COMPARED, _MOST_NOTES = 12, 60
_CODE = re.compile(r"\b[A-Za-z]{1,8}-?\d{2,12}\b")
_RECORDS = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[\s*\{")
_SMALL_BYTES = 5_000_000  # a larger table is opened only if the question's words lead to it
_NEAR_THE_TOP = 20  # passages
_NO_ODDS = 1e-9
_MANY_ROWS, _TITLE_LINES = 5, 5


class Sources(NamedTuple):
    """Where the answer may be."""

    tables: list[tuple[Candidate, float]]  # with their odds, the likeliest first
    other: Passage | None = None  # the best of all else

    @property
    def other_odds(self) -> float:
        return max(1 - sum(odds for _, odds in self.tables), _NO_ODDS)


def likely_sources(run: RunState, query: Query, ranked: Ranked) -> Sources:
    found, signs = weighed_tables(run, query, ranked)
    other = next((passage for _, passage in ranked if not is_of_a_table(passage)), None)
    if any(table.path in query.named for table in found):
        return Sources([(table, 1 / len(found)) for table in found])
    odds = odds_of(signs if other else signs[:-1], with_meaning=run.encoder is not None) if found else []
    return Sources(sorted(zip(found, odds, strict=False), key=lambda pair: -pair[1]), other)


def weighed_tables(run: RunState, query: Query, ranked: Ranked) -> tuple[list[Candidate], list[dict[str, float]]]:
    """With the signs of each, and those of all else."""
    task, notes = query.text[:1000], list(dict.fromkeys(p.text for _, p in ranked if p.text.is_prose))[:_MOST_NOTES]
    best = {p.text.path: (score, p) for score, p in reversed(ranked[:400]) if is_of_a_table(p)}
    meant = {path: table_for(run, path, task) for path in _paths_of_tables(run, query, ranked)[: 3 * _MOST_COMPARED]}
    found = []
    for path in list(dict.fromkeys(meant.values()))[:_MOST_COMPARED]:
        with suppress(ToolError, OSError):
            matches = (best[member] for member in tables.members(run.workspace, path) if member in best)
            score, passage = max(matches, key=lambda pair: pair[0], default=(None, None))
            told, values = (
                with_meanings(tables.describe(run.workspace, path, task), notes),
                tables.values(run.workspace, path),
            )
            lines = [told, *values_spoken_of(task, told, values)]
            row = passage.text.lines[passage.lines.start][:200] if passage and _matches(query, passage.words) else ""
            if is_a_log(run, path) and row not in told:  # its first lines tell little
                lines.append(f"One of its lines: {row}")
            found.append(Candidate(path, tables.columns(run.workspace, path), "\n".join(lines), values, score))
    best_note = next((score for score, passage in ranked if not is_of_a_table(passage)), None)
    asks_for_rows = run.guess.odds["table"] / sum(run.guess.odds[kind] for kind in QUESTIONS)
    return found, signs_of(query, found, best_note, asks_for_rows, run.encoder) if found else []


def _paths_of_tables(run: RunState, query: Query, ranked: Ranked) -> list[str]:
    """Those that the question's words lead to come first. Only for them is a large file opened."""
    named = [path for path in query.named if query.about_rows and _holds_a_table(run, path)]
    if named or (query.named and not query.about_rows):
        return named
    paths, words = run.findings.paths, set(telling_words(query.text))
    data = [path for path in paths if role_of(path) == "data" and tables.is_table(path)]
    lists = (path for path in paths if path.endswith(".json") and role_of(path) == "settings")
    data += [path for path in islice(lists, _MOST_COMPARED) if _RECORDS.match(run.files.start(path))]
    texts = dict.fromkeys(passage.text for _, passage in ranked)
    data += [text.path for text in texts if text.is_log or (role_of(text.path) == "docs" and _rows_in_a_note(text))]
    matched = dict.fromkeys(p.text.path for _, p in ranked[:200] if _matches(query, p.words))
    leads = [path for path in matched if path in data]
    leads += [path for path in data[:1000] if words.intersection(words_in(path.rpartition("/")[2]))]
    if not (query.about_rows or any(p.text.path in leads for _, p in ranked[:_NEAR_THE_TOP])):
        return []
    return list(dict.fromkeys([*leads, *(path for path in data[: 3 * _MOST_COMPARED] if _is_small(run, path))]))


def is_a_log(run: RunState, path: str) -> bool:
    return path.lower().endswith(".log") or bool(not tables.is_table(path) and (t := run.files.text(path)) and t.is_log)


def is_of_a_table(passage: Passage) -> bool:
    text = passage.text
    return text.is_log or tables.is_table(text.path) or not _rows_in_a_note(text).isdisjoint(passage.lines)


def _holds_a_table(run: RunState, path: str) -> bool:
    return tables.is_table(path) or bool((text := run.files.text(path)) and (text.is_log or _rows_in_a_note(text)))


@lru_cache(maxsize=2 * _MOST_NOTES)
def _rows_in_a_note(text: Text) -> set[int]:
    """The lines of its longest table. A short one is read as it stands, and one without numbers has no sums."""
    for table in tables_in(text.lines)[:1] if is_a_note(text.path) and not text.is_log else ():
        if len(table.rows) > _MANY_ROWS + 1 and any(map(is_a_value, table.rows[1] + table.rows[2])):
            return set(table.lines)
    return set()


def singles_out_rows(ranked: Ranked, paths: Container[str]) -> bool:
    """Whether one or two rows match far better than the rest, as for a look-up."""
    rows = [(score, passage) for score, passage in ranked if passage.text.path in paths]
    if not rows or rows[0][1].lines.start == 0 or len(rows[0][1].lines) > 2:  # a passage of JSON holds many rows
        return False
    text, at = rows[0][1].text, rows[0][1].lines.start
    if (
        at < _TITLE_LINES
        and not re.search(r"\d", text.lines[at])
        and re.search(r"\d", "".join(text.lines[at + 1 :][:1]))
    ):
        return False  # the header, below a title
    return all(score < rows[0][0] - 2 for score, _ in rows[2:3])


def without_near_codes(ranked: Ranked, task: str) -> Ranked:
    """Where rows hold a code that the task gives, such as MW107, the others go: a model takes MW101 for it."""
    codes = {code.lower() for code in _CODE.findall(task[:1000])}
    rows = [passage for _, passage in ranked[:200] if passage.text.is_rows] if codes else []
    holding = {id(row) for row in rows if not codes.isdisjoint(_CODE.findall(row.content.lower()))}
    return [pair for pair in ranked if not (holding and pair[1].text.is_rows) or id(pair[1]) in holding]


def _matches(query: Query, words: dict[str, int]) -> bool:
    return bool(query.rarity.keys() & words.keys())


def _is_small(run: RunState, path: str) -> bool:
    with suppress(ToolError, OSError):
        return run.workspace.existing(path).stat().st_size <= _SMALL_BYTES
    return False
