"""`grep` and `search_files`."""

import fnmatch
import os
import re
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, product

from ..errors import ToolError
from .documents import is_document, scanned_pages
from .limits import BODY_CHARS, MAX_HIT_CHARS, MAX_PATTERN_CHARS, MAX_SEARCH_SECONDS, MAX_TREE_FILES
from .reading import BOM, KEY_BYTES, as_document, decode, ends_lines_with_cr, masked_slice
from .secrets import HEAD_BYTES
from .workspace import Workspace

_FIRST_BLOCK = 1 << 16  # most files fit, and a small buffer is cheaper to allocate
_BLOCK = 1 << 22
_GREP_BLOCK = 1 << 18  # the time is checked between blocks
_LONGEST_LINE = 1 << 22  # a longer one is searched in pieces
_MAX_REGEX_WORK = 10**9  # states times bytes, in one block: RE2 is linear, but cannot be interrupted
_MAX_GLOBS = 100

Finder = Callable[[bytes, int], int]  # like `bytes.find`


class _TooLarge(Exception):
    pass


def grep(workspace: Workspace, pattern: str, path: str, is_regex: bool) -> str:
    _check_pattern(pattern)
    find = _regex_finder(pattern) if is_regex else _literal_finder(pattern)
    deadline = time.monotonic() + MAX_SEARCH_SECONDS
    if re.search(r"[*?]", path) and not os.path.exists(workspace.resolve(path)):
        paths: Iterable[str] = filter(_glob_matcher(path, ""), _bounded(workspace.files(), deadline))
    elif (target := workspace.existing(path)).is_dir():
        paths = _bounded(workspace.files(target), deadline)
    else:
        if as_document(workspace, path) is None:  # each says why, if it cannot be searched
            workspace.open_text(path).close()
        paths = [workspace.relative(target)]
    unsearched: list[str] = []
    hits = (
        hit
        for file in paths
        for hit in (
            _document_hits(workspace, file, find, unsearched)
            if is_document(file)
            else _hits(workspace, file, find, deadline)
        )
    )
    hint = " For a regex, set is_regex." if not is_regex and re.search(r"\.\*|\\[wdsb]|\||^\^", pattern) else ""
    listing = _listing(hits, "Narrow the pattern or the path.") or f"No matches for {pattern!r}.{hint}"
    return listing + f"\n[Not searched: {' '.join(unsearched)[:200]}]" * bool(unsearched)


def search_files(workspace: Workspace, glob: str, folder: str) -> str:
    _check_pattern(glob := glob or "*")
    target = workspace.existing(folder)
    if not target.is_dir():
        raise ToolError(f"{folder!r} is a file, not a folder. Read it with read_file.")
    if glob.startswith("/") or ".." in glob.split("/"):
        raise ToolError("glob must stay inside the workspace: give it relative to dir.")
    prefix = "" if target == workspace.root else workspace.relative(target) + "/"
    files = _bounded(workspace.files(target), time.monotonic() + MAX_SEARCH_SECONDS)
    paths = filter(_glob_matcher(glob, prefix), files)
    return _listing(paths, "Narrow the glob or the dir.") or f"No files match {glob!r}."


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


def _document_hits(workspace: Workspace, path: str, find: Finder, unsearched: list[str]) -> Iterator[str]:
    try:
        lines = as_document(workspace, path) or []
    except ToolError as error:
        unsearched.append(str(error))
        return
    if scans := scanned_pages(lines):
        unsearched.append(f"{path} has only a picture on {', '.join(scans)}.")
    for number, (label, text) in enumerate(lines, 1):
        if (position := find(data := text.encode(), 0)) >= 0:
            yield f"{path}:{number}: {f'[{label}] ' if label else ''}{hit_text(data, position)}"


def _hits(workspace: Workspace, path: str, find: Finder, deadline: float) -> Iterator[str]:
    line, previous, counted = 1, b"", 0
    for block in text_blocks(workspace, path, _GREP_BLOCK):
        if previous:  # put off until now, since most files have one block and no hit
            line += previous.count(b"\n", counted)
            _check_time(deadline)
        previous, counted, position = block, 0, find(block, 0)
        while 0 <= position < len(block):
            line += block.count(b"\n", counted, position)
            counted = position
            yield f"{path}:{line}: {hit_text(block, position)}"
            end = block.find(b"\n", position)
            position = -1 if end < 0 else find(block, end + 1)


def _bounded(paths: Iterator[str], deadline: float) -> Iterator[str]:
    for path in islice(paths, MAX_TREE_FILES):
        _check_time(deadline)
        yield path
    if next(paths, None):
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
        regex = re2.compile(b"(?m)" + pattern.encode(errors="replace"), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ToolError(f"bad regex ({reason}). Use RE2 syntax: no look-around or back-references.") from None
    longest_block = _MAX_REGEX_WORK // regex.programsize

    def find(block: bytes, start: int) -> int:
        if len(block) > longest_block:
            raise _TooLarge("the regex repeats too much for a file this large")
        return match.start() if (match := regex.search(block, start)) else -1

    return find


def _glob_matcher(glob: str, prefix: str) -> Callable[[str], bool]:
    """A glob without a slash matches a name at any depth; one with a slash, a path from the folder or the root."""
    pieces = re.split(r"\{([^{}]*)\}", _folded(glob).replace("\\", "/").removeprefix("./"))
    choices = product(*(piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)))
    globs = ["".join(choice) for choice in islice(choices, _MAX_GLOBS + 1)]
    if len(globs) > _MAX_GLOBS:
        raise ToolError(f"the glob has over {_MAX_GLOBS} alternatives. Use * for some.")
    globs += [glob.replace("[", "[[]") for glob in globs if "[" in glob]  # `[id].tsx` is also a name
    patterns = [(glob + "**" * glob.endswith("/") if "/" in glob else f"**/{glob}").split("/") for glob in globs]
    name_matches = re.compile("|".join(fnmatch.translate(pattern[-1]) for pattern in patterns)).match
    by_name_alone = all(pattern[:-1] == ["**"] for pattern in patterns)
    prefix = _folded(prefix)

    @cache
    def names_in(folder: str) -> list[Callable[[str], object]]:
        spellings = [spelling.split("/")[:-1] for spelling in {folder, folder.removeprefix(prefix)}]
        return [
            re.compile(fnmatch.translate(pattern[-1])).match
            for pattern in patterns
            if any(_parts_match(pattern if pattern[-1] == "**" else pattern[:-1], parts) for parts in spellings)
        ]

    def matches(path: str) -> bool:
        path = _folded(path)
        cut = path.rfind("/") + 1
        if not name_matches(path, cut):
            return False
        return by_name_alone or any(match(path[cut:]) for match in names_in(path[:cut]))

    return matches


def _folded(name: str) -> str:
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).lower()


def _parts_match(pattern: list[str], parts: list[str]) -> bool:
    reached = {0}
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(parts) and fnmatch.fnmatchcase(parts[i], piece)}
        if not reached:
            return False
    return len(parts) in reached
