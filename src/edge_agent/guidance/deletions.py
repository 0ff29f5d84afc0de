"""A request to delete something may mean a file, or a thing inside one. Asked, a small model deletes the file."""

import posixpath
from itertools import islice

from ..finding.blocks import is_meant_whole, words_naming
from ..finding.mentions import words_for_paths
from ..finding.passages import Text
from ..finding.ranking import Query, Ranked
from ..finding.words import telling_words, words_in
from ..tools import walking
from .state import RunState
from .whole_folders import MOST_FILES, endings_in

_MOST_PASSAGES, _MOST_PATHS, _MOST_LINES = 3, 5000, 2000


def means_a_block(query: Query, ranked: Ranked, paths: list[str]) -> bool:
    """Whether the task names a block by a word that no path has, in the file that it says most of."""
    held_by = words_for_paths(query.text)
    said = {path: held_by(path) for path in paths[:_MOST_PATHS]}
    of_files, most = set().union(*said.values()), max(map(len, said.values()), default=0)
    for _, passage in ranked[:_MOST_PASSAGES]:
        text = passage.text
        if text.path in query.named if query.named else len(said.get(text.path, ())) == most:
            for index in (*passage.headings, *passage.lines):
                if words_naming(text, index, query.text) - of_files and is_meant_whole(text, index, query.text):
                    return True
    return False


def ignored_files_spoken_of(run: RunState) -> list[str]:
    """Leftovers are what people most often delete, and git ignores them. Of a folder, only the first files."""
    root, endings, held_by = run.workspace.root, endings_in(run.aim), words_for_paths(run.aim)
    found: list[str] = []
    for path in walking.ignored(root, root, _MOST_PATHS):
        if path.endswith("/") and held_by(posixpath.basename(path[:-1])):
            found += islice(walking.with_ignored(root, root / path), MOST_FILES + 1)
        elif path.lower().endswith(endings):
            found.append(path)
    return [path for path in found if path.isprintable() and run.files.exists(path)]


def files_to_offer(run: RunState) -> list[str]:
    """Where the task reads more like a removal of lines, only files that it speaks of as a whole."""
    held_by = words_for_paths(run.aim)
    held = {path: frozenset(held_by(path)) for path in run.findings.paths[:_MOST_PATHS]}
    if run.guess.kind == "delete":
        endings = endings_in(run.aim)
        if typed := [path for path in held if path.lower().endswith(endings)]:
            return list(dict.fromkeys([*typed, *run.findings.named]))
        # A model starts with the bare name, and the grammar turns that into any path with the same first letters.
        is_clear = any(len(words) > 1 for words in held.values()) and not run.job.history
        return [path for path in run.findings.paths if not is_clear or held.get(path) or path in run.findings.named]
    kinds = set(held.values())
    said = [path for path, words in held.items() if words and not any(words < other for other in kinds)]
    return [path for path in said if not ((shown := run.findings.of(path)) and _speaks_of_lines(run.aim, shown.text))]


def is_not_spoken_of(run: RunState, path: str) -> bool:
    """Whether the task's words lead to other paths, or to a few lines of the file."""
    if path in run.changed or run.job.history:
        return False
    held_by, text = words_for_paths(run.aim), run.files.text(path)
    means_lines = bool(text and _speaks_of_lines(run.aim, text))
    folder = posixpath.dirname(path)
    siblings = (other for other in run.findings.paths[:_MOST_PATHS] if posixpath.dirname(other) == folder)
    if path not in run.findings.named and not run.changes and any(held_by(path) < held_by(it) for it in siblings):
        return True  # the task says more of that one, as of "notes - Copy.txt" beside "notes.txt"
    if path in run.findings.named or held_by(path):
        return means_lines and run.guess.is_to("remove")
    return means_lines or any(map(held_by, run.findings.paths[:_MOST_PATHS]))


def _speaks_of_lines(aim: str, text: Text) -> bool:
    """Of a few, and not of the title."""
    asked = set(telling_words(aim)) - words_for_paths(aim)(text.path)
    hits = [not asked.isdisjoint(words_in(line[:600])) for line in text.lines[:_MOST_LINES] if line.strip()]
    return any(hits) and not hits[0] and 3 * sum(hits) <= len(hits)
