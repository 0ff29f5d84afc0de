"""What a search did not look into, so that finding nothing is not taken for proof."""

import codecs
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

from ..common.keys import redact
from .limits import MAX_TREE_FILES
from .secrets import HEAD_BYTES, has_secret_name
from .walking import ignored
from .workspace import Workspace

_NOTE_CHARS = 200  # what a full listing leaves of a result
_NAMED = 4
_BINARY = "binary"


class Gaps:
    def __init__(self) -> None:
        self._by_reason: dict[str, dict[str, None]] = {}

    def add(self, paths: Iterable[str], reason: str) -> None:
        for path in paths:
            self._by_reason.setdefault(reason.rstrip("."), {})[path] = None

    def add_unreadable(self, workspace: Workspace, path: str) -> None:
        try:
            with open(workspace.root / path, "rb") as file:
                head = file.read(HEAD_BYTES)
        except OSError as error:
            self.add([path], (error.strerror or "unreadable").lower())
            return
        if b"\0" in head:
            is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            self.add([path], "UTF-16, to be saved as UTF-8" if is_wide else _BINARY)

    def add_ignored(self, workspace: Workspace, folder: Path, wanted: Callable[[str], bool]) -> None:
        paths = ignored(workspace.root, folder, MAX_TREE_FILES)
        shown = (path for path in paths if path.endswith("/") or (wanted(path) and not has_secret_name(path)))
        self.add(shown, "ignored by git: name one to look in it")

    def note(self, *, found: bool) -> str:
        """Nearly every project has binary files, so they are named last, and only if nothing was found."""
        reasons = [reason for reason in self._by_reason if reason != _BINARY]
        reasons += [_BINARY] * (not found and _BINARY in self._by_reason)
        text = redact("; ".join(f"{_some(self._by_reason[reason])} ({reason})" for reason in reasons))
        room = _NOTE_CHARS if found else 5 * _NOTE_CHARS
        return text and f"\n[Not searched: {text[:room]}{'…' * (len(text) > room)}]"


def _some(paths: dict[str, None]) -> str:
    return ", ".join(islice(paths, _NAMED)) + f" and {len(paths) - _NAMED} more" * (len(paths) > _NAMED)
