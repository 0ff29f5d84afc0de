"""`rename`: one name becomes another in every text file, and whatever still holds it is named."""

import codecs
import os
import re
import time
import unicodedata
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from ..errors import ToolError
from . import editing, notebooks
from .documents import is_document, read_document
from .integrity import check_keys_kept, check_whole_characters
from .limits import MAX_EDIT_PLACES, MAX_RENAME_BYTES, MAX_RENAME_FILES, MAX_SEARCH_SECONDS, MAX_TREE_FILES
from .secrets import HEAD_BYTES
from .words import Span, whole_occurrences
from .workspace import Workspace
from .writing import Write, rewritten

_HISTORY = re.compile(
    r"(?:^|/)(?:change[-_]?logs?|changes|history|news|release[-_]?notes)(?:[-_.][\d.x]+)?"
    r"(?:|(?:(?:\.d)?/.*)?\.(?:md|markdown|rst|txt|adoc))$",
    re.IGNORECASE,
)
_HYPHENATED_NAMES = (".css", ".scss", ".less", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".conf", ".properties")
_NAME = re.compile(r"(?=.*\w)\S(?:.{0,198}\S)?")
_LIMITS = f"{MAX_RENAME_FILES:,} files, {MAX_RENAME_BYTES // 1_000_000} MB and {MAX_SEARCH_SECONDS} seconds"
_BLOCK = 1 << 20
_OVERLAP = 1000
_NAMES_TO_LIST = 20


@dataclass
class Renaming:
    workspace: Workspace
    old: str
    new: str
    path: str
    _left: dict[str, str] = field(default_factory=dict)  # path: why it could not be changed
    _notes: dict[str, list[str]] = field(default_factory=dict)  # remark: paths

    def plan(self) -> list[Write]:
        if not (_NAME.fullmatch(self.old) and _NAME.fullmatch(self.new)) or self.old == self.new:
            raise ToolError("old and new must be two different names. To change other text, use edit_file.")
        self._left, self._notes = {}, {}
        writes, size, deadline = [], 0, time.monotonic() + MAX_SEARCH_SECONDS
        for path in self._paths():
            if write := self._write_for(path, deadline):
                writes.append(write)
                size += len(write.before or b"")
            if len(writes) > MAX_RENAME_FILES or size > MAX_RENAME_BYTES or time.monotonic() > deadline:
                raise ToolError(f"nothing was renamed: the limits are {_LIMITS}. Give a narrower path.")
        return writes

    def report(self, writes: list[Write]) -> str:
        """Raises unless the name is gone from every text file in which it should be."""
        left = [f"{path} still holds it: {why}" for path, why in islice(self._left.items(), _NAMES_TO_LIST)]
        if more := list(self._left)[_NAMES_TO_LIST:]:
            left.append(f"So do {_listed(more)}.")
        notes = [f"{note}: {_listed(paths)}." for note, paths in self._notes.items()]
        rest = "".join(f"\n{line}" for line in left + notes)
        done = f"{self.old} to {self.new} in {_listed([write.path for write in writes])}."
        if not writes:
            cause = "" if left else f": no text file to change holds the whole name {self.old!r}"
            raise ToolError(f"nothing was renamed{cause}.{rest}")
        if left:
            raise ToolError(f"the rename is only partly done. Renamed {done}{rest}")
        return f"Renamed {done}{rest}"

    def _paths(self) -> Iterator[str]:
        start = self.workspace.existing(self.path)
        if not start.is_dir():
            yield self.workspace.relative(start)
            return
        with_secrets = copy(self.workspace)
        with_secrets.allow_secrets = True  # to name them, not to open them
        installed: dict[Path, bool] = {start: False}

        def is_installed(folder: Path) -> bool:
            if folder not in installed:
                own = folder.name == "node_modules" or os.path.exists(folder / "pyvenv.cfg")
                installed[folder] = is_installed(folder.parent) or own
                if own and not installed[folder.parent]:
                    self._note("Not searched, as installed packages", self.workspace.relative(folder))
            return installed[folder]

        open_to_us = set(islice(self.workspace.files(start), MAX_TREE_FILES))
        for count, path in enumerate(with_secrets.files(start), 1):
            real = self.workspace.root / path
            if count > MAX_TREE_FILES:
                raise ToolError(f"nothing was renamed: there are over {MAX_TREE_FILES:,} files. Give a narrower path.")
            if is_installed(real.parent) or real.is_symlink():  # a link's target is reached by its own name
                continue
            if path in open_to_us:
                yield path
            else:
                self._note("Not searched, as secrets", path)

    def _write_for(self, path: str, deadline: float) -> Write | None:
        if self.old in path and self._places(path, ""):
            self._note("Still has the name in its path (see move_file)", path)
        real = self.workspace.root / path
        try:
            if is_document(path) and not notebooks.is_notebook(path):
                if any(self._places(part.text, "") for part in read_document(real)):
                    self._note("Left in documents, which cannot be edited", path)
                return None
            if not self._holds(real, deadline):
                return None
        except (ToolError, OSError):
            self._note("Not searched, as unreadable", path)
            return None
        if _HISTORY.search(path) and real != self.workspace.resolve(self.path):
            self._note("Left as history", path)
            return None
        try:
            write = rewritten(self.workspace, path, lambda text: self._in_file(text, path))
        except ToolError as error:
            self._left[path] = str(error).replace(f"{path!r} ", "it ")
            return None
        return write if write.after != write.before else None

    def _holds(self, real: Path, deadline: float) -> bool:
        """Reads in blocks, since a file that is too large to change must still be named."""
        with open(real, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            block = file.read(_BLOCK)
            wide = block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            if not wide and b"\0" in block[:HEAD_BYTES]:
                return False
            decode, text = codecs.getincrementaldecoder("utf-16" if wide else "utf-8")("replace").decode, ""
            while block and time.monotonic() <= deadline:
                text = text[-_OVERLAP:] + decode(block)
                if self._places(text, "") or (notebooks.is_notebook(real.name) and not self.old.isascii()):
                    return True
                if not self.old.isascii() and "\ufffd" in text:
                    raise ToolError("the name would be spelt otherwise in this file's encoding.")
                block = file.read(_BLOCK)
        return False

    def _in_file(self, text: str, path: str) -> str:
        def renamed(text: str) -> str:
            spans = self._places(text, path)
            if len(spans) > MAX_EDIT_PLACES:
                raise ToolError(f"it has over {MAX_EDIT_PLACES:,} places, which is the limit for one file.")
            check_whole_characters(text, spans)
            result = editing.splice(text, ((*span, self.new) for span in spans))
            check_keys_kept(text, result, self.old)
            if len(spans) < len(self._places(text, "")):
                self._note("Left inside longer, hyphenated names", path)
            if spans and any(whole_occurrences(text, self.new, hyphens_join=True)):
                self._note(f"Already held {self.new}, so check for a clash", path)
            return result

        return notebooks.in_cells(text, renamed) if notebooks.is_notebook(path) else renamed(text)

    def _places(self, text: str, path: str) -> list[Span]:
        """In code, `n-count` is a subtraction. In styles and settings it is one name."""
        hyphens_join = "-" in self.old or PurePosixPath(path).suffix.lower() in _HYPHENATED_NAMES
        spellings = {unicodedata.normalize("NFC", self.old), unicodedata.normalize("NFD", self.old)}
        whole = (span for name in spellings for span in whole_occurrences(text, name, hyphens_join=hyphens_join))
        return sorted(islice(whole, MAX_EDIT_PLACES + 1))

    def _note(self, remark: str, path: str) -> None:
        self._notes.setdefault(remark, []).append(path)


def _listed(paths: list[str]) -> str:
    more = len(paths) - _NAMES_TO_LIST
    return ", ".join(paths[:_NAMES_TO_LIST]) + f" and {more:,} more" * (more > 0)
