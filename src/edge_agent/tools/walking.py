"""Walking a tree as git sees it."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_MAX_IGNORE_FILE_BYTES = 1_000_000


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


def walk(root: Path, start: Path) -> Iterator[tuple[str, str, bool]]:
    """(path from the root, name, is a symlink) of files under `start`, shallow ones first. Links are not followed."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    above = sum(len(part) + 1 for part in root.relative_to(top).parts)
    rules: _Rules = ()
    prefix = ""
    for part in start.relative_to(top).parts:
        rules = _rules_in(top, prefix, rules)
        prefix += part + "/"
        if _ignored(rules, prefix):
            rules = ()  # whoever names an ignored folder wants to see into it
    pending = deque([(prefix, rules)])
    while pending:
        prefix, rules = pending.popleft()
        try:
            with os.scandir(f"{top}/{prefix}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            continue
        if entries.pop(".git", None) or ".gitignore" in entries:
            rules = _rules_in(top, prefix, rules)
        for name in sorted(entries):
            entry, path = entries[name], prefix + name
            if entry.is_file(follow_symlinks=False) or entry.is_symlink():
                if not (rules and _ignored(rules, path)):
                    yield path[above:], name, entry.is_symlink()
            elif entry.is_dir() and not _ignored(rules, path + "/"):
                pending.append((path + "/", rules))
