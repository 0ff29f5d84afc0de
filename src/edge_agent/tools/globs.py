"""Globs as models write them."""

import fnmatch
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import islice, product

from ..errors import ToolError

_MAX_GLOBS = 100


def glob_matcher(glob: str, prefix: str) -> Callable[[str], bool]:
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
