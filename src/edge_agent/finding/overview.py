"""A short map of a workspace, for a question about all of it."""

import os
from collections import Counter
from collections.abc import Callable, Sequence

from ..common.token_count import clip, estimate
from .passages import Text
from .roles import role_of

_FILES_OUTLINED = 14
_NAMES_A_FILE = 4


def overview(paths: Sequence[str], read: Callable[[str], Text | None], budget: int, *, outlined: bool = True) -> str:
    """Every file if they fit, else the main source files and the folders; with what the source files define."""
    source = sorted((path for path in paths if role_of(path) == "source"), key=lambda path: path.count("/"))[:200]
    texts = sorted(filter(None, map(read, source[: 3 * _FILES_OUTLINED])), key=lambda text: -len(text.lines))
    main_files = {text.path: _outlined(text) if outlined else text.path for text in texts[:_FILES_OUTLINED]}
    lines = [main_files.get(path, path) for path in paths[:200]]
    if len(paths) > len(lines) or estimate("\n".join(lines)) > budget:
        rest = Counter(path.partition("/")[0] + "/" * ("/" in path) for path in paths if path not in main_files)
        folders = [f"{name} ({count} files)" for name, count in rest.most_common() if name.endswith("/")]
        files = [name for name in rest if not name.endswith("/") and not name.startswith(".")]
        main = clip("\n".join(main_files.values()), budget * 2 // 3).split("\n")
        lines = [*filter(None, main), *folders[:12], *files[:40]]
    return f"{len(paths)} files:\n" + clip("\n".join(lines), budget, "\n...")


def _outlined(text: Text) -> str:
    public = [d for d in text.outline.definitions if d.parent is None and not d.name.startswith("_")]
    names = dict.fromkeys(d.name for d in sorted(public, key=lambda d: -len(d.lines)))
    return text.path + (f": {', '.join(list(names)[:_NAMES_A_FILE])}" if names else "")


def readme_of(paths: Sequence[str]) -> str | None:
    return next((path for path in paths if os.path.splitext(path)[0].lower() == "readme"), None)
