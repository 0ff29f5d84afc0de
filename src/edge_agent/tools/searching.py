"""`grep` and `search_files`."""

import fnmatch
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ..errors import ToolError
from .limits import BODY_CHARS, MAX_HIT_CHARS, MAX_PATTERN_CHARS, MAX_SEARCH_SECONDS, MAX_TREE_FILES
from .reading import decode
from .secrets import HEAD_BYTES
from .workspace import Workspace

_FIRST_BLOCK = 1 << 16  # most files fit, and a small buffer is cheaper to allocate
_BLOCK = 1 << 22
_BOM = b"\xef\xbb\xbf"

Finder = Callable[[bytes, int], int]  # like `bytes.find`


class Hit(NamedTuple):
    path: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.text}"


class _TooLarge(Exception):
    pass


def grep(workspace: Workspace, pattern: str, path: str, is_regex: bool) -> str:
    _check_pattern(pattern)
    find = _regex_finder(pattern) if is_regex else _literal_finder(pattern)
    if re.search(r"[*?]", path) and not os.path.exists(workspace.resolve(path)):
        paths: Iterable[str] = filter(_glob_matcher(path, ""), _bounded(workspace.files()))
    elif (target := workspace.existing(path)).is_dir():
        paths = _bounded(workspace.files(target))
    else:
        workspace.open_text(path).close()  # says why, if it cannot be searched
        paths = [workspace.relative(target)]
    deadline = time.monotonic() + MAX_SEARCH_SECONDS
    hits = (str(hit) for file in paths for hit in _hits(workspace, file, find, deadline))
    hint = " For a regex, set is_regex." if not is_regex and re.search(r"\.\*|\\[wdsb]|\||^\^", pattern) else ""
    return _listing(hits, "Narrow the pattern or the path.") or f"No matches for {pattern!r}.{hint}"


def search_files(workspace: Workspace, glob: str, folder: str) -> str:
    _check_pattern(glob := glob or "*")
    target = workspace.existing(folder)
    if not target.is_dir():
        raise ToolError(f"{folder!r} is a file, not a folder. Read it with read_file.")
    if glob.startswith("/") or ".." in glob.split("/"):
        raise ToolError("glob must stay inside the workspace: give it relative to dir.")
    prefix = "" if target == workspace.root else workspace.relative(target) + "/"
    paths = filter(_glob_matcher(glob, prefix), _bounded(workspace.files(target)))
    return _listing(paths, "Narrow the glob or the dir.") or f"No files match {glob!r}."


def text_blocks(workspace: Workspace, path: str) -> Iterator[bytes]:
    """A listed file in blocks of whole lines, with LF endings. Nothing for a binary, a key or an unreadable file."""
    with suppress(OSError):
        descriptor = os.open(f"{workspace.root}/{path}", os.O_RDONLY | os.O_NONBLOCK)
        try:
            block = os.read(descriptor, _FIRST_BLOCK)
            if not workspace.is_readable_text(block[:HEAD_BYTES]):
                return
            if len(block) < _FIRST_BLOCK:
                yield _with_lf(block.removeprefix(_BOM))
                return
            with open(descriptor, "rb", closefd=False) as file:
                block = block.removeprefix(_BOM)
                while block:
                    yield _with_lf(block + file.readline(_BLOCK))
                    block = file.read(_BLOCK)
        finally:
            os.close(descriptor)


def _with_lf(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n") if b"\r" in block else block


def hit_text(block: bytes, position: int) -> str:
    """The line at a position; of a long line, the part around it."""
    start = block.rfind(b"\n", 0, position) + 1
    end = block.find(b"\n", position)
    end = len(block) if end < 0 else end
    if end - start <= MAX_HIT_CHARS:
        return decode(block[start:end])
    first = max(start, position - MAX_HIT_CHARS // 3)
    last = min(end, first + MAX_HIT_CHARS)
    return "…" * (first > start) + decode(block[first:last]) + "…" * (last < end)


def _hits(workspace: Workspace, path: str, find: Finder, deadline: float) -> Iterator[Hit]:
    line, previous, counted = 1, b"", 0
    for block in text_blocks(workspace, path):
        if time.monotonic() > deadline:
            raise _TooLarge(f"the search stopped after {MAX_SEARCH_SECONDS} seconds")
        line += previous.count(b"\n", counted)  # put off until now, since most files have one block and no hit
        previous, counted, position = block, 0, find(block, 0)
        while 0 <= position < len(block):
            line += block.count(b"\n", counted, position)
            counted = position
            yield Hit(path, line, hit_text(block, position))
            end = block.find(b"\n", position)
            position = -1 if end < 0 else find(block, end + 1)


def _bounded(paths: Iterator[str]) -> Iterator[str]:
    yield from islice(paths, MAX_TREE_FILES)
    if next(paths, None):
        raise _TooLarge(f"the search stopped after {MAX_TREE_FILES:,} files")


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
    needle = pattern.replace("\r\n", "\n").encode(errors="replace")
    return lambda block, start: block.find(needle, start)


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
    return lambda block, start: match.start() if (match := regex.search(block, start)) else -1


def _glob_matcher(glob: str, prefix: str) -> Callable[[str], bool]:
    """A glob without a slash matches a name at any depth; one with a slash, a path from the folder or the root."""
    choice = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", glob.removeprefix("./"))
    globs = [choice[1] + option + choice[3] for option in choice[2].split(",")] if choice else [glob.removeprefix("./")]
    globs = [glob.removeprefix("**/") if glob.count("/") == 1 else glob for glob in globs]
    if not any("/" in glob for glob in globs):
        name_matches = re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE).match
        return lambda path: name_matches(path, path.rfind("/") + 1) is not None
    patterns = [(glob.lower() + "**" * glob.endswith("/")).split("/") for glob in globs]
    return lambda path: any(
        _parts_match(pattern, spelling.lower().split("/"))
        for pattern in patterns
        for spelling in {path, path.removeprefix(prefix)}
    )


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
