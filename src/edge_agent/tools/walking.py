"""Walking a tree as git sees it."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

_MAX_IGNORE_FILE_BYTES = 1_000_000


class _IgnoreFile:
    """One `.gitignore`. Its patterns run in RE2, so none can hang a search."""

    def __init__(self, text: str) -> None:
        import re2
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        options = re2.Options()
        options.log_errors = False
        self._patterns = re2.Set.SearchSet(options)
        self._ignores: list[bool] = []
        for line in text.splitlines():
            with suppress(ValueError, re2.error):  # git skips an invalid pattern too
                source, ignores = GitIgnoreSpecPattern.pattern_to_regex(line)
                if source is not None and ignores is not None:
                    # A folder's verdict is taken when it is reached, so a pattern need only match a whole path.
                    source = source.replace("(?:(?P<ps_d>/)|$)", "/?$").replace("(?P<ps_d>/)", "/$")
                    source += "." * source.endswith("/")  # `a/**` means what is in a, not a itself
                    self._patterns.Add(source)
                    self._ignores.append(ignores)
        self._patterns.Compile()

    def verdict(self, path: str) -> bool | None:
        """True if ignored, False if re-included, None if not mentioned. A folder's path ends in a slash."""
        matches = self._patterns.Match(os.fsencode(path))
        return self._ignores[max(matches)] if matches else None


_Rules = tuple[tuple[int, _IgnoreFile], ...]  # innermost first, each with the length of its folder's prefix
_parsed = lru_cache(maxsize=256)(_IgnoreFile)


def _with_rules(rules: _Rules, root: Path, prefix: str, name: str = ".gitignore") -> _Rules:
    path = root / prefix / name
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= _MAX_IGNORE_FILE_BYTES:
            return ((len(prefix), _parsed(path.read_text(encoding="utf-8-sig", errors="replace"))), *rules)
    return rules


def _ignored(rules: _Rules, path: str) -> bool:
    for prefix_length, file in rules:
        if (verdict := file.verdict(path[prefix_length:])) is not None:
            return verdict
    return False


def walk(root: Path, start: Path) -> Iterator[tuple[str, str, bool]]:
    """(path from the root, name, is a symlink) of files under `start`, shallow ones first. Links are not followed."""
    rules, prefix = _with_rules((), root, "", ".git/info/exclude"), ""
    for part in start.relative_to(root).parts:
        rules = _with_rules(rules, root, prefix)
        prefix += part + "/"
        if _ignored(rules, prefix):
            rules = ()  # whoever names an ignored folder wants to see into it
    pending = deque([(prefix, rules)])
    while pending:
        prefix, rules = pending.popleft()
        try:
            with os.scandir(f"{root}/{prefix}") as listing:
                entries = sorted(listing, key=attrgetter("name"))
        except OSError:
            continue
        if ".gitignore" in map(attrgetter("name"), entries):
            rules = _with_rules(rules, root, prefix)
        for entry in entries:
            name = entry.name
            path = prefix + name
            if name == ".git":
                continue
            if entry.is_file(follow_symlinks=False) or entry.is_symlink():
                if not (rules and _ignored(rules, path)):
                    yield path, name, entry.is_symlink()
            elif entry.is_dir() and not _ignored(rules, path + "/"):
                pending.append((path + "/", rules))
