"""Which files and lines a task is most likely about. Rare terms count most, as in any search engine."""

import math
import os
import re
import time
from dataclasses import dataclass
from itertools import islice

from ...tools.reading import decode
from ...tools.searching import text_blocks
from ...tools.workspace import Workspace
from .passages import Document, defined_name, is_declaration
from .terms import Term, lowered, words_of

MAX_FILES = 50_000
_MAX_BLOCKS = 6  # of one file: about 20 MB
_MAX_BYTES = 200_000_000
_MAX_SECONDS = 3
_FILES_TO_RANK = 25
_PLACES_PER_TERM = 12
_SELDOM_MEANT = re.compile(
    r"(?:^|/)(?:node_modules|\.?venv|site-packages|__pycache__|dist|build|vendor|\.\w+_cache)/|\.min\.js$|[.-]lock(?:\.\w+)?$"
)
_NOT_UTF8 = re.compile("[\ud800-\udfff]")
_TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__)/|(?:^|/)test_|[._](?:test|spec)\.")


@dataclass(frozen=True)
class Place:
    document: Document
    index: int
    score: float
    terms: frozenset[Term]  # on the line or around it


class Tree:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        spellable = (path for path in workspace.files() if path.isascii() or not _NOT_UTF8.search(path))
        self.paths = sorted(islice(spellable, MAX_FILES), key=lambda path: bool(_SELDOM_MEANT.search(path)))
        self.complete = len(self.paths) < MAX_FILES  # whether a search saw everything
        self._contents: dict[str, bytes] = {}
        self._documents: dict[str, Document] = {}

    def named_in(self, text: str) -> dict[str, list[str]]:
        """The words that name files, each with the files that it may mean."""
        by_name: dict[str, list[str]] = {}
        for path in self.paths:
            name = path.rpartition("/")[2].lower()
            by_name.setdefault(name, []).append(path)
            if name.startswith(("readme.", "changelog.", "license.", "contributing.")):
                by_name.setdefault(name.partition(".")[0], []).append(path)
        named = {}
        for word in words_of(text):
            wanted = word.lower().removeprefix(f"{self._workspace.root}/".lower()).lstrip("/")
            paths = by_name.get(wanted.rpartition("/")[2], [])
            paths = [path for path in paths if "/" not in wanted or f"/{path.lower()}".endswith(f"/{wanted}")]
            if paths:
                named[word] = [path for path in paths if path.lower() == wanted] or paths[:_FILES_TO_RANK]
        for name, paths in by_name.items():
            if " " in name and name in text.lower():
                named[name] = paths
        return named

    def document(self, path: str) -> Document:
        if path not in self._documents:
            content = self._content(path)
            whole = len(content) < (_MAX_BLOCKS - 1) << 22
            self._documents[path] = Document(path, decode(content), whole)
        return self._documents[path]

    def counts(self, terms: list[Term], first: list[str]) -> dict[str, dict[Term, int]]:
        """How often each stem occurs in each file that has any."""
        needles = [(term, term.stem.encode(errors="replace")) for term in terms]
        ascii_only = all(term.stem.isascii() for term in terms)
        counts, room, deadline = {}, _MAX_BYTES, time.monotonic() + _MAX_SECONDS
        for path in dict.fromkeys([*first, *self.paths]) if terms else ():
            content = self._content(path)
            lower = content.lower() if ascii_only else lowered(decode(content)).encode()
            if found := {term: count for term, needle in needles if (count := lower.count(needle))}:
                counts[path] = found
            room -= len(content)
            if room < 0 or time.monotonic() > deadline:
                self.complete = False
                break
        return counts

    def holders_of(self, name: str) -> list[str]:
        """The project's own files that have the name as a whole word."""
        whole = re.compile(rb"(?<![\w$])%s(?![\w$])" % re.escape(name.encode()))
        own = (path for path in self._contents if not _SELDOM_MEANT.search(path))
        return [path for path in own if name.encode() in self._contents[path] and whole.search(self._contents[path])]

    def entries_for(self, key: str, apart_from: str) -> list[tuple[Document, int]]:
        """The line that starts with a key, such as a section, a row or a member, if only one does."""
        entry = re.compile(rf"""[\s"'\[|#-]*(?:\w+(?:\.|: *))?{re.escape(key)}["']? *[:,=|\]\t]?(?!\w)""")
        documents = [self.document(path) for path in self.holders_of(key)[:20] if path != apart_from]
        found = [
            (d, i) for d in documents for i, line in enumerate(d.lines[:5000]) if key in line and entry.match(line)
        ]
        return found if len(found) == 1 else []

    def declaration_of(self, name: str) -> tuple[Document, int] | None:
        """Where a name is declared, or else is a key, among the files that were searched, if in one place only."""
        needle = name.encode()
        holders = islice((path for path, content in self._contents.items() if needle in content), 200)
        documents = list(map(self.document, holders))
        found = [(document, index) for document in documents for index in _declarations(document, name)]
        found = found or [(document, index) for document in documents for index in _definitions(document, name)]
        return found[0] if len(found) == 1 else None

    def _content(self, path: str) -> bytes:
        if path not in self._contents:
            blocks = list(islice(text_blocks(self._workspace, path), _MAX_BLOCKS))
            self.complete &= len(blocks) < _MAX_BLOCKS
            self._contents[path] = b"".join(blocks)
        return self._contents[path]


class Ranking:
    def __init__(self, tree: Tree, terms: list[Term], named: list[str]) -> None:
        self._terms = terms
        counts = tree.counts(terms, named)
        self.weights = {term: _weight(term, counts, len(tree.paths)) for term in terms}
        self.missing = [
            term
            for term in terms
            if not any(term in found for found in counts.values())
            and not any(term.stem in p.lower() for p in tree.paths)
        ]

        def promise(path: str) -> float:
            found = counts.get(path, {})
            score = sum(self.weights[term] for term in terms if term in found or term.stem in path.lower())
            names = (term for term in found if term.exact or term.text[0].isupper())
            score += sum(self.weights[t] for t in names if _declarations(tree.document(path), t.text))
            return score * _standing(path)

        best = sorted(counts, key=promise, reverse=True)[:_FILES_TO_RANK]
        places = [place for path in dict.fromkeys([*named, *best]) for place in self._places(tree.document(path))]
        for path in self._named_by_stem(tree):
            if not any(place.document.path == path for place in places) and tree.document(path).text:
                places.append(self._place(tree.document(path), 0))
        self.places = sorted(places, key=lambda place: -place.score)

    def _named_by_stem(self, tree: Tree) -> list[str]:
        """ "The blocklist" may be blocklist.txt, in which that word never stands."""
        paths = (path for path in tree.paths for term in self._terms if term.stem in path.rpartition("/")[2].lower())
        return list(islice(paths, _FILES_TO_RANK))

    def _places(self, document: Document) -> list[Place]:
        text, lower = document.text, lowered(document.text)
        indexes = {index for term in self._terms if term.exact for index in _declarations(document, term.text)}
        for term in self._terms:
            position, index, counted = term.find(text, lower), 0, 0
            for _ in range(_PLACES_PER_TERM):
                if position < 0:
                    break
                index, counted = index + text.count("\n", counted, position), position
                indexes.add(index)
                position = term.find(text, lower, text.find("\n", position) + 1 or len(text))
        return [self._place(document, index) for index in sorted(indexes)]

    def _place(self, document: Document, index: int) -> Place:
        line = document.lines[index][:2000]
        heading = "\n".join([document.path, *(document.lines[above][:200] for above in document.headings(index))])
        nearby = "\n".join(near[:300] for near in document.lines[max(index - 2, 0) : index + 4])
        name = defined_name(line) or ""
        score, found = 0.0, set()
        for term, weight in self.weights.items():
            share = 1 if term.is_in(line) else 0.7 if term.is_in(heading) else 0.3 if term.is_in(nearby) else 0
            if share == 1 and name and term.is_in(name):
                share += 0.3 + 0.7 * (term.text in (name, name.strip("_")) and is_declaration(line))
            if share == 1 and term.outgoing:
                share += 1.5
            if share:
                found.add(term)
            score += share * weight
        return Place(
            document,
            index,
            score * _standing(document.path) * (0.6 if document.is_aside(index) else 1),
            frozenset(found),
        )


def _weight(term: Term, counts: dict[str, dict[Term, int]], files: int) -> float:
    occurrences = [found[term] for found in counts.values() if term in found]
    rarity = math.log(1 + files / max(len(occurrences), 1)) / (1 + 0.15 * math.log(max(sum(occurrences), 1)))
    return rarity * (2 if term.exact else 1)


def _standing(path: str) -> float:
    return 0.3 if _SELDOM_MEANT.search(path) else 0.7 if _TESTS.search(path) else 1


def _declarations(document: Document, name: str) -> list[int]:
    return [index for index in _definitions(document, name) if is_declaration(document.lines[index][:300])]


def _definitions(document: Document, name: str) -> list[int]:
    text, found = document.text, []
    if os.path.splitext(document.path)[1] in (".log", ".csv", ".md"):
        return []
    position = text.find(name)
    for _ in range(100):
        if position < 0:
            break
        start = text.rfind("\n", 0, position) + 1
        end = text.find("\n", position) + 1 or len(text)
        if position - start < 60 and defined_name(text[start : min(end, start + 300)]) == name:
            found.append(text.count("\n", 0, start))
        position = text.find(name, end)
    return found
