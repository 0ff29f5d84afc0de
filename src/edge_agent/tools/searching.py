"""`grep` and `search_files`."""

import os
import re
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ..errors import ToolError
from .documents import is_document, scanned_pages
from .gaps import Gaps
from .globs import glob_matcher
from .limits import BODY_CHARS, MAX_HIT_CHARS, MAX_PATTERN_CHARS, MAX_SEARCH_SECONDS, MAX_TREE_FILES
from .reading import BOM, KEY_BYTES, as_document, decode, ends_lines_with_cr, masked_slice
from .secrets import HEAD_BYTES
from .walking import walk
from .workspace import Workspace

_FIRST_BLOCK = 1 << 16  # most files fit, and a small buffer is cheaper to allocate
_BLOCK = 1 << 22
_GREP_BLOCK = 1 << 18  # the time is checked between blocks
_LONGEST_LINE = 1 << 22  # a longer one is searched in pieces
_MAX_REGEX_WORK = 10**9  # states times bytes, in one block: RE2 is linear, but cannot be interrupted

Finder = Callable[[bytes, int], int]  # like `bytes.find`


class _TooLarge(Exception):
    pass


def grep(workspace: Workspace, pattern: str, path: str, is_regex: bool) -> str:
    _check_pattern(pattern)
    find = _regex_finder(pattern) if is_regex else _literal_finder(pattern)
    search = _Search(workspace, find, pattern.isascii(), is_regex, time.monotonic() + MAX_SEARCH_SECONDS)
    wanted: Callable[[str], bool] = bool
    if re.search(r"[*?]", path) and not os.path.exists(workspace.resolve(path)):
        target, wanted = workspace.root, glob_matcher(path, "")
    else:
        target = workspace.existing(path)
    if target.is_dir():
        paths: Iterable[str] = _wanted_files(workspace, target, wanted, search.deadline)
    else:
        if as_document(workspace, path) is None:  # each says why, if it cannot be searched
            workspace.open_text(path).close()
        paths = [workspace.relative(target)]
    if listing := _listing(search.hits(paths), "Narrow the pattern or the path."):
        return listing + search.gaps.note(found=True)
    search.gaps.add_ignored(workspace, target, wanted)
    hint = " For a regex, set is_regex." if not is_regex and re.search(r"\.\*|\\[wdsb]|\||^\^", pattern) else ""
    return f"No matches for {pattern!r}.{hint}{search.gaps.note(found=False)}"


def search_files(workspace: Workspace, glob: str, folder: str) -> str:
    _check_pattern(glob := glob or "*")
    target = workspace.existing(folder)
    if not target.is_dir():
        raise ToolError(f"{folder!r} is a file, not a folder. Read it with read_file.")
    if glob.startswith("/") or ".." in glob.split("/"):
        raise ToolError("glob must stay inside the workspace: give it relative to dir.")
    prefix = "" if target == workspace.root else workspace.relative(target) + "/"
    wanted, gaps = glob_matcher(glob, prefix), Gaps()
    files = _wanted_files(workspace, target, wanted, time.monotonic() + MAX_SEARCH_SECONDS)
    if listing := _listing(files, "Narrow the glob or the dir."):
        return listing
    gaps.add_ignored(workspace, target, wanted)
    return f"No files match {glob!r}.{gaps.note(found=False)}"


def text_blocks(workspace: Workspace, path: str, size: int = _BLOCK) -> Iterator[bytes]:
    """A listed file in blocks of whole lines, with LF endings. Nothing for a binary, a key or an unreadable file."""
    with suppress(OSError):
        descriptor = os.open(f"{workspace.root}/{path}", os.O_RDONLY | os.O_NONBLOCK)
        try:
            block = os.read(descriptor, _FIRST_BLOCK)
            if not workspace.is_readable_text(block[:HEAD_BYTES]):
                return
            ending = b"\r" if b"\r" in block and ends_lines_with_cr(block) else b"\n"
            more = len(block) == _FIRST_BLOCK and os.read(descriptor, size)
            block = block.removeprefix(BOM)
            while more:
                block += more
                if end := block.rfind(ending) + 1 or len(block) * (len(block) > _LONGEST_LINE):
                    yield _with_lf(block[:end], ending)
                    block = block[end:]
                more = os.read(descriptor, size)
            yield _with_lf(block, ending)
        finally:
            os.close(descriptor)


def _with_lf(block: bytes, ending: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(ending, b"\n") if b"\r" in block else block


def hit_text(block: bytes, position: int) -> str:
    """The line at a position; of a long line, the part around it."""
    start = block.rfind(b"\n", 0, position) + 1
    end = block.find(b"\n", position)
    end = len(block) if end < 0 else end
    if end - start <= MAX_HIT_CHARS:
        return decode(block[start:end])
    first = max(start, position - MAX_HIT_CHARS // 3)
    last = min(end, first + MAX_HIT_CHARS)
    near = max(start, first - KEY_BYTES)
    shown = masked_slice(block[near : min(end, last + KEY_BYTES)], first - near, last - near)
    return "…" * (first > start) + shown + "…" * (last < end)


@dataclass
class _Search:
    workspace: Workspace
    find: Finder
    is_ascii: bool
    is_regex: bool
    deadline: float
    gaps: Gaps = field(default_factory=Gaps)

    def hits(self, paths: Iterable[str]) -> Iterator[str]:
        documents = []  # last, since they are slow to open
        for path in paths:
            if is_document(path):
                documents.append(path)
            else:
                yield from self._in_text(path)
        for number, path in enumerate(documents):
            if time.monotonic() > self.deadline:
                self.gaps.add(documents[number:], "out of time")
                return
            yield from self._in_document(path)

    def _in_document(self, path: str) -> Iterator[str]:
        try:
            lines = as_document(self.workspace, path) or []
        except ToolError as error:
            self.gaps.add([path], re.split(r"\. [A-Z]| \(", str(error).partition("cannot be read: ")[2] or "secret")[0])
            return
        if scans := scanned_pages(lines):
            self.gaps.add([path], f"only a picture on {', '.join(scans[:3])}{', …' * (len(scans) > 3)}")
        for number, (label, text) in enumerate(lines, 1):
            if (position := self.find(data := text.encode(), 0)) >= 0:
                yield f"{path}:{number}: {f'[{label}] ' if label else ''}{hit_text(data, position)}"

    def _in_text(self, path: str) -> Iterator[str]:
        line, previous, counted = 1, None, 0
        for block in text_blocks(self.workspace, path, _GREP_BLOCK):
            if previous:  # put off until now, since most files have one block and no hit
                line += previous.count(b"\n", counted)
                _check_time(self.deadline)
            if not self.is_ascii and not block.isascii():
                block = self._comparable(path, block)
            previous, counted, position = block, 0, self.find(block, 0)
            while 0 <= position < len(block):
                line += block.count(b"\n", counted, position)
                counted = position
                yield f"{path}:{line}: {hit_text(block, position)}"
                end = block.find(b"\n", position)
                position = -1 if end < 0 else self.find(block, end + 1)
        if previous is None:
            self.gaps.add_unreadable(self.workspace, path)

    def _comparable(self, path: str, block: bytes) -> bytes:
        """Letters beyond ASCII match only in UTF-8, and in a regex only where accents are composed."""
        try:
            text = block.decode()
        except UnicodeDecodeError:
            self.gaps.add([path], "not UTF-8, so search for a part in plain ASCII")
            return block
        return unicodedata.normalize("NFC", text).encode() if self.is_regex else block


def _wanted_files(workspace: Workspace, folder: Path, wanted: Callable[[str], bool], deadline: float) -> Iterator[str]:
    entries = walk(workspace.root, folder)
    for path, _, is_link in islice(entries, MAX_TREE_FILES):
        _check_time(deadline)
        if wanted(path) and workspace.may_list(path, is_link):  # in this order, since telling a secret costs most
            yield path
    if next(entries, None):
        raise _TooLarge(f"the search stopped after {MAX_TREE_FILES:,} files")


def _check_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise _TooLarge(f"the search stopped after {MAX_SEARCH_SECONDS} seconds")


def _listing(lines: Iterable[str], advice: str) -> str:
    shown: list[str] = []
    room = BODY_CHARS
    try:
        for line in lines:
            room -= len(line) + 1
            if room < 0:
                raise _TooLarge(f"there are more than these {len(shown)}")
            shown.append(line)
    except _TooLarge as reason:
        shown.append(f"[Cut: {reason}. {advice}]")
    return "\n".join(shown)


def _check_pattern(pattern: str) -> None:
    if not 0 < len(pattern) <= MAX_PATTERN_CHARS:
        raise ToolError(f"the pattern must have 1 to {MAX_PATTERN_CHARS} characters.")


def _literal_finder(pattern: str) -> Finder:
    pattern = pattern.replace("\r\n", "\n")
    spellings = {pattern, unicodedata.normalize("NFC", pattern), unicodedata.normalize("NFD", pattern)}
    needles = [spelling.encode(errors="replace") for spelling in spellings]
    if len(needles) == 1:
        return lambda block, start: block.find(needles[0], start)
    search = re.compile(b"|".join(map(re.escape, needles))).search
    return lambda block, start: match.start() if (match := search(block, start)) else -1


def _regex_finder(pattern: str) -> Finder:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_nl = options.never_capture = True
    try:
        regex = re2.compile(b"(?m)" + unicodedata.normalize("NFC", pattern).encode(errors="replace"), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ToolError(f"bad regex ({reason}). Use RE2 syntax: no look-around or back-references.") from None
    longest_block = _MAX_REGEX_WORK // regex.programsize

    def find(block: bytes, start: int) -> int:
        if len(block) > longest_block:
            raise _TooLarge("the regex repeats too much for a file this large")
        return match.start() if (match := regex.search(block, start)) else -1

    return find
