"""From a workspace and a text to ranked passages: first the likely files, then the passages in them."""

import typing
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from .encoder import Encoder
from .index import DEFINES, score_files
from .mentions import mentions_in
from .passages import Passage, Text
from .ranking import Query, Ranked, rank
from .roles import role_of
from .words import NAME, telling_words

_MOST_FILES = 60  # that are cut into passages for one search
_MOST_CHARS = 12_000_000  # likewise
_MOST_PASSAGES = 6000
_MOST_SUSPECT_FILES = 20
_QUERY_CHARS = 4000
_MINOR_ROLES = {"generated": 0.3, "tests": 0.6, "examples": 0.7, "history": 0.8}


class Files(typing.Protocol):
    """The files that may be seen."""

    @property
    def root(self) -> Path: ...

    def paths(self) -> list[str]: ...

    def exists(self, path: str) -> bool: ...

    def start(self, path: str) -> bytes:
        """As much as is worth indexing; nothing of a file that is not text."""

    def text(self, path: str) -> Text | None: ...


class Finder:
    def __init__(self, files: Files, encoder: Callable[[], Encoder | None] = lambda: None) -> None:
        self.files, self._encoder = files, encoder

    @cached_property
    def paths(self) -> list[str]:
        return self.files.paths()

    def query(self, text: str, *, wants_change: bool = False, files: Sequence[str] = ()) -> Query:
        if len(text) > _QUERY_CHARS:  # a request stands before or after what is pasted with it
            text = f"{text[: _QUERY_CHARS // 2]}\n{text[-_QUERY_CHARS // 2 :]}"
        mentions = mentions_in(text, self.paths, self.files.exists)
        frames = [(path, m.line) for m in mentions if m.line is not None for path in m.paths]
        if "most recent call last" in text or "Error" in text.rstrip().rpartition("\n")[2]:  # as Python prints them
            frames.reverse()
        frames.sort(key=lambda frame: role_of(frame[0]) == "tests")
        named = [*files, *(path for m in mentions if m.line is None for path in m.paths[:10])]
        return Query(text, wants_change, list(dict.fromkeys(named)), frames)

    def search(self, query: Query, also: Sequence[Text] = ()) -> Ranked:
        return rank(query, self.candidates(query, also), self._encoder())

    def candidates(self, query: Query, also: Sequence[Text] = ()) -> list[Passage]:
        words = telling_words(query.text)
        paths = self.paths
        if len(paths) > _MOST_FILES:
            defining = [DEFINES + name for name in set(NAME.findall(query.text)) if name != name.lower() or "_" in name]
            scores = score_files(self.files.root, paths, self.files.start, [*words, *defining])
            best = sorted(zip(scores, paths, strict=True), key=lambda pair: -pair[0])[: 50 * _MOST_FILES]
            best.sort(key=lambda pair: -pair[0] * _MINOR_ROLES.get(role_of(pair[1]), 1))
            paths = [path for _, path in best[:_MOST_FILES]]
        else:
            paths = sorted(paths, key=lambda path: -_MINOR_ROLES.get(role_of(path), 1))
        paths = [path for path in paths if not query.only_source or role_of(path) == "source"]
        passages, chars = [passage for text in also for passage in text.passages(words)], 0
        suspect = dict.fromkeys(path for path, _ in sorted(query.suspects, key=lambda line: -query.suspects[line]))
        pointed = [*query.named, *(path for path, _ in query.frames), *query.near, *list(suspect)[:_MOST_SUSPECT_FILES]]
        for path in dict.fromkeys([*pointed, *paths]):
            if chars < _MOST_CHARS and len(passages) < _MOST_PASSAGES and (text := self.files.text(path)):
                chars += sum(map(len, text.lines))
                passages += text.passages(words)
        return passages
