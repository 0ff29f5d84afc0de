"""The tables that a question is about. Their rows often share no word with it, so their columns count too."""

from contextlib import suppress

from ..errors import ToolError
from ..finding.ranking import Query, Ranked, rank_lines
from ..finding.roles import role_of
from ..finding.words import telling_words, words_in
from ..tools import tables
from .state import RunState

_MOST_COMPARED = 8
_SMALL_BYTES = 5_000_000  # a larger table is opened only if the question's words lead to it
_RIVAL = 1.0  # how far a second table's score may lie below the best


def likely_tables(run: RunState, query: Query, ranked: Ranked) -> dict[str, str]:
    """One or two paths, the likeliest first, each with what the model is told of it."""
    rows = {p.text.path: p.text.lines[p.lines.start][:200] for _, p in reversed(ranked) if _matches(query, p.words)}
    told, gists = {}, []
    for path in _candidates(run, query, ranked)[:_MOST_COMPARED]:
        with suppress(ToolError, OSError):
            told[path], row = tables.describe(run.workspace, path), rows.get(path, "")
            gists.append(f"{path} {' '.join(tables.columns(run.workspace, path))} {row} {told[path]}")
            if path.endswith(".log") and row not in told[path]:  # its first lines tell little
                told[path] += f"\nOne of its lines: {row}"
    best, paths = rank_lines(query.text, gists, run.encoder)[: 1 + query.about_rows], list(told)
    return {paths[at]: told[paths[at]] for score, at in best if query.named or score > best[0][0] - _RIVAL}


def singles_out_rows(ranked: Ranked, paths: list[str]) -> bool:
    """Whether one or two rows match far better than the rest, as for a look-up."""
    rows = [(score, passage) for score, passage in ranked if passage.text.path in paths]
    if not rows or rows[0][1].lines.start == 0 or len(rows[0][1].lines) > 2:  # a passage of JSON holds many rows
        return False
    return all(score < rows[0][0] - 2 for score, _ in rows[2:3])


def _candidates(run: RunState, query: Query, ranked: Ranked) -> list[str]:
    if query.about_rows and (named := list(filter(tables.is_table, query.named))):
        return named
    words = set(telling_words(query.text))
    matched = list(dict.fromkeys([*query.named, *(p.text.path for _, p in ranked[:200] if _matches(query, p.words))]))
    data = [path for path in run.findings.paths if role_of(path) == "data" and tables.is_table(path)]
    by_name = [path for path in data[:1000] if words.intersection(words_in(path.rpartition("/")[2]))]
    if not query.about_rows:  # the wording asks for no sum, but many rows bear on it
        leads = [*(path for path in matched[:1] if path in data), *by_name]
        return [] if query.named else [path for path in dict.fromkeys(leads) if not singles_out_rows(ranked, [path])]
    leads = [path for path in matched[:6] if path in data or (path == matched[0] and tables.is_table(path))]
    if run.guess.kind != "table":
        return list(dict.fromkeys([*(path for path in leads if path in matched[:2]), *by_name]))
    return list(dict.fromkeys([*leads, *by_name, *(path for path in data[:_MOST_COMPARED] if _is_small(run, path))]))


def _matches(query: Query, words: dict[str, int]) -> bool:
    return bool(query.rarity.keys() & words.keys())


def _is_small(run: RunState, path: str) -> bool:
    with suppress(ToolError, OSError):
        return run.workspace.existing(path).stat().st_size <= _SMALL_BYTES
    return False
