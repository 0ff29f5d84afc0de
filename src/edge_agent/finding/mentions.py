"""The files and lines that a text points at: names as people type them, and the frames of a traceback."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ..common.sequences import shared_start
from .words import NAME, telling_words, words_in

_PATH = re.compile(
    r"""(?:["'`]([^"'`\n]{1,200}\.\w{1,8})["'`]|([\w.@~/\\+-]{0,300}\w))(?:(?::|,? line |\()(\d{1,7}))?""", re.ASCII
)
_ACCENTED_PATH = re.compile(r"[\w./-]{1,200}\.[A-Za-z]{1,8}")
_MOST = 60
_LEAST_LETTERS = 5  # a shorter word is inside a name by chance


@dataclass(frozen=True)
class Mention:
    paths: tuple[str, ...]  # several where the name alone was given, and several files have it
    line: int | None = None  # from 0


def mentions_in(text: str, paths: Sequence[str], exists: Callable[[str], bool]) -> list[Mention]:
    """`exists` knows the files that `paths` leaves out, such as those that git ignores."""
    by_name: dict[str, list[str]] = {}
    for path in paths:
        name = _plain(os.path.basename(path))
        by_name.setdefault(name, []).append(path)
        if "/" not in path and os.path.splitext(path)[0].isupper() and "." in name:  # README, CHANGES
            by_name.setdefault(name.partition(".")[0], []).append(path)
    found: dict[Mention, None] = {}
    for written, line in written_paths(text):
        relative = written.removeprefix("./")
        if ("." in written or "/" in written) and not written.startswith("/") and exists(relative):
            meant = [relative]
        else:
            meant = _longest_endings(_plain(written), by_name.get(_plain(os.path.basename(written)), []))
        if meant and len(found) < _MOST:
            found[Mention(tuple(meant), line)] = None
    return list(found)


def written_paths(text: str) -> Iterator[tuple[str, int | None]]:
    for match in _PATH.finditer(text):
        yield (match[1] or match[2]).replace("\\", "/"), max(int(match[3]) - 1, 0) if match[3] else None
    yield from ((word, None) for word in _ACCENTED_PATH.findall(text) if not word.isascii())


def words_for_paths(text: str) -> Callable[[str], set[str]]:
    """For a path, the words of the text that it holds. File names run words together, as `.prettierrc` does."""
    asked, letters = set(telling_words(text)), "".join(NAME.findall(text)).lower()

    def held_by(path: str) -> set[str]:
        words = words_in(path)
        long = [word for word in words if len(word) > _LEAST_LETTERS]
        glued = {w for w in asked for name in long if w in name and (len(w) >= _LEAST_LETTERS or name in letters)}
        return asked.intersection(words) | glued

    return held_by


def _longest_endings(written: str, namesakes: list[str]) -> list[str]:
    """A traceback has another machine's folders in front, and a frame in some other package's file of the same name."""

    def shared(path: str) -> int:
        return shared_start(written.split("/")[::-1], _plain(path).split("/")[::-1])

    most = max(map(shared, namesakes), default=0)
    foreign = most == 1 and re.search(r"site-packages/|node_modules/|/lib/python|^internal/", written)
    return [] if foreign else [path for path in namesakes if shared(path) == most]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
