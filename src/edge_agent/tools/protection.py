"""The files that the user put out of bounds for changes."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import UsageError


class Protection:
    """Globs as in `.gitignore`, in any letter case. A folder covers all that is in it, and the last match decides."""

    def __init__(self, root: Path, globs: Iterable[str]) -> None:
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        self._root = root
        self._rules: list[tuple[re.Pattern[str], str | None]] = []
        for glob in globs:
            text = glob.strip()
            for spelling in _spellings(root, text.removeprefix("!")):
                try:
                    source, _ = GitIgnoreSpecPattern.pattern_to_regex(re.sub("^[#!]", r"\\\g<0>", _folded(spelling)))
                    pattern = re.compile(source) if source else None
                except (ValueError, re.error):
                    pattern = None
                if pattern is None or ".." in spelling.split("/"):
                    raise UsageError(f"Cannot protect {glob!r}. Give a glob in the workspace, such as 'tests/*.py'.")
                self._rules.append((pattern, None if text.startswith("!") else text))

    def covering(self, path: Path) -> str | None:
        """The glob that protects this absolute path, if any does."""
        if not path.is_relative_to(self._root):
            return None
        relative = _folded(path.relative_to(self._root).as_posix())
        names = [relative, *(relative[: slash.end()] for slash in re.finditer("/", relative))]
        return next((glob for pattern, glob in reversed(self._rules) if any(map(pattern.search, names))), None)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def _spellings(root: Path, glob: str) -> Iterator[str]:
    """The glob as git would have it, and again with the links in its fixed part followed."""
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", glob):
        for choice in braces[1].split(","):
            yield from _spellings(root, glob[: braces.start()] + choice + glob[braces.end() :])
        return
    glob = os.path.expanduser(glob) if glob.startswith("~/") else re.sub(r"\\(?=[\w*.]|$)", "/", glob)
    glob = "*" if glob in (".", "./", "/") else re.sub(r"^(\./)+", "/", glob)
    yield glob
    parts = glob.split("/")
    fixed = next((index for index, part in enumerate(parts) if re.search(r"[*?]", part)), len(parts))
    start = "/".join(parts[:fixed])
    for place in (root / start.lstrip("/"), root / start) if start else ():  # a leading slash may mean either root
        if (real := Path(os.path.realpath(place))).is_relative_to(root):
            literal = (re.sub(r"[][*?\\]", r"\\\g<0>", part) for part in real.relative_to(root).parts)
            yield "/" + ("/".join([*literal, *parts[fixed:]]) or "*")
