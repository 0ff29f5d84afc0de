"""The tables that a question is about. Their rows often share no word with it, so their columns count too."""

import re
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from ..errors import ToolError
from ..finding.passages import Passage, Text
from ..finding.ranking import Query, Ranked, rank_lines
from ..finding.roles import role_of
from ..finding.words import as_prose, telling_words, words_in
from ..tools import tables
from ..tools.tables.in_text import is_a_note, is_a_value, tables_in
from .state import RunState
from .table_hints import values_spoken_of, with_meanings
from .table_series import table_for

_MOST_COMPARED, _MOST_NOTES = 12, 60
_CODE = re.compile(r"\b[A-Za-z]{1,8}-?\d{2,12}\b")
_RECORDS = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[\s*\{")
_SMALL_BYTES = 5_000_000  # a larger table is opened only if the question's words lead to it
_RIVAL = 1.5  # how far another table's score may lie below the best
_AS_ALIKE = 0.07  # likewise, the cosine between its columns and the question
_MOST_SHOWN = 3
_MANY_ROWS, _TITLE_LINES = 5, 5


def likely_tables(run: RunState, query: Query, ranked: Ranked) -> dict[str, str]:
    """A few paths, the likeliest first, each with what the model is told of it."""
    rows = {p.text.path: p.text.lines[p.lines.start][:200] for _, p in reversed(ranked) if _matches(query, p.words)}
    told, headers, gists = {}, [], []
    task, notes = query.text[:1000], list(dict.fromkeys(p.text for _, p in ranked if p.text.is_prose))[:_MOST_NOTES]
    meant = (table_for(run, path, task) for path in _candidates(run, query, ranked)[: 3 * _MOST_COMPARED])
    for path in list(dict.fromkeys(meant))[:_MOST_COMPARED]:
        with suppress(ToolError, OSError):
            described, row = with_meanings(tables.describe(run.workspace, path, task), notes), rows.get(path, "")
            told[path] = "\n".join([described, *values_spoken_of(task, described, tables.values(run.workspace, path))])
            headers.append(f"{path} {' '.join(tables.columns(run.workspace, path))}")
            gists.append(f"{headers[-1]} {row} {told[path]}")
            if is_a_log(run, path) and row not in told[path]:  # its first lines tell little
                told[path] += f"\nOne of its lines: {row}"
    if not told:
        return {}
    ((most, best), *others), paths = rank_lines(query.text, gists, run.encoder), list(told)
    # One word in a cell can put a table far ahead, though its columns have nothing to do with the question.
    alike = run.encoder.likeness(query.text[:1000], list(map(as_prose, headers))) if run.encoder else []
    rivals = [at for score, at in others if query.named or score > most - _RIVAL]
    by_columns = sorted(
        (at for _, at in others if alike and alike[at] > alike[best] - _AS_ALIKE), key=alike.__getitem__
    )
    shown = list(dict.fromkeys([best, *by_columns[-1:], *by_columns[-2:-1] * (not rivals), *rivals]))
    return {paths[at]: told[paths[at]] for at in shown[: _MOST_SHOWN if query.about_rows else 1]}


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


def _candidates(run: RunState, query: Query, ranked: Ranked) -> list[str]:
    if query.about_rows and (named := [path for path in query.named if _holds_a_table(run, path)]):
        return named
    words = set(telling_words(query.text))
    matched = list(dict.fromkeys([*query.named, *(p.text.path for _, p in ranked[:200] if _matches(query, p.words))]))
    data = [path for path in run.findings.paths if role_of(path) == "data" and tables.is_table(path)]
    lists = (path for path in run.findings.paths if path.endswith(".json") and role_of(path) == "settings")
    data += [path for path in islice(lists, _MOST_COMPARED) if _RECORDS.match(run.files.start(path))]
    data += dict.fromkeys(p.text.path for _, p in ranked[:200] if p.text.is_log and not tables.is_table(p.text.path))
    if query.about_rows:
        data += [text.path for text in dict.fromkeys(p.text for _, p in ranked) if _rows_in_a_note(text)]
    by_name = [path for path in data[:1000] if words.intersection(words_in(path.rpartition("/")[2]))]
    if not query.about_rows:  # the wording asks for no sum, but many rows bear on it
        rows = Counter(p.text.path for s, p in ranked[:30] if s > ranked[0][0] - _RIVAL and _matches(query, p.words))
        leads = [path for path in matched[:3] if path in data and (path == matched[0] or rows[path] > _MANY_ROWS)]
        leads += by_name
        return [] if query.named else [path for path in dict.fromkeys(leads) if not singles_out_rows(ranked, [path])]
    leads = [path for path in matched[:6] if path in data or (path == matched[0] and tables.is_table(path))]
    if run.guess.kind != "table":
        return list(dict.fromkeys([*(path for path in leads if path in matched[:2]), *by_name]))
    return list(dict.fromkeys([*leads, *by_name, *(path for path in data[: 3 * _MOST_COMPARED] if _is_small(run, path))]))


def _matches(query: Query, words: dict[str, int]) -> bool:
    return bool(query.rarity.keys() & words.keys())


def _is_small(run: RunState, path: str) -> bool:
    with suppress(ToolError, OSError):
        return run.workspace.existing(path).stat().st_size <= _SMALL_BYTES
    return False
