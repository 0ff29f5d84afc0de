"""Questions that a list answers better than a passage: which files there are, and where all of something is."""

import os
import re
from itertools import islice

from ...common.keys import redact
from ...common.token_count import clip
from ...events import Look
from .ranking import Tree
from .terms import Term

_ASKS_FOR_FILES = re.compile(r"\b(?:list|show|what|which|how many)\b(?: [\w.*']+){0,4}? files\b", re.IGNORECASE)
_ASKS_FOR_ALL = re.compile(
    r"\b(?:find|list|show)(?: me)? (?:all|every|the \w+s\b|\w+s\b)|\bwhere\b.* (?:used|called)\b", re.I
)
_ASKS_FOR_LENGTH = re.compile(r"\bhow many (?:lines|rows)(?: (?:does|are in|are there in|in|has)) ", re.IGNORECASE)
_ENDINGS = {"python": ".py", "javascript": ".js", "typescript": ".ts", "markdown": ".md", "rust": ".rs", "text": ".txt"}
_NOT_A_SUBJECT = frozenset(("list", "project", "directory", "directories", "folders", "workspace", "exist", "contain"))
_MAX_HITS = 15


def survey(tree: Tree, task: str, terms: list[Term], named: list[str], budget: int) -> list[Look]:
    """Nothing for any other question."""
    if named:
        documents = map(tree.document, named if _ASKS_FOR_LENGTH.search(task) else ())
        return [
            Look(action="read_file", input={"path": d.path}, text=f"{d.path} has {len(d.lines)} lines.")
            for d in documents
            if d.whole
        ]
    endings = {os.path.splitext(path)[1].lower() for path in tree.paths}
    kinds = {term: _ENDINGS.get(term.text.lower(), "." + term.text.lower().lstrip(".")) for term in terms}
    subjects = [term for term in terms if kinds[term] not in endings and term.text.lower() not in _NOT_A_SUBJECT]
    if _ASKS_FOR_FILES.search(task) and not subjects:
        return [listing(tree, budget, next((kind for kind in kinds.values() if kind in endings), ""))]
    name = next((term for term in subjects if term.exact), None)
    if (
        name
        and (_ASKS_FOR_FILES.search(task) or _ASKS_FOR_ALL.search(task))
        and (holders := tree.holders_of(name.text))
    ):
        if _ASKS_FOR_FILES.search(task):
            return [
                Look(action="grep", input={"pattern": name.text}, text=f"{name.text} is in {_counted(holders, budget)}")
            ]
        hits = (
            f"{path}:{number}: {line.strip()[:100]}"
            for path in holders
            for number, line in enumerate(tree.document(path).lines, 1)
            if name.text in line
        )
        shown = [*islice(hits, _MAX_HITS), *(["..."] if next(hits, None) else [])]
        return [Look(action="grep", input={"pattern": name.text}, text=redact(clip("\n".join(shown), budget, "\n...")))]
    return []


def listing(tree: Tree, budget: int, ending: str = "") -> Look:
    paths = [path for path in tree.paths if path.lower().endswith(ending)]
    return Look(action="search_files", input={"glob": f"*{ending}"}, text=_counted(paths, budget))


def _counted(paths: list[str], budget: int) -> str:
    return f"{len(paths)} files:\n" + clip("\n".join(paths[:200]), budget, "\n...")
