"""Which files hold which words, kept outside the workspace, so that only changed files are read again."""

import hashlib
import math
import os
import re
import sqlite3
import string
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from ..common.folders import cache_folder
from .words import words_in

DEFINES = "="  # before a name, as a word: only the file that defines the name has it
_DEFINITION = re.compile(rb"(?:def|class|function|func|fn|struct|interface|type) (\w+)|\n([A-Z_]{3,}) ?[:=]")
_SECONDS = 60  # of reading; what is left is read by the next search
_WORKSPACES_KEPT = 20
_SIGNS_TO_SPACES = bytes.maketrans(*(signs := string.punctuation.replace("_", "").encode(), b" " * len(signs)))


def score_files(root: Path, paths: Sequence[str], read: Callable[[str], bytes], words: Sequence[str]) -> list[float]:
    """For each path, how well its name and content match the words."""
    try:
        with closing(sqlite3.connect(_file_for(root), timeout=1)) as index:
            return _scores(index, root, paths, read, words)
    except (OSError, sqlite3.Error):  # without the cache, it is only slower
        with closing(sqlite3.connect(":memory:")) as index:
            return _scores(index, root, paths, read, words)


def _scores(
    index: sqlite3.Connection, root: Path, paths: Sequence[str], read: Callable[[str], bytes], words: Sequence[str]
) -> list[float]:
    _refresh(index, root, paths, read)
    marks = [_mark(word) for word in words]
    holders: list[list[bytes]] = [[] for _ in marks]
    lengths = {}
    for path, held in index.execute("SELECT path, words FROM files"):
        lengths[path] = len(held)
        for mark, found in zip(marks, holders, strict=True):
            if mark in held:
                found.append(path)
    scores = dict.fromkeys(lengths, 0.0)
    usual = sum(lengths.values()) / max(len(lengths), 1) or 1
    for found in holders:
        rarity = math.log(1 + (len(lengths) - len(found) + 0.5) / (len(found) + 0.5))
        for path in found:
            scores[path] += rarity / (0.9 + 0.1 * min(lengths[path] / usual, 5))
    return [scores.get(os.fsencode(path), 0.0) for path in paths]


def _refresh(index: sqlite3.Connection, root: Path, paths: Sequence[str], read: Callable[[str], bytes]) -> None:
    index.execute("PRAGMA synchronous = OFF")
    index.execute("CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, words BLOB)")
    stamps = dict(index.execute("SELECT path, stamp FROM files"))
    deadline = time.monotonic() + _SECONDS
    with index:
        for path in paths:
            with suppress(OSError):
                status, key = os.stat(f"{root}/{path}"), os.fsencode(path)
                stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                if stamps.pop(key, None) != stamp and time.monotonic() < deadline:
                    content = read(path)
                    names = set((key + b" " + content).translate(_SIGNS_TO_SPACES).split())
                    defined = (_mark(DEFINES + b"".join(name).decode()) for name in _DEFINITION.findall(content))
                    held = b"".join(set(defined).union(*map(_marks, names)))
                    index.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", (key, stamp, held))
        index.executemany("DELETE FROM files WHERE path = ?", ((path,) for path in stamps))


@lru_cache(maxsize=300_000)
def _marks(name: bytes) -> tuple[bytes, ...]:
    return tuple(map(_mark, words_in(name[:2000].decode(errors="replace"))))


def _mark(word: str) -> bytes:
    """A checksum stands for the word, so that the cache holds none of the user's text."""
    return zlib.crc32(word.encode(errors="replace")).to_bytes(4, "little")


def _file_for(root: Path) -> Path:
    folder = cache_folder("finding")
    file = folder / f"words-1-{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.sqlite"
    file.touch()
    for old in sorted(folder.glob("words-*.sqlite"), key=os.path.getmtime)[:-_WORKSPACES_KEPT]:
        old.unlink(missing_ok=True)
    return file
