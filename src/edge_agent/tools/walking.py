"""Walking a tree as git sees it."""

import os
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path

from ..common.keys import child_environment

_MAX_IGNORE_FILE_BYTES = 1_000_000
_FOREIGN_NAMES = {"node_modules", "site-packages", "vendor", "third_party", "__pycache__", ".venv", "venv", ".tox"}
_FOREIGN_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")  # whatever the folder is called


class _IgnoreFile:
    """One `.gitignore`. Its patterns run in RE2, so none can hang a search."""

    def __init__(self, data: bytes) -> None:
        import re2
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        options = re2.Options()
        options.log_errors = False
        options.dot_nl = True
        options.encoding = re2.Options.Encoding.LATIN1  # git matches bytes
        options.max_mem = 1 << 28  # a ceiling, not an allocation: the default fails at a few thousand patterns
        self._patterns = re2.Set.SearchSet(options)
        self._ignores: list[bool] = []
        for line in data.removeprefix(b"\xef\xbb\xbf").splitlines():
            with suppress(ValueError, re2.error):  # git skips an invalid pattern too
                # `a/**` and `a/**/` mean what is in a, not a itself.
                line = re.sub(rb"/\*\*(/?) *$", rb"/**/*\1", line)
                source, ignores = GitIgnoreSpecPattern.pattern_to_regex(line)
                if source is not None and ignores is not None:
                    # A folder's verdict is taken when it is reached, so a pattern need only match a whole path.
                    source = source.replace(b"(?:(?P<ps_d>/)|$)", b"/?$").replace(b"(?P<ps_d>/)", b"/$")
                    self._patterns.Add(source)
                    self._ignores.append(ignores)
        self._patterns.Compile()

    def verdict(self, path: str) -> bool | None:
        """True if ignored, False if re-included, None if not mentioned. A folder's path ends in a slash."""
        matches = self._patterns.Match(path.encode(errors="surrogateescape"))
        return self._ignores[max(matches)] if matches else None


_Rules = tuple[tuple[int, _IgnoreFile], ...]  # innermost first, each with the length of its folder's prefix
_parsed = lru_cache(maxsize=256)(_IgnoreFile)


def _rules_in(top: Path, prefix: str, outer: _Rules) -> _Rules:
    """A folder's own rules and those from above, which end at a repository's top."""
    names = [".gitignore"]
    if os.path.lexists(top / prefix / ".git"):
        outer, names = (), [".git/info/exclude", *names]
    for path in (top / prefix / name for name in names):
        with suppress(OSError):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= _MAX_IGNORE_FILE_BYTES:
                outer = ((len(prefix), _parsed(path.read_bytes())), *outer)
    return outer


def _ignored(rules: _Rules, path: str) -> bool:
    for prefix_length, file in rules:
        if (verdict := file.verdict(path[prefix_length:])) is not None:
            return verdict
    return False


class _Repository:
    """What git tracks, which no ignore rule hides. Git is asked only once something is ignored."""

    def __init__(self, top: Path, prefix: str) -> None:
        self._folder, self._prefix = top / prefix, prefix

    def tracks(self, path: str) -> bool:
        """Of a folder, whose path ends in a slash: whether it tracks anything inside."""
        path = path[len(self._prefix) :]
        place = bisect_left(self._paths, path)
        found = self._paths[place] if place < len(self._paths) else ""
        return found.startswith(path) if path.endswith("/") else found == path

    @cached_property
    def _paths(self) -> list[str]:
        if not (self._folder / ".git/index").is_file() and not (self._folder / ".git").is_file():
            return []
        import subprocess

        command = ["git", "-c", "core.fsmonitor=", "ls-files", "-z"]  # a repository's own monitor is a program
        environment = {name: value for name, value in child_environment().items() if not name.startswith("GIT_")}
        with suppress(OSError, subprocess.TimeoutExpired):
            listing = subprocess.run(
                command, cwd=self._folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=10
            )
            return sorted(os.fsdecode(listing.stdout).split("\0"))
        return []


def walk(root: Path, start: Path) -> Iterator[tuple[str, str, bool]]:
    """(path from the root, full path, is a symlink) of the files under `start`. Links are not followed.

    The project's own files come before those of its dependencies, and within each the shallow ones first.
    """
    return ((path, entry.path, entry.is_symlink()) for path, entry, seen in _entries(root, start) if seen)


def with_ignored(root: Path, start: Path) -> Iterator[str]:
    """The paths of `walk`, and those of the files that git ignores."""
    for path, _, _ in _entries(root, start):
        yield from with_ignored(root, root / path) if path.endswith("/") else [path]


def ignored(root: Path, start: Path, limit: int) -> list[str]:
    """What `walk` leaves out among its first `limit` entries, but for dependencies. A folder's path ends in a slash."""
    paths = (path for path, _, seen in islice(_entries(root, start), limit) if not seen)
    return [path for path in paths if not _is_foreign(path, partial(_holds, root / path))]


def _holds(folder: Path, name: str) -> bool:
    return os.path.exists(folder / name)


def _is_foreign(path: str, holds: Callable[[str], bool]) -> bool:
    """Whether it is a folder of other people's code, or a cache."""
    return path.endswith("/") and (path.split("/")[-2] in _FOREIGN_NAMES or any(map(holds, _FOREIGN_MARKS)))


def _entries(root: Path, start: Path) -> Iterator[tuple[str, "os.DirEntry[str]", bool]]:
    """Each file and each ignored folder, and whether git sees it."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    above = sum(len(part) + 1 for part in root.relative_to(top).parts)
    rules: _Rules = ()
    prefix, repository = "", _Repository(top, "")
    for part in start.relative_to(top).parts:
        rules = _rules_in(top, prefix, rules)
        if os.path.lexists(top / prefix / ".git"):
            repository = _Repository(top, prefix)
        prefix += part + "/"
        if _ignored(rules, prefix):
            rules = ()  # whoever names an ignored folder wants to see into it
    # With each folder, whether it is ignored itself, and entered only for its tracked files.
    own, first = deque([(prefix, rules, repository, False)]), prefix
    foreign: deque[tuple[str, _Rules, _Repository, bool]] = deque()
    while pending := own or foreign:
        prefix, rules, repository, shut = pending.popleft()
        try:
            with os.scandir(f"{top}/{prefix}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            continue
        if pending is own and prefix != first and _is_foreign(prefix, entries.__contains__):
            foreign.append((prefix, rules, repository, shut))
            continue
        if is_top := entries.pop(".git", None):
            repository, shut = _Repository(top, prefix), False
        if is_top or ".gitignore" in entries:
            rules = _rules_in(top, prefix, rules)
        for name in sorted(entries):
            entry = entries[name]
            is_file = entry.is_file(follow_symlinks=False) or entry.is_symlink()
            if not is_file and not entry.is_dir():
                continue
            path = prefix + name if is_file else f"{prefix}{name}/"
            is_ignored = shut or bool(rules and _ignored(rules, path))
            seen = not is_ignored or repository.tracks(path)
            if is_file or not seen:
                yield path[above:], entry, seen
            else:
                pending.append((path, rules, repository, is_ignored))
